/*
 * Who has each partition. Ownership runs from the delivery of an assignment to release or removal;
 * pause.h has the time between.
 */
#ifndef KF_MODEL_OWNERSHIP_H
#define KF_MODEL_OWNERSHIP_H

#include "model/partition.h"

void kf_own_grant(struct kf_member *member, struct kf_partition *partition, int64_t at_ms);
/* For one that the member had before the proxy started, and that no one else is known to have. */
void kf_own_discover(struct kf_member *member, struct kf_partition *partition, int64_t at_ms);
/* `is_aware` is false if a fault or the coordinator did it. */
void kf_own_release_all_but(struct kf_member *member, const struct kf_partition_set *kept,
                            bool is_aware, int64_t at_ms);
/* The member gives up those that are not among its claimed ones. */
void kf_own_release_unclaimed(struct kf_member *member, int64_t at_ms);
/* The member knows that it has nothing any more. */
void kf_own_lose_everything(struct kf_member *member, int64_t at_ms);
/* The coordinator has removed the member, which does not know that yet. */
void kf_own_lose_unaware(struct kf_member *member, int64_t at_ms);
/* Undoes that, for a member that turned out not to be gone. */
void kf_own_restore(struct kf_member *member);
/* A kill stops the member's partitions while it still owns them. */
void kf_own_pause(const struct kf_member *member, int64_t at_ms);
/* The topic has been deleted, and its offsets with it. */
void kf_own_forget_topic(struct kf_group *group, const struct kf_known_topic *topic, int64_t at_ms);
/* It is revoking if it owns any partition that its last assignment lacks. */
void kf_own_update_revocation(struct kf_member *member);
void kf_own_end_revocation(struct kf_member *member);

#endif
