/* Ranges of addresses, for --allow-from. */
#ifndef KF_RELAY_SUBNET_H
#define KF_RELAY_SUBNET_H

#include <netinet/in.h>

#include "base/error.h"

/* IPv4 is kept as IPv4-mapped IPv6. */
struct kf_subnet {
    struct in6_addr address;
    int bits;
};

typedef KF_VEC(struct kf_subnet) kf_subnets;

/* ADDRESS/BITS, or one address. */
KF_MUST_USE bool kf_subnet_parse(const char *text, struct kf_subnet *subnet,
                                 struct kf_error *error);
/* `host` is numeric. An empty list allows every host. */
bool kf_subnets_allow(const kf_subnets *allowed, const char *host);
/* Whether every address of the host, which may be a name, is a loopback one. */
bool kf_host_is_loopback(const char *host);

#endif
