#include "model/settle.h"

#include "model/partition.h"
#include "model/rebalance.h"
#include "model/subscription.h"

enum {
    /* The coordinator spaces its assignments by a second, unless set otherwise. */
    ASSIGNMENT_SPACING_MS = 1500,
    /* A first assignment also waits for patterns, share state, or Streams' internal topics. */
    FIRST_ASSIGNMENT_MS = 6000,
    /* Calls on different connections may reach the coordinator in another order than they left. */
    CROSSING_MS = 1000,
};

/* Whether every member has heartbeated again, well after the last change, with nothing new. */
static bool is_quiet(const struct kf_group *group)
{
    int64_t wait_ms = group->spans.count ? ASSIGNMENT_SPACING_MS : FIRST_ASSIGNMENT_MS;
    for (size_t i = 0; i < group->active.count; i++) {
        const struct kf_registration *registration = group->active.items[i];
        if (registration->seen_ms < group->last_change_ms + wait_ms &&
            !kf_member_has_left(registration->member))
            return false;
    }
    return true;
}

/* Members reach the new epoch before all partitions have been handed on. */
static bool awaits_owners(const struct kf_group *group)
{
    for (size_t i = 0; i < group->active.count; i++) {
        const struct kf_member *member = group->active.items[i]->member;
        if (!member->owned.count && !member->idle_since_ms)
            return true;
    }
    return !group->owned_partitions || group->owned_partitions < group->partitions.count;
}

static bool awaits_members(const struct kf_group *group)
{
    if (group->awaiting_calls ||
        (group->state == KF_GROUP_PREPARING_REBALANCE && group->active.count))
        return true;
    for (size_t i = 0; i < group->active.count; i++) {
        const struct kf_registration *registration = group->active.items[i];
        if (registration->state != KF_REGISTRATION_ASSIGNED ||
            registration->generation != group->generation || registration->member->revoking)
            return true;
    }
    return false;
}

static void note_unowned(void *context, const struct kf_known_topic *topic, int32_t index,
                         bool is_new)
{
    struct kf_group *group = context;
    if (is_new)
        return;
    const struct kf_partition *partition = kf_group_partition(group, topic->name, index);
    group->has_unseen_owners |=
        !partition || !partition->assigned_to || !kf_member_is_in_group(partition->assigned_to);
}

static void look_for_unseen_owners(struct kf_group *group)
{
    /* One that is leaving takes nothing on. */
    for (size_t i = 0; i < group->active.count; i++)
        if (kf_member_has_left(group->active.items[i]->member))
            return;
    if (group->active.count)
        kf_group_visit_unowned(group, note_unowned, group);
}

/*
 * A partition may stay without an owner for good, a member without a partition, and a rejoin may
 * bring no epoch. Only the quiet that follows shows that, so the end is dated back to before it.
 */
static void settle_by_epochs(struct kf_group *group, int64_t at_ms)
{
    if (is_quiet(group)) {
        kf_rebalance_end_preparing(group);
        /* A group that was deleted while all its members were silent counts from 1 again. */
        for (size_t i = 0; i < group->active.count; i++)
            group->generation =
                KF_MAX(i ? group->generation : 0, group->active.items[i]->generation);
    } else if (awaits_owners(group)) {
        return;
    }
    if (awaits_members(group))
        return;
    kf_rebalance_end(group, group->active.count ? group->last_change_ms : at_ms);
    look_for_unseen_owners(group);
}

/*
 * A coordinator accepts a heartbeat only for the present generation, and only while it prepares no
 * other. So one from a member that has its assignment shows a stable group, whatever else was seen.
 */
static bool is_shown_stable(const struct kf_group *group)
{
    bool is_shown = false;
    for (size_t i = 0; i < group->active.count; i++) {
        const struct kf_registration *registration = group->active.items[i];
        const struct kf_member *member = registration->member;
        bool is_assigned = registration->state == KF_REGISTRATION_ASSIGNED;
        bool is_abandoned = !member->connection || registration != kf_member_registration(member);
        if (!is_abandoned &&
            (member->revoking || member->awaiting_calls ||
             (!is_assigned && registration->stable_ms <= group->rebalance->last_progress_ms)))
            return false;
        is_shown |=
            is_assigned && registration->generation == group->generation &&
            registration->stable_ms >
                KF_MAX(group->rebalance->last_progress_ms, group->disturbed_ms) + CROSSING_MS;
    }
    return is_shown;
}

void kf_group_settle(struct kf_group *group, int64_t at_ms)
{
    if (!group->rebalance)
        return;
    if (group->broker_assigns)
        settle_by_epochs(group, at_ms);
    else if (!awaits_members(group))
        kf_rebalance_end(group, at_ms);
    else if (is_shown_stable(group))
        kf_rebalance_end(group, group->rebalance->last_progress_ms);
    /* The coordinator may delete an empty group, and count its generations from 1 again. */
    if (!group->rebalance && !group->active.count)
        group->generation = KF_UNKNOWN;
}
