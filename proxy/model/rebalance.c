#include "model/rebalance.h"

#include "base/assert.h"
#include "base/text.h"
#include "model/cause.h"
#include "model/cost.h"
#include "model/model.h"
#include "model/observation.h"

enum { MOST_OTHER_CAUSES = 256 };

/* The one place that changes the state. `group->rebalance` is set in every state but STABLE. */
static void set_state(struct kf_group *group, enum kf_group_state state)
{
    group->state = state;
    if (state == KF_GROUP_STABLE)
        group->rebalance = NULL;
    else
        group->rebalance->confirmed |= state != KF_GROUP_MAYBE_REBALANCING;
}

static struct kf_cause kept(struct kf_group *group, const struct kf_cause *cause)
{
    struct kf_cause copy = *cause;
    copy.reason = kf_group_keep_text(group, cause->reason);
    return copy;
}

static bool is_same_cause(const struct kf_cause *a, const struct kf_cause *b)
{
    return a->kind == b->kind && a->member == b->member;
}

/* Once a rebalance is under way, every member rejoins; only comings and goings are news. */
static void add_other_cause(struct kf_group *group, struct kf_cause cause)
{
    struct kf_rebalance *rebalance = group->rebalance;
    bool is_new = cause.member && cause.kind != KF_CAUSE_REQUESTED &&
                  cause.kind != KF_CAUSE_METADATA && !is_same_cause(&cause, &rebalance->cause);
    for (size_t i = 0; i < rebalance->also.count; i++)
        is_new &= !is_same_cause(&cause, &rebalance->also.items[i]);
    if (is_new && rebalance->also.count < MOST_OTHER_CAUSES)
        KF_PUSH(&rebalance->also, kept(group, &cause));
}

static void adopt_cause(struct kf_group *group, const struct kf_cause *cause)
{
    struct kf_rebalance *rebalance = group->rebalance;
    struct kf_cause replaced = rebalance->cause;
    rebalance->cause = kept(group, cause);
    rebalance->start_ms = KF_MAX(KF_MIN(rebalance->start_ms, cause->at_ms), group->stable_since_ms);
    add_other_cause(group, replaced);
}

static void start(struct kf_group *group, const struct kf_cause *cause)
{
    struct kf_rebalance *rebalance = group->rebalance = kf_alloc(sizeof *rebalance);
    rebalance->start_ms = cause->at_ms;
    rebalance->end_ms = rebalance->generation = rebalance->fewest_moves = KF_UNKNOWN;
    rebalance->began = group->model->now;
    rebalance->protocol = group->protocol;
    rebalance->stable_before_ms = group->stable_since_ms;
    KF_PUSH(&group->rebalances, rebalance);
    adopt_cause(group, cause);
    rebalance->last_progress_ms = rebalance->start_ms;
    kf_rebalance_free(group->takeover);
    group->takeover = NULL;
}

static void offer_cause(struct kf_group *group, const struct kf_cause *cause)
{
    const struct kf_rebalance *rebalance = group->rebalance;
    bool earlier = cause->at_ms < rebalance->start_ms;
    bool as_early = cause->at_ms == rebalance->start_ms || cause->kind == KF_CAUSE_UNKNOWN;
    if (cause->member && (earlier || (as_early && kf_cause_is_unknown(&rebalance->cause))))
        adopt_cause(group, cause);
    else
        add_other_cause(group, *cause);
}

void kf_rebalance_add_cause(struct kf_group *group, const struct kf_cause *cause,
                            enum kf_group_state state)
{
    assert(state != KF_GROUP_STABLE);
    if (group->rebalance)
        offer_cause(group, cause);
    else
        start(group, cause);
    set_state(group, KF_MAX(group->state, state));
}

void kf_rebalance_end_preparing(struct kf_group *group)
{
    if (group->state == KF_GROUP_PREPARING_REBALANCE)
        set_state(group, KF_GROUP_COMPLETING_REBALANCE);
}

