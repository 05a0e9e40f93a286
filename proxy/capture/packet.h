/* From a captured packet, through its link layer and IP, to its TCP segment. */
#ifndef KF_CAPTURE_PACKET_H
#define KF_CAPTURE_PACKET_H

#include <stdbool.h>

#include "base/buffer.h"

enum { KF_IP_TEXT_SIZE = 46 };

/* An IPv4 address is kept as IPv6 maps it. There is no padding, so it serves as a key. */
struct kf_tcp_end {
    uint8_t address[16];
    uint16_t port;
};

struct kf_ip_text {
    char text[KF_IP_TEXT_SIZE];
};

enum { KF_TCP_FIN = 0x01, KF_TCP_SYN = 0x02, KF_TCP_RST = 0x04, KF_TCP_ACK = 0x10 };

struct kf_packet {
    int link_type; /* as libpcap numbers them */
    struct kf_bytes bytes;
    size_t wire_size;
    int64_t at_ms;
    size_t file; /* that it came from, counted from 0 */
};

struct kf_segment {
    struct kf_tcp_end from, to;
    uint32_t sequence, acknowledged;
    unsigned flags;
    struct kf_bytes data; /* borrowed from the packet */
    size_t cut;           /* further bytes, which the snapshot length left out */
};

bool kf_link_type_is_known(int link_type);
/* False for a packet that is not TCP, or that ends before TCP's flags. */
KF_MUST_USE bool kf_segment_of(const struct kf_packet *packet, struct kf_segment *segment);
struct kf_ip_text kf_tcp_end_address(const struct kf_tcp_end *end);

#endif
