#include "relay/subnet.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "relay/address.h"

enum { ALL_BITS = 128, MAPPED_BITS = 96 };

/* Returns the bits that come before the address proper, or -1 if it is not one. */
static int parse_address(const char *text, struct in6_addr *address)
{
    *address = (struct in6_addr){0};
    if (inet_pton(AF_INET6, text, address) == 1)
        return 0;
    address->s6_addr[10] = address->s6_addr[11] = 0xff;
    return inet_pton(AF_INET, text, &address->s6_addr[12]) == 1 ? MAPPED_BITS : -1;
}

bool kf_subnet_parse(const char *text, struct kf_subnet *subnet, struct kf_error *error)
{
    char *copy = kf_strdup(text);
    char *length = kf_text_trim(copy);
    int offset = parse_address(strsep(&length, "/"), &subnet->address);
    int64_t bits = ALL_BITS - offset;
    bool valid =
        offset >= 0 && (!length || kf_text_to_integer(length, 0, ALL_BITS - offset, &bits));
    free(copy);
    subnet->bits = offset + (int)(valid ? bits : 0);
    return valid || KF_FAIL(error, "\"%s\" is not a range of addresses like 10.0.0.0/8", text);
}

static bool contains(const struct kf_subnet *subnet, const char *host)
{
    struct in6_addr address;
    if (parse_address(host, &address) < 0)
        return false;
    for (int bit = 0; bit < subnet->bits; bit++)
        if ((address.s6_addr[bit / 8] ^ subnet->address.s6_addr[bit / 8]) & (0x80 >> bit % 8))
            return false;
    return true;
}

bool kf_host_is_loopback(const char *host)
{
    struct addrinfo *list;
    if (getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &list) != 0)
        return false;
    bool loopback = true;
    for (const struct addrinfo *each = list; each; each = each->ai_next) {
        struct sockaddr_storage storage = {0};
        memcpy(&storage, each->ai_addr, each->ai_addrlen);
        struct kf_address address = kf_address_from_socket(&storage);
        loopback &= strncmp(address.host, "127.", 4) == 0 || strcmp(address.host, "::1") == 0;
    }
    freeaddrinfo(list);
    return loopback;
}

bool kf_subnets_allow(const kf_subnets *allowed, const char *host)
{
    for (size_t i = 0; i < allowed->count; i++)
        if (contains(&allowed->items[i], host))
            return true;
    return !allowed->count;
}
