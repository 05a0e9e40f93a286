/* The subscriptions and assignments that consumers put inside JoinGroup and SyncGroup. */
#ifndef KF_GROUP_CONSUMER_PROTOCOL_H
#define KF_GROUP_CONSUMER_PROTOCOL_H

#include "group/group.h"

/* Sets the member's subscription and claims, and the group's protocol, from a JoinGroup request. */
void kf_read_subscription(struct kf_member *member, const struct kf_value *join);
/* Grants the partitions, and notes whether the member must now give up others. */
void kf_read_assignment(struct kf_member *member, const struct kf_value *assignment, int64_t at_ms);

#endif
