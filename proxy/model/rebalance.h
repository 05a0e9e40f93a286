/*
 * When a rebalance starts and ends.
 *
 *   stable --a JoinGroup--> tentative --same generation again--> stable, and forgotten
 *     |                         | a new generation
 *     +--a leave, a removal, or REBALANCE_IN_PROGRESS--> confirmed --all assigned--> stable
 *
 * The proxy often learns the cause after the effect, so the earliest cause seen wins.
 */
#ifndef KF_MODEL_REBALANCE_H
#define KF_MODEL_REBALANCE_H

#include "model/group.h"

/* Starts a tentative rebalance, or offers the one under way a better cause. */
void kf_rebalance_suspect(struct kf_group *group, const struct kf_cause *cause);
/* As kf_rebalance_suspect, when the coordinator is known to be preparing a new generation. */
void kf_rebalance_confirm(struct kf_group *group, const struct kf_cause *cause);
void kf_rebalance_begin_generation(struct kf_group *group, int64_t generation, int64_t at_ms);
/* The member has taken a step that the rebalance needs, so the time since the last was its. */
void kf_rebalance_note_progress(struct kf_member *member, int64_t at_ms);
void kf_rebalance_charge_wait(struct kf_member *member, int64_t ms);
/* The broker has fenced an older id of the static member, whose process thus ran on. */
void kf_rebalance_confirm_takeover(const struct kf_member *member);
/* Ends the rebalance under way if nothing is pending any more. */
void kf_rebalance_settle(struct kf_group *group, int64_t at_ms);
void kf_rebalance_forget_last(struct kf_group *group);

#endif
