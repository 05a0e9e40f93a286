/*
 * When a rebalance starts and ends, and why.
 *
 *   stable --a JoinGroup--> tentative --same generation again--> stable, and forgotten
 *     |                         | a new generation
 *     +--a leave, a removal, or REBALANCE_IN_PROGRESS--> confirmed --all assigned--> stable
 *
 * The proxy often learns the cause after the effect, so the earliest cause seen wins.
 */
#ifndef KF_GROUP_REBALANCE_H
#define KF_GROUP_REBALANCE_H

#include "group/group.h"

/* Starts a tentative rebalance, or offers the one under way a better cause. */
void kf_rebalance_suspect(struct kf_group *group, const struct kf_cause *cause);
/* As kf_rebalance_suspect, when the coordinator is known to be preparing a new generation. */
void kf_rebalance_confirm(struct kf_group *group, const struct kf_cause *cause);
void kf_rebalance_begin_generation(struct kf_group *group, int64_t generation, int64_t at_ms);
/* Ends the rebalance under way if nothing is pending any more. */
void kf_rebalance_settle(struct kf_group *group, int64_t at_ms);

void kf_seat_count(struct kf_seat *seat);
/* Counts the seat, in place of any older one of a static member. */
void kf_seat_enrol(struct kf_seat *seat, int64_t heard_ms);
/* The fault that may have kept the seat from being heard, or KF_UNKNOWN. */
int64_t kf_fault_behind_silence(const struct kf_seat *seat);
/* For a static member's old id, which goes without a rebalance. */
void kf_seat_replace(struct kf_seat *seat, int64_t at_ms);
/* The coordinator no longer counts the seat. */
void kf_seat_remove(struct kf_seat *seat, const struct kf_cause *cause);
/* As kf_seat_remove, when the wire shows only that it was gone by `at_ms`. */
void kf_seat_missing(struct kf_seat *seat, int64_t at_ms);
/* The coordinator accepted a heartbeat from the seat. */
void kf_seat_alive(struct kf_seat *seat, int64_t heard_ms);
/* Removes the members of a group in which all have fallen silent, so that none can tell us. */
void kf_group_presume_expiry(struct kf_group *group, int64_t at_ms);

#endif
