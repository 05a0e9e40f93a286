#include "api/await.h"

#include "model/partition.h"

/* For a fetch that began after the wait did to have been answered, if there was anything to read.
 */
enum { ANSWER_MS = 200 };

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

struct kf_group_status kf_group_status_of(const struct kf_faults *faults,
                                          const struct kf_group *group,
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

const char *kf_goal_shortfall(const struct kf_stable_goal *goal,
                              const struct kf_group_status *status)
{
    if (status->is_unsettled ||
        (goal->members == KF_UNKNOWN ? !status->members : status->members != goal->members))
        return "";
    if (goal->cursor && !status->passed_cursor)
        return "; it has not rebalanced since the cursor";
    if (status->calm_ms < goal->calm_ms)
        return "; it has not been calm for long enough";
    return goal->fetching && !status->is_fetching ? "; some partitions are not being fetched"
                                                  : NULL;
}

json_t *kf_group_ends(const struct kf_group *group, int64_t since_ms)
{
    json_t *ends = json_array();
    bool is_known = group->active.count && !group->rebalance && !kf_group_awaits_removal(group);
    for (size_t i = 0; is_known && i < group->partitions.count; i++) {
        const struct kf_partition *partition = group->partitions.items[i];
        const struct kf_ownership *ownership = kf_partition_ownership(partition, partition->owner);
        if (!ownership || !partition->owner->client || kf_partition_is_changelog(partition))
            continue;
        is_known = partition->end >= 0 && ownership->fetched_ms > since_ms + ANSWER_MS;
        json_array_append_new(ends,
                              json_pack("{s:s, s:i, s:I}", "topic", partition->topic, "partition",
                                        partition->index, "offset", (json_int_t)partition->end));
    }
    if (is_known && json_array_size(ends))
        return ends;
    json_decref(ends);
    return NULL;
}

bool kf_group_has_passed(const struct kf_group *group, const char *topic, int64_t partition,
                         int64_t offset)
{
    const struct kf_partition *found = kf_group_partition(group, topic, (int32_t)partition);
    return found && kf_partition_done(found) >= offset;
}
