/* Why a member joins or leaves, and why a rebalance came that no member's call explains. */
#ifndef KF_MODEL_CAUSE_H
#define KF_MODEL_CAUSE_H

#include "model/group.h"

/* These two leave the time to the caller. `reason` is the client's own, or NULL. */
struct kf_cause kf_cause_of_join(struct kf_member *member, bool subscription_changed,
                                 const char *reason);
struct kf_cause kf_cause_of_leave(const struct kf_member *member, const char *reason);
/* How long it has stood still with its partitions, if that is about a poll interval; else 0. */
int64_t kf_member_stall_ms(const struct kf_member *member, int64_t at_ms);
/* Gives a rebalance without a cause one, if the cluster changed about then. */
void kf_cause_infer_from_cluster(const struct kf_group *group, struct kf_rebalance *rebalance);
/* The fault that has the member killed, or that touched it from that time on; or KF_UNKNOWN. */
int64_t kf_fault_since(const struct kf_member *member, int64_t since_ms);

/* Counts the cause among the member's losses, if it is one and nothing else explains it. */
void kf_member_note_loss(struct kf_member *member, const struct kf_cause *cause);

#endif
