#ifndef KF_RELAY_OPTIONS_H
#define KF_RELAY_OPTIONS_H

#include <stdint.h>

#include "relay/dial.h"
#include "relay/subnet.h"
#include "relay/tls.h"
#include "wire/fresh_names.h"

/* Where one population of clients bootstraps, and the host that it is told. */
struct kf_frontend {
    struct kf_address listen;
    char advertised[KF_HOST_SIZE]; /* empty: the host listened on, or the one a client came to */
};

struct kf_net_options {
    KF_VEC(struct kf_address) bootstrap;
    KF_VEC(struct kf_frontend) frontends;
    KF_VEC(struct kf_address_override) address_overrides;
    int lowest_port, highest_port; /* for brokers; 0 for any free */
    bool keeps_host_names;
    bool keeps_ports;           /* without a range, a broker gets the same port at each start */
    int64_t session_timeout_ms; /* 0 leaves them alone */
    struct kf_fresh_names *fresh_names; /* NULL without --fresh-groups */
    struct kf_tls_options tls;
    kf_subnets allowed; /* empty lets everyone in */
    bool is_private;    /* only kafault's own user gets in */
    int64_t largest_frame, most_connections, most_held, handshake_ms;
};

#endif
