/*
 * Passes on a heartbeat that only repeats the last, and its answer likewise, without decoding
 * either. Such a call is in no queue. Whatever else happens on the connection must first make it an
 * ordinary one.
 */
#ifndef KF_RELAY_REPEAT_H
#define KF_RELAY_REPEAT_H

#include "relay/connection.h"

/* These two keep an ordinary heartbeat's frames, and ignore other calls. */
void kf_repeat_keep_request(struct kf_connection *connection, const struct kf_call *call,
                            struct kf_bytes frame);
void kf_repeat_keep_response(struct kf_connection *connection, const struct kf_call *call,
                             struct kf_bytes frame);

/* These two return whether they have passed the frame on. */
bool kf_repeat_request(struct kf_connection *connection, struct kf_bytes frame);
bool kf_repeat_response(struct kf_connection *connection, struct kf_bytes frame);

/* Writes what is still to be written, and makes a repeat that awaits its answer an ordinary call.
 */
void kf_repeat_hand_over(struct kf_connection *connection);

void kf_repeat_free(struct kf_repeat *repeat);

#endif
