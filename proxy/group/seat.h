/* Whom the coordinator counts. Session expiry is silent on the wire, so much of it is inferred. */
#ifndef KF_GROUP_SEAT_H
#define KF_GROUP_SEAT_H

#include "group/group.h"

/* Counts the seat, in place of any older one of a static member. */
void kf_seat_enrol(struct kf_seat *seat, int64_t heard_ms);
/* The coordinator accepted a heartbeat from the seat. */
void kf_seat_alive(struct kf_seat *seat, int64_t heard_ms);
/* For a static member's old id, which goes without a rebalance. */
void kf_seat_replace(struct kf_seat *seat, int64_t at_ms);
/* The coordinator no longer counts the seat. */
void kf_seat_remove(struct kf_seat *seat, const struct kf_cause *cause);
/* As kf_seat_remove, when the wire shows only that it was gone by `at_ms`. */
void kf_seat_missing(struct kf_seat *seat, int64_t at_ms);
/* INT64_MAX if the seat's timer is not known. */
int64_t kf_seat_expiry_ms(const struct kf_seat *seat);
/* The longest that the member's session may be, or KF_UNKNOWN. */
int64_t kf_member_session_ms(const struct kf_member *member);
/* Removes the members of a group in which all have fallen silent, so that none can tell us. */
void kf_group_presume_expiry(struct kf_group *group, int64_t at_ms);

#endif
