/*
 * When a rebalance starts and ends, which is the group's state.
 *
 *   STABLE --a JoinGroup--> MAYBE_REBALANCING --the same generation again--> STABLE, and forgotten
 *     |                         |
 *     +-------------------------+--a leave, a removal or REBALANCE_IN_PROGRESS--> PREPARING
 *                               |                                                  |   ^
 *                               '--a new generation--> COMPLETING <----------------'   |
 *                                                       |    '----another cause--------'
 *                                                       '--all have their assignments--> STABLE
 *
 * The proxy often learns the cause after the effect, so the earliest cause seen wins.
 */
#ifndef KF_MODEL_REBALANCE_H
#define KF_MODEL_REBALANCE_H

#include "model/group.h"

/* Starts a rebalance, or offers the one under way a cause. The group reaches at least `state`. */
void kf_rebalance_add_cause(struct kf_group *group, const struct kf_cause *cause,
                            enum kf_group_state state);
void kf_rebalance_begin_generation(struct kf_group *group, int64_t generation, int64_t at_ms);
/* The coordinator turns out to be preparing no further generation. */
void kf_rebalance_end_preparing(struct kf_group *group);
/* The member has taken a step that the rebalance needs, so the wait since the last was for it. */
void kf_rebalance_note_progress(struct kf_member *member, int64_t at_ms);
void kf_rebalance_charge_wait(struct kf_member *member, int64_t ms);
/* The broker has fenced an older id of the static member, whose process thus ran on. */
void kf_rebalance_confirm_takeover(const struct kf_member *member);
void kf_rebalance_end(struct kf_group *group, int64_t at_ms);
void kf_rebalance_forget_last(struct kf_group *group);

#endif
