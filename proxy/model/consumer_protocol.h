/* The subscriptions and assignments that consumers put inside JoinGroup and SyncGroup. */
#ifndef KF_MODEL_CONSUMER_PROTOCOL_H
#define KF_MODEL_CONSUMER_PROTOCOL_H

#include "model/group.h"

/*
 * Sets the member's protocol, subscription and claims from a JoinGroup request, as the client sent
 * it. Returns whether the subscription has changed.
 */
bool kf_read_join(struct kf_member *member, const struct kf_value *join);
/* Takes what Streams reports, and a rack if the client gave none, from what the broker got. */
void kf_read_forwarded_join(struct kf_member *member, const struct kf_value *join);
/* For a member that bypasses the proxy, from the leader's list. */
void kf_read_listed_subscription(struct kf_member *member, const struct kf_value *subscription);
/* Looks through what the leader has decided, in its SyncGroup request. */
void kf_read_leader_sync(struct kf_group *group, const struct kf_value *assignments);
/* The broker has answered the member with this assignment. */
void kf_read_broker_assignment(const struct kf_member *member, const struct kf_value *assignment,
                               int64_t at_ms);
/* Grants the partitions, and notes whether the member must now give up others. */
void kf_read_assignment(struct kf_member *member, const struct kf_value *assignment, int64_t at_ms);

/* The group's protocol, once the coordinator has chosen this assignor for the member. */
enum kf_protocol kf_chosen_protocol(const struct kf_member *member, const char *assignor);
/* Whether it comes with a client library, and so gives each partition to one member. */
bool kf_assignor_is_standard(const char *name);

#endif
