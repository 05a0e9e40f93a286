/* The proxy: its ports, its connections, and what they share. */
#ifndef KF_RELAY_PROXY_H
#define KF_RELAY_PROXY_H

#include "decode/activity_summary.h"
#include "fault/faults.h"
#include "process/peer_lookup.h"
#include "process/pid_watch.h"
#include "relay/broker_map.h"
#include "relay/hosts_file.h"
#include "relay/log_start.h"
#include "relay/socket.h"
#include "relay/warnings.h"

struct kf_proxy {
    struct event_base *base;
    const struct kf_net_options *options;
    struct kf_event_bus *bus;
    struct kf_faults *faults;

    struct kf_broker_map broker_map;
    struct kf_dialer dialer;
    struct kf_activity_summaries summaries;
    struct kf_sockets sockets;
    struct kf_tls tls;
    struct kf_peer_lookups peers;
    struct kf_pid_watch pid_watch;
    struct kf_log_start log_start;
    struct kf_connection *connections;
    int64_t last_connection, open_connections, failed_dials;
    int64_t requests[KF_API_COUNT + 1]; /* by key; the last counts those that the table lacks */
    int64_t held;                       /* bytes, by all connections */
    size_t preferred_bootstrap;
    size_t kept_bootstrap; /* whose name clients are given, with --keep-host-names */
    struct kf_hosts_file hosts;
    struct event *tick, *review;
    bool serving, review_is_due;
    struct kf_warnings warnings;
};

/* Loads the certificates and takes the bootstrap ports. Free the proxy even if this fails. */
KF_MUST_USE bool kf_proxy_open(struct kf_proxy *proxy, struct event_base *base,
                               const struct kf_net_options *options, struct kf_event_bus *bus,
                               struct kf_faults *faults, struct kf_error *error);
/* Reads the certificates again, and changes nothing if any is bad. */
KF_MUST_USE bool kf_proxy_load_tls(struct kf_proxy *proxy, struct kf_error *error);
void kf_proxy_serve(struct kf_proxy *proxy);
/* Emits now what would wait for the next progress event. */
void kf_proxy_catch_up(struct kf_proxy *proxy);
/* Forgets the topics that clients once named, unless `known` has them as keys or they are fetched.
 */
void kf_proxy_forget_topics(struct kf_proxy *proxy, const struct kf_map *known);

/* Whether a client may still send something, or a request other than a fetch awaits its answer. */
bool kf_proxy_is_busy(const struct kf_proxy *proxy);
/* Where a client on this host bootstraps. */
struct kf_address kf_proxy_bootstrap(const struct kf_proxy *proxy);
/* Closes every port and connection, and emits what is left to emit. Repeatable. */
void kf_proxy_stop(struct kf_proxy *proxy);
void kf_proxy_free(struct kf_proxy *proxy);

#endif
