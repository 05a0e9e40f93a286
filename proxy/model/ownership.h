/*
 * Who has each partition. Ownership runs from the delivery of an assignment to release or removal;
 * a pause, from release or kill to the next owner's first fetch. Only share groups share.
 */
#ifndef KF_MODEL_OWNERSHIP_H
#define KF_MODEL_OWNERSHIP_H

#include "model/group.h"

void kf_own_grant(struct kf_member *member, struct kf_partition *partition, int64_t at_ms);
/* For one that the member had before the proxy started, and that no one else is known to have. */
void kf_own_discover(struct kf_member *member, struct kf_partition *partition, int64_t at_ms);
/* The member gives up its partitions that are not marked. `is_aware` is false if a fault did it. */
void kf_own_release_unmarked(struct kf_member *member, bool is_aware, int64_t at_ms);
/* The member gives up those that are not among its claimed ones. */
void kf_own_release_unclaimed(struct kf_member *member, int64_t at_ms);
/* The member knows that it has nothing any more. */
void kf_own_lose_everything(struct kf_member *member, int64_t at_ms);
/* The coordinator has removed the member, which has yet to hear of it. */
void kf_own_lose_unaware(struct kf_member *member, int64_t at_ms);
/* Undoes that, for a member that turned out not to be gone. */
void kf_own_restore(struct kf_member *member);
/* A kill stops the member's partitions while it still owns them. */
void kf_own_pause(const struct kf_member *member, int64_t at_ms);
void kf_own_resume(const struct kf_member *member);
/* Whether the member owns any that is not among these. */
bool kf_own_exceeds(const struct kf_member *member, const kf_partitions *partitions);

#endif
