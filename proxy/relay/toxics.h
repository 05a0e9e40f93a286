/*
 * Toxics: faults on a connection's bytes, whatever they mean.
 *
 * A frame that is slowed down stays its call's until the last of it goes, so the recording tells
 * when a peer really had it.
 */
#ifndef KF_RELAY_TOXICS_H
#define KF_RELAY_TOXICS_H

#include "relay/connection.h"

/*
 * Whether the rest of the call's frame may be written now. It may write
 * a part itself, lower `wake_us` to when the next is due, or cut the connection.
 */
bool kf_toxics_let_pass(struct kf_connection *connection, struct kf_inflight *inflight,
                        enum kf_direction side, int64_t *wake_us);
/* Starts and ends the wait of a timeout toxic. Returns when to call it again, or INT64_MAX. */
int64_t kf_toxics_review(struct kf_connection *connection);
/* Until when one side's close is kept from the other, or 0. */
int64_t kf_toxics_close_us(struct kf_connection *connection);

#endif
