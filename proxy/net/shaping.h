/*
 * Toxics: faults on a connection's bytes, whatever they mean.
 *
 * A frame that is slowed down stays its call's until the last of it goes, so the recording tells
 * when a peer really had it.
 */
#ifndef KF_NET_SHAPING_H
#define KF_NET_SHAPING_H

#include "net/link.h"

/*
 * Whether the rest of the call's frame, from `call->written` on, may be written now. It may write
 * a part itself, lower `wake_us` to when the next is due, or cut the link.
 */
bool kf_shaping_lets_pass(struct kf_link *link, struct kf_call *call, enum kf_stream_side side,
                          int64_t *wake_us);
/* Starts and ends the wait of a timeout toxic. Returns when to call it again, or INT64_MAX. */
int64_t kf_shaping_review(struct kf_link *link);
/* Until when one side's close is kept from the other, or 0. */
int64_t kf_shaping_close_us(struct kf_link *link);

#endif
