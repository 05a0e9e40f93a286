/*
 * The classic group protocol: JoinGroup, SyncGroup, Heartbeat and LeaveGroup. What a member owns
 * and must do follows the client's side of a call, in classic_client.c. Membership follows the
 * broker's, in classic_broker.c.
 */
#ifndef KF_MODEL_CLASSIC_H
#define KF_MODEL_CLASSIC_H

#include "model/model.h"

/* Returns the member that made the call, or NULL if it is not known. */
struct kf_member *kf_classic_on_event(struct kf_group *group,
                                      struct kf_known_connection *connection,
                                      const struct kf_call_event *call);
/* The connection has closed, so no answer to its open calls will be seen. */
void kf_classic_abandon_calls(struct kf_known_connection *connection, int64_t at_ms);

#endif
