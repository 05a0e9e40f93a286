/*
 * Groups in which the broker assigns: KIP-848, share and KIP-1071. Its target is not on the wire,
 * nor is the removal of a member, so both are inferred from what each member is given.
 */
#ifndef KF_MODEL_EPOCH_H
#define KF_MODEL_EPOCH_H

#include "model/group.h"

/* Something has happened that brings a new epoch. */
void kf_epoch_expect(struct kf_group *group, const struct kf_cause *cause, int64_t now_ms);
/* The broker has answered the registration with this epoch. */
void kf_epoch_reach(struct kf_registration *registration, int64_t epoch, int64_t at_ms);
/* The broker gives away only what has been released, or whose owner it has removed. */
void kf_epoch_displace_owners(const struct kf_member *member, const kf_partitions *given,
                              int64_t at_ms);
/* The broker no longer knows the registration. */
void kf_epoch_remove(struct kf_registration *registration, int64_t at_ms);
/* Removes those whom the others have left behind in silence. */
void kf_epoch_remove_silent(struct kf_group *group, int64_t at_ms);

#endif