void kf_rebalance_begin_generation(struct kf_group *group, int64_t generation, int64_t at_ms)
{
    kf_rebalance_add_cause(group, &(struct kf_cause){.at_ms = at_ms, .fault = KF_UNKNOWN},
                           KF_GROUP_COMPLETING_REBALANCE);
    kf_rebalance_end_preparing(group);
    struct kf_rebalance *rebalance = group->rebalance;
    rebalance->reached_generation = true;
    rebalance->join_wait_ms = at_ms - rebalance->last_progress_ms;
    rebalance->last_progress_ms = at_ms;
    group->generation = generation;
    group->round++;
    group->member_list_seen = false;
}

void kf_rebalance_charge_wait(struct kf_member *member, int64_t ms)
{
    struct kf_rebalance *rebalance = member->group->rebalance;
    if (!rebalance || ms <= 0)
        return;
    if (member->waited_for_rebalance != rebalance->began.number)
        member->waited_for_ms = 0;
    member->waited_for_rebalance = rebalance->began.number;
    member->waited_for_ms = kf_saturated_sum(member->waited_for_ms, ms);
    if (member->waited_for_ms > rebalance->slowest_ms) {
        rebalance->slowest = member;
        rebalance->slowest_ms = member->waited_for_ms;
    }
}

void kf_rebalance_note_progress(struct kf_member *member, int64_t at_ms)
{
    struct kf_rebalance *rebalance = member->group->rebalance;
    if (!rebalance || at_ms <= rebalance->last_progress_ms)
        return;
    kf_rebalance_charge_wait(member, at_ms - rebalance->last_progress_ms);
    rebalance->last_progress_ms = at_ms;
}

static void enter_in_history(struct kf_group *group, struct kf_rebalance *rebalance)
{
    KF_SHRINK(&rebalance->reassignments);
    KF_SHRINK(&rebalance->calls);
    group->rebalance_bytes += kf_rebalance_bytes(rebalance);
    kf_observe((struct kf_observation){KF_OBSERVED_REBALANCE_END, group});
}

void kf_rebalance_confirm_takeover(const struct kf_member *member)
{
    struct kf_group *group = member->group;
    struct kf_rebalance *rebalance =
        group->takeover ? group->takeover : kf_group_last_rebalance(group);
    if (!rebalance || rebalance->cause.kind != KF_CAUSE_JOINED || !member->instance_id)
        return;
    /* The old process may be refused before the twin's JoinGroup has been answered. */
    const struct kf_member *twin = rebalance->cause.member;
    if (!(kf_member_is_in_group(twin) || twin->awaiting_calls) ||
        !kf_text_equal(twin->instance_id, member->instance_id))
        return;
    rebalance->cause.member = member;
    rebalance->cause.kind = KF_CAUSE_FENCED;
    rebalance->confirmed = true;
    if (group->state == KF_GROUP_MAYBE_REBALANCING)
        set_state(group, KF_GROUP_COMPLETING_REBALANCE);
    if (group->takeover) {
        group->takeover = NULL;
        KF_PUSH(&group->rebalances, rebalance);
        enter_in_history(group, rebalance);
    }
}

void kf_rebalance_forget_last(struct kf_group *group)
{
    struct kf_rebalance *rebalance = group->rebalances.items[--group->rebalances.count];
    if (!group->rebalance)
        group->rebalance_bytes -= kf_rebalance_bytes(rebalance);
    kf_rebalance_free(rebalance);
    set_state(group, KF_GROUP_STABLE);
}

void kf_rebalance_end(struct kf_group *group, int64_t at_ms)
{
    struct kf_rebalance *rebalance = group->rebalance;
    const struct kf_cause *cause = &rebalance->cause;
    rebalance->end_ms = group->stable_since_ms = KF_MAX(at_ms, rebalance->start_ms);
    rebalance->protocol = group->protocol;
    rebalance->generation = group->generation;
    kf_cost_compute(group, rebalance);
    kf_cause_infer_from_cluster(group, rebalance);
    bool everyone_left =
        !group->active.count && !rebalance->reached_generation && cause->kind == KF_CAUSE_LEFT;
    bool may_fence = cause->kind == KF_CAUSE_JOINED && cause->member->instance_id;
    if (everyone_left || (!rebalance->confirmed && !may_fence)) {
        kf_rebalance_forget_last(group);
        return;
    }
    set_state(group, KF_GROUP_STABLE);
    if (rebalance->confirmed)
        enter_in_history(group, rebalance);
    else
        group->takeover = group->rebalances.items[--group->rebalances.count];
}
