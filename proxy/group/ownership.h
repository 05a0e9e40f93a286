/*
 * Who has each partition, and how long it stood still. Ownership runs from the delivery of an
 * assignment to release or removal; a pause, from release or kill to the next owner's first fetch.
 */
#ifndef KF_GROUP_OWNERSHIP_H
#define KF_GROUP_OWNERSHIP_H

#include "group/group.h"

void kf_own_grant(struct kf_member *member, struct kf_partition *partition, int64_t at_ms);
/* With `keep_claimed`, only those that its last JoinGroup did not claim. */
void kf_own_release(struct kf_member *member, bool keep_claimed, int64_t at_ms);
/* Undoes the release, at `at_ms`, of a member that turned out not to be gone. */
void kf_own_restore(struct kf_member *member, int64_t at_ms);
/* A kill stops the member's partitions while it still owns them. */
void kf_own_freeze(const struct kf_member *member, int64_t at_ms);
void kf_own_thaw(const struct kf_member *member);
void kf_own_fetched(const struct kf_member *member, const struct kf_position *position,
                    int64_t at_ms);

#endif
