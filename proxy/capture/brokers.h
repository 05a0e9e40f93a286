/*
 * Which broker each address and port is. Brokers advertise names, which a capture does not resolve,
 * so that is mostly inferred from what only a coordinator or a leader would have accepted.
 */
#ifndef KF_CAPTURE_BROKERS_H
#define KF_CAPTURE_BROKERS_H

#include "capture/packet.h"
#include "decode/call.h"
#include "decode/topic_table.h"

/* Where a client has sent a request. Lives as long as the brokers. */
struct kf_server {
    struct kf_tcp_end end;
    int64_t inferred_id; /* or KF_UNKNOWN */
    bool has_consumers;
};

/* Zeroed is empty. */
struct kf_brokers {
    struct kf_map servers, advertised, coordinators, leaders;
    size_t servers_with_consumers;
};

/* NULL if it is not known. */
struct kf_server *kf_brokers_server(const struct kf_brokers *brokers, const struct kf_tcp_end *end);
struct kf_server *kf_brokers_add_server(struct kf_brokers *brokers, const struct kf_tcp_end *end);
/* For a call that `server` has answered. Emits each broker that is new or has changed. */
void kf_brokers_learn(struct kf_brokers *brokers, struct kf_server *server,
                      const struct kf_call *call, const struct kf_topic_table *topics,
                      const struct kf_event_bus *bus);
/* By all that was learnt so far, or KF_UNKNOWN. */
int64_t kf_brokers_id_of(const struct kf_brokers *brokers, const struct kf_server *server);
/* Whether consumers were seen to use as many brokers as the cluster is known to have. */
bool kf_brokers_were_all_seen(const struct kf_brokers *brokers);
void kf_brokers_free(struct kf_brokers *brokers);

#endif
