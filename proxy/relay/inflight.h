/*
 * Keeps a connection's calls in order. Kafka answers a connection's requests one by one, so a
 * delayed request or response holds up all behind it, and a faked error waits its turn.
 */
#ifndef KF_RELAY_INFLIGHT_H
#define KF_RELAY_INFLIGHT_H

#include "relay/connection.h"

/* Takes a request, whose frame may be lent until the next kf_inflight_advance. */
void kf_inflight_add(struct kf_inflight_queue *queue, struct kf_inflight *inflight);
/* Takes one that has gone to the broker already. The queue must be empty. */
void kf_inflight_add_sent(struct kf_inflight_queue *queue, struct kf_inflight *inflight);

/* It now has its response, whose frame may be lent likewise. */
void kf_inflight_answer(struct kf_inflight_queue *queue, struct kf_inflight *inflight);
/* Sends all that is due. Returns when something next will be, or INT64_MAX. */
int64_t kf_inflight_advance(struct kf_connection *connection);
/* For one that is in no queue. */
void kf_inflight_free(struct kf_inflight *inflight);
void kf_inflight_queue_free(struct kf_inflight_queue *queue);

#endif
