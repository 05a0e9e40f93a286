#include "capture/packet.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <string.h>

#include <pcap/dlt.h>

#include "wire/cursor.h"

enum { IPV4 = 0x0800, IPV6 = 0x86dd, VLAN = 0x8100, OUTER_VLAN = 0x88a8, OLD_OUTER_VLAN = 0x9100 };
enum { IPV4_HEADER = 20, IPV6_HEADER = 40, TCP_HEADER = 20, TCP_FLAGS_END = 14, NO_TYPE = -1 };

static const uint8_t MAPPED_IPV4[12] = {[10] = 0xff, 0xff};

/* Each link layer's header, and where in that the EtherType is. */
static const struct link {
    int type, size, type_at;
} LINKS[] = {
    {DLT_EN10MB, 14, 12},   {DLT_LINUX_SLL, 16, 14}, {DLT_LINUX_SLL2, 20, 0},
    {DLT_NULL, 4, NO_TYPE}, {DLT_LOOP, 4, NO_TYPE},  {DLT_RAW, 0, NO_TYPE},
    {DLT_IPV4, 0, NO_TYPE}, {DLT_IPV6, 0, NO_TYPE},
};

static const struct link *link_of(int type)
{
    for (size_t i = 0; i < KF_COUNT(LINKS); i++)
        if (LINKS[i].type == type)
            return &LINKS[i];
    return NULL;
}

bool kf_link_type_is_known(int link_type)
{
    return link_of(link_type);
}

static uint32_t field(struct kf_bytes header, size_t at, size_t width)
{
    uint32_t number = 0;
    for (size_t i = 0; i < width; i++)
        number = number << 8 | header.data[at + i];
    return number;
}

static bool pass_link(const struct link *link, struct kf_bytes *in)
{
    struct kf_bytes header;
    if (!link || !kf_read_bytes(in, (size_t)link->size, &header))
        return false;
    uint32_t type = link->type_at == NO_TYPE ? IPV4 : field(header, (size_t)link->type_at, 2);
    while ((type == VLAN || type == OUTER_VLAN || type == OLD_OUTER_VLAN) &&
           kf_read_bytes(in, 4, &header))
        type = field(header, 2, 2);
    return (type == IPV4 || type == IPV6) && in->size;
}

/* These two set `size` to what IP claims for the packet, which is 0 if the card is to split it. */
static bool read_ipv4(struct kf_bytes *in, struct kf_segment *segment, size_t *size)
{
    struct kf_bytes header;
    if (!kf_read_bytes(in, (size_t)(in->data[0] & 0xf) * 4, &header) || header.size < IPV4_HEADER)
        return false;
    *size = field(header, 2, 2);
    memcpy(segment->from.address, MAPPED_IPV4, sizeof MAPPED_IPV4);
    memcpy(segment->to.address, MAPPED_IPV4, sizeof MAPPED_IPV4);
    memcpy(segment->from.address + sizeof MAPPED_IPV4, header.data + 12, 4);
    memcpy(segment->to.address + sizeof MAPPED_IPV4, header.data + 16, 4);
    bool is_later_fragment = field(header, 6, 2) & 0x1fff;
    return header.data[9] == IPPROTO_TCP && !is_later_fragment;
}

static bool read_ipv6(struct kf_bytes *in, struct kf_segment *segment, size_t *size)
{
    struct kf_bytes header;
    if (!kf_read_bytes(in, IPV6_HEADER, &header))
        return false;
    *size = field(header, 4, 2) ? IPV6_HEADER + field(header, 4, 2) : 0;
    memcpy(segment->from.address, header.data + 8, sizeof segment->from.address);
    memcpy(segment->to.address, header.data + 24, sizeof segment->to.address);
    uint8_t next = header.data[6];
    while ((next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_DSTOPTS) &&
           in->size >= 2 && kf_read_bytes(in, ((size_t)in->data[1] + 1) * 8, &header))
        next = header.data[0];
    return next == IPPROTO_TCP;
}

bool kf_segment_of(const struct kf_packet *packet, struct kf_segment *segment)
{
    struct kf_bytes in = packet->bytes;
    if (!pass_link(link_of(packet->link_type), &in))
        return false;
    struct kf_bytes ip = in;
    size_t size = 0;
    int version = in.data[0] >> 4;
    if (!(version == 4 ? read_ipv4(&in, segment, &size)
                       : version == 6 && read_ipv6(&in, segment, &size)) ||
        in.size < TCP_FLAGS_END)
        return false;
    if (!size)
        size = ip.size + (KF_MAX(packet->wire_size, packet->bytes.size) - packet->bytes.size);
    size_t tcp_header = (size_t)(in.data[12] >> 4) * 4;
    size_t headers = ip.size - in.size + tcp_header;
    if (tcp_header < TCP_HEADER || headers > size)
        return false;
    segment->from.port = (uint16_t)field(in, 0, 2);
    segment->to.port = (uint16_t)field(in, 2, 2);
    segment->sequence = field(in, 4, 4);
    segment->acknowledged = field(in, 8, 4);
    segment->flags = in.data[13];
    /* Ethernet pads a short packet. */
    size_t end = KF_MIN(size, ip.size);
    size_t start = KF_MIN(headers, end);
    segment->data = (struct kf_bytes){ip.data + start, end - start};
    segment->cut = size - headers - segment->data.size;
    return true;
}

struct kf_ip_text kf_tcp_end_address(const struct kf_tcp_end *end)
{
    struct kf_ip_text address;
    bool is_ipv4 = memcmp(end->address, MAPPED_IPV4, sizeof MAPPED_IPV4) == 0;
    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, end->address + (is_ipv4 ? sizeof MAPPED_IPV4 : 0),
              address.text, sizeof address.text);
    return address;
}
