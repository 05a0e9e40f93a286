#include "api/await.h"

/* A kill that ends before the coordinator notices brings no rebalance, only a member's return. */
static bool has_moved_on(const struct kf_faults *faults, const struct kf_group *group,
                         int64_t cursor)
{
    bool has_returned = false;
    for (size_t i = 0; i < faults->all.count; i++) {
        const struct kf_fault *fault = faults->all.items[i];
        const struct kf_member *victim = fault->rule.kill ? fault->member : NULL;
        if (!victim || victim->group != group || fault->ended_ms < cursor ||
            !kf_member_is_in_group(victim))
            continue;
        if (kf_member_registration(victim)->seen_ms <= fault->ended_ms)
            return false;
        has_returned = true;
    }
    return has_returned || group->stable_since_ms > cursor;
}

struct kf_group_status kf_group_status_of(const struct kf_faults *faults, const struct kf_group *group,
                                          const struct kf_stable_goal *goal)
{
    return (struct kf_group_status){
        (int64_t)group->active.count,
        faults->bus->now_ms() - group->stable_since_ms,
        group->rebalance || kf_group_awaits_removal(group),
        goal->cursor && has_moved_on(faults, group, goal->cursor),
        goal->fetching && !kf_group_unfetched(group),
    };
}

const char *kf_goal_shortfall(const struct kf_stable_goal *goal, const struct kf_group_status *status)
{
    if (status->is_unsettled || (goal->members == KF_UNKNOWN ? !status->members : status->members != goal->members))
        return "";
    if (goal->cursor && !status->passed_cursor)
        return "; it has not rebalanced since the cursor";
    if (status->calm_ms < goal->calm_ms)
        return "; it has not been calm for long enough";
    return goal->fetching && !status->is_fetching ? "; some partitions are not being fetched" : NULL;
}
