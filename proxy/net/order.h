/*
 * Keeps a link's calls in order. Kafka answers a connection's requests one by one, so a delayed
 * request or response holds up all behind it, and a faked error waits its turn.
 */
#ifndef KF_NET_ORDER_H
#define KF_NET_ORDER_H

#include "net/link.h"

/* Adds a request. Its frame may be lent until the next kf_order_advance. */
void kf_order_add(struct kf_call_queue *queue, struct kf_call *call);
/* The call that a response frame belongs to, or NULL if it belongs to none. */
struct kf_call *kf_order_match(struct kf_link *link, struct kf_bytes frame);
/* The call now has its response, whose frame may be lent likewise. */
void kf_order_answer(struct kf_call_queue *queue, struct kf_call *call);
/* Sends all that is due. Returns when something next will be, or INT64_MAX. */
int64_t kf_order_advance(struct kf_link *link);
void kf_order_tell_unfinished(struct kf_link *link);
void kf_order_free(struct kf_call_queue *queue);

#endif
