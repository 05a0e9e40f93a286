/* In a stable group, every subscribed partition has an owner who was told so. */
#include "check/kinds.h"

#include "model/connect.h"
#include "model/subscription.h"
#include <stdlib.h>

/* The longest that a client goes without asking for metadata, by default. */
enum { METADATA_AGE_MS = 300000 };

struct inspection {
    struct kf_check *check;
    const struct kf_group *group;
    int64_t excused_ms;
    bool has_unowned;
};

static bool may_have_unseen_owner(const struct kf_group *group, const struct kf_member *given_to)
{
    if (group->broker_assigns)
        return !given_to;
    for (size_t i = 0; i < group->active.count; i++)
        if (group->active.items[i]->member->client_state.assignment_unseen)
            return true;
    return !given_to && !(group->leader && group->leader->client);
}

/* Whether a member has shown that it knows of the topic's new partitions, or should by now. */
static bool has_noticed(const struct kf_check *check, const struct kf_group *group,
                        const struct kf_known_topic *topic)
{
    for (size_t i = 0; i < group->active.count; i++)
        if (group->active.items[i]->member->client_state.joined_ms >= topic->resized_ms)
            return true;
    return check->model->now.at_ms - topic->resized_ms > METADATA_AGE_MS + check->settle_ms;
}

static void find_new(struct kf_check *check, const struct kf_group *group,
                     const struct kf_known_topic *topic, int32_t index)
{
    struct kf_finding finding = {
        group->id, group->leader ? group->leader->name : NULL,        topic->name,
        index,     .events = {kf_group_last_rebalance(group)->began}, .subject = group};
    if (!has_noticed(check, group, topic))
        finding.doubt =
            "the leader may notice only at its next metadata refresh, every 5 min by default";
    else
        finding.events[0] = group->leader_sync;
    kf_check_find(check, finding, "%s/%d had no owner %s after it was added", topic->name, index,
                  kf_time_since(check, topic->resized_ms).text);
}

static void judge(void *context, const struct kf_known_topic *topic, int32_t index, bool is_new)
{
    struct inspection *inspection = context;
    const struct kf_group *group = inspection->group;
    const struct kf_partition *partition = kf_group_partition(group, topic->name, index);
    const struct kf_member *given_to = partition ? partition->assigned_to : NULL;
    if (given_to && (!kf_member_is_in_group(given_to) ||
                     (!group->broker_assigns && partition->assigned_round != group->round)))
        given_to = NULL;
    if (kf_check_ignores(inspection->check, group->id, topic->name))
        return;
    inspection->has_unowned = true;
    /* A static member's partitions wait for it while it restarts. */
    if (given_to && (kf_member_has_left(given_to) || !given_to->connection))
        return;
    if (may_have_unseen_owner(group, given_to)) {
        kf_check_skip(inspection->check,
                      "%s/%d may belong to a member of %s that bypasses the proxy", topic->name,
                      index, group->id);
        return;
    }
    int64_t since_ms = KF_MAX(group->stable_since_ms, partition ? partition->paused_since_ms : 0);
    if (is_new)
        since_ms = KF_MAX(since_ms, topic->resized_ms);
    if (!kf_check_is_overdue(inspection->check, group, since_ms, inspection->excused_ms,
                             KF_DUE_ONCE))
        return;
    if (is_new && !given_to) {
        find_new(inspection->check, group, topic, index);
        return;
    }
    since_ms = KF_MAX(since_ms, inspection->excused_ms);
    const struct kf_member *member = given_to ? given_to : group->leader;
    struct kf_finding finding = {group->id,
                                 member ? member->name : NULL,
                                 topic->name,
                                 index,
                                 .events = {kf_group_last_rebalance(group)->began},
                                 .subject = group};
    if (given_to) {
        finding.events[1] = partition->assigned;
        kf_check_find(inspection->check, finding,
                      "%s/%d had no owner for %s: the broker gave it to %s, which does not hold it",
                      topic->name, index, kf_time_since(inspection->check, since_ms).text,
                      given_to->name);
    } else {
        finding.events[1] = group->leader_sync;
        kf_check_find(inspection->check, finding,
                      "%s/%d had no owner for %s: the leader assigned it to no one", topic->name,
                      index, kf_time_since(inspection->check, since_ms).text);
    }
}

static void judge_task(struct kf_check *check, const struct kf_group *group,
                       const struct kf_partition *task, int64_t excused_ms)
{
    int64_t left_ms = group->delayed_until_ms - check->model->now.at_ms;
    int64_t due_ms = left_ms > 0 ? task->paused_since_ms
                                 : KF_MAX(group->stable_since_ms, group->delayed_until_ms);
    if (left_ms > 0 && kf_connector_runs_on(group, task))
        return;
    if (!kf_check_is_overdue(check, group, due_ms, left_ms > 0 ? 0 : excused_ms, KF_DUE_ONCE) &&
        !(check->is_final && left_ms > 0))
        return;
    struct kf_finding finding =
        kf_finding_about(group, task->last_owner, task, task->pause_began, group->leader_sync);
    kf_check_retract_pause(check, task);
    if (left_ms > 0)
        finding.doubt = "that is as configured, so lower it if the wait is too long";
    else if (kf_group_has_unseen_members(group) && !(group->leader && group->leader->client))
        finding.doubt = "a worker that bypasses the proxy may run it";
    char *why = left_ms > 0 ? kf_format("the leader waits out scheduled.rebalance.max.delay.ms for "
                                        "its worker, with %s left",
                                        kf_duration_show(left_ms).text)
                            : kf_strdup("the leader assigned it to no one");
    kf_check_find(check, finding, "%s had no worker for %s: %s", kf_partition_name(task).text,
                  kf_time_since(check, task->paused_since_ms).text, why);
    free(why);
}

static void inspect(struct kf_check *check, const struct kf_group *group)
{
    struct inspection inspection = {check, group};
    bool has_living_member = false;
    for (size_t i = 0; kf_group_is_stable(group) && i < group->active.count; i++) {
        const struct kf_member *member = group->active.items[i]->member;
        has_living_member |= member->connection != 0;
        /* An id that its client abandoned keeps its share until its session expires. */
        if (!group->broker_assigns && group->active.items[i]->state != KF_REGISTRATION_ASSIGNED)
            return;
        inspection.excused_ms =
            KF_MAX(inspection.excused_ms, kf_grace_until_ms(check->grace, member));
    }
    if (!has_living_member)
        return;
    kf_check_clear_pending(check, group);
    for (size_t i = 0; group->is_connect && i < group->partitions.count; i++)
        if (!group->partitions.items[i]->owner && group->partitions.items[i]->paused_since_ms)
            judge_task(check, group, group->partitions.items[i], inspection.excused_ms);
    kf_group_visit_unowned(group, judge, &inspection);
    if (!inspection.has_unowned)
        kf_check_doubt(
            check, group,
            "it got an owner later, so a long poll may have kept a member from taking it");
}

const struct kf_check_kind kf_check_all_assigned = {
    "all-assigned", KF_IN_READING_GROUPS | KF_IN_CONNECT, .inspect_group = inspect};
