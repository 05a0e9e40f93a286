/* The broker's side of a member. Session expiry is silent on the wire, so much is inferred. */
#ifndef KF_MODEL_REGISTRATION_H
#define KF_MODEL_REGISTRATION_H

#include "model/group.h"

/* The coordinator has it in the group, in place of any older id of a static member. */
void kf_registration_admit(struct kf_registration *registration, enum kf_registration_state state,
                           int64_t seen_ms);
/* Moves an active one between JOINED and ASSIGNED. */
void kf_registration_set_assigned(struct kf_registration *registration, bool is_assigned);
/* The coordinator accepted a heartbeat from it. */
void kf_registration_alive(struct kf_registration *registration, int64_t seen_ms);
/* For a static member's old id, which goes without a rebalance. */
void kf_registration_replace(struct kf_registration *registration, int64_t at_ms);
/* The coordinator has removed it, which puts the group into `group_state` at the least. */
void kf_registration_remove(struct kf_registration *registration, const struct kf_cause *cause,
                            enum kf_group_state group_state);
/* As kf_registration_remove, when the wire shows only that it was gone by `at_ms`. */
void kf_registration_missing(struct kf_registration *registration, int64_t at_ms,
                             enum kf_group_state group_state);

/* INT64_MAX if the registration's timer is not known. */
int64_t kf_registration_expiry_ms(const struct kf_registration *registration);
/* The longest that the member's session may be, or KF_UNKNOWN. */
int64_t kf_member_session_ms(const struct kf_member *member);
/* Removes the members of a group in which all have fallen silent, so that none can tell us. */
void kf_group_presume_expiry(struct kf_group *group, int64_t at_ms);

#endif
