/* The classic group protocol: JoinGroup, SyncGroup, Heartbeat and LeaveGroup. */
#ifndef KF_GROUP_CLASSIC_H
#define KF_GROUP_CLASSIC_H

#include "group/model.h"

/* Membership follows the broker's side of the call; what a member owns follows the client's. */
void kf_classic_hear(struct kf_model *model, struct kf_connection *connection, const char *group_id,
                     const struct kf_event *event);
/* The connection has closed, so no answer to its open calls will be seen. */
void kf_classic_abandon_calls(struct kf_connection *connection, int64_t at_ms);

#endif
