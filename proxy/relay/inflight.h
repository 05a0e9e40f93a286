/*
 * Keeps a connection's calls in order. Kafka answers a connection's requests one by one, so a
 * delayed request or response holds up all behind it, and a faked error waits its turn.
 */
#ifndef KF_RELAY_INFLIGHT_H
#define KF_RELAY_INFLIGHT_H

#include "relay/connection.h"

/* Adds a request. Its frame may be lent until the next kf_inflight_advance. */
void kf_inflight_add(struct kf_call_queue *queue, struct kf_call *call);
/* The call that a response frame belongs to, or NULL if it belongs to none. */
struct kf_call *kf_inflight_match(struct kf_connection *connection, struct kf_bytes frame);
/* The call now has its response, whose frame may be lent likewise. */
void kf_inflight_answer(struct kf_call_queue *queue, struct kf_call *call);
/* Sends all that is due. Returns when something next will be, or INT64_MAX. */
int64_t kf_inflight_advance(struct kf_connection *connection);
void kf_inflight_emit_unfinished(struct kf_connection *connection);
void kf_inflight_free(struct kf_call_queue *queue);

#endif
