#include "model/cost.h"

#include <stdlib.h>

static int compare_descending(const void *left, const void *right)
{
    return kf_compare(*(const int64_t *)right, *(const int64_t *)left);
}

/* By member: how many more partitions it had before the rebalance than it has now. */
static int64_t *surplus_of(struct kf_map *surpluses, const void *member)
{
    return kf_map_get_or_add(surpluses, kf_address_key(&member), sizeof(int64_t));
}

/*
 * The most that could have stayed put, had the members ended with the same sizes of share: the
 * largest of those goes to whoever had the most. Members with different topics cannot swap shares.
 */
static int64_t most_that_could_stay(const struct kf_group *group, struct kf_map *surpluses)
{
    int64_t *before = kf_alloc(group->tracked.count * sizeof *before);
    int64_t *after = kf_alloc(group->tracked.count * sizeof *after);
    size_t count = 0;
    bool are_alike = true;
    for (size_t i = 0; i < group->tracked.count; i++) {
        const struct kf_member *member = group->tracked.items[i];
        if (!kf_member_is_in_group(member))
            continue;
        are_alike &= member->subscription == group->active.items[0]->member->subscription;
        after[count] = (int64_t)member->owned.count;
        before[count] = after[count] + *surplus_of(surpluses, member);
        count++;
    }
    if (are_alike) {
        qsort(before, count, sizeof *before, compare_descending);
        qsort(after, count, sizeof *after, compare_descending);
    }
    int64_t staying = 0;
    for (size_t i = 0; i < count; i++)
        staying += KF_MIN(before[i], after[i]);
    free(before);
    free(after);
    return staying;
}

static int64_t fewest_moves(const struct kf_group *group, const struct kf_rebalance *rebalance)
{
    int64_t had_owners = (int64_t)group->owned_partitions;
    int64_t moved = 0;
    struct kf_map surpluses = {0};
    for (size_t i = 0; i < rebalance->reassignments.count; i++) {
        const struct kf_reassignment *reassignment = &rebalance->reassignments.items[i];
        had_owners -= !reassignment->from;
        moved += kf_reassignment_moves(reassignment);
        if (reassignment->from != reassignment->to) {
            ++*surplus_of(&surpluses, reassignment->from);
            --*surplus_of(&surpluses, reassignment->to);
        }
    }
    int64_t fewest = had_owners - most_that_could_stay(group, &surpluses);
    kf_map_free(&surpluses, free);
    return KF_MIN(KF_MAX(fewest, 0), moved);
}

void kf_cost_end_idleness(struct kf_member *member, int64_t at_ms)
{
    if (member->idle_since_ms)
        member->idle_ms += KF_MAX(at_ms - member->idle_since_ms, 0);
    member->idle_since_ms = 0;
}

static bool is_idle(const struct kf_member *member)
{
    return kf_member_is_in_group(member) && !member->owned.count &&
           !member->client_state.assignment_unseen && !kf_member_has_left(member) &&
           member->protocol != KF_PROTOCOL_OTHER &&
           !(member->streams && member->streams->tasks.count);
}

void kf_cost_compute(struct kf_group *group, struct kf_rebalance *rebalance)
{
    for (size_t i = 0; i < group->tracked.count; i++) {
        struct kf_member *member = group->tracked.items[i];
        kf_cost_end_idleness(member, rebalance->end_ms);
        member->idle_since_ms = is_idle(member) ? rebalance->end_ms : 0;
        rebalance->idle_members += is_idle(member);
        rebalance->members += kf_member_is_in_group(member);
    }
    if (group->protocol != KF_PROTOCOL_SHARE && !kf_group_is_opaque(group))
        rebalance->fewest_moves = fewest_moves(group, rebalance);
    /* One that others went on reading has not moved to whoever gets it some day. */
    for (size_t i = 0; group->protocol == KF_PROTOCOL_SHARE && i < group->partitions.count; i++)
        if (group->partitions.items[i]->owner)
            group->partitions.items[i]->last_owner = NULL;
}
