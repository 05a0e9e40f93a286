/* The budget --max-pause, for each partition in each rebalance. */
#include "base/text.h"
#include "check/kinds.h"

/* A later finding about the same pause replaces the earlier. */
static void retract(struct kf_check *check, const struct kf_partition *partition)
{
    for (size_t i = check->findings.count; i-- > 0;) {
        const struct kf_finding *finding = &check->findings.items[i];
        if (kf_text_equal(finding->topic, partition->topic) &&
            finding->partition == partition->index &&
            finding->events[0].number == partition->pause_began.number)
            kf_check_retract(check, i);
    }
}

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    const struct kf_partition *partition = observation->partition;
    const struct kf_reassignment *reassignment =
        observation->kind == KF_OBSERVED_FIRST_FETCH ? kf_partition_reassignment(partition) : NULL;
    if (!reassignment || !reassignment->paused || reassignment->to != observation->member)
        return;
    /* The owner's own first fetch can only be later than its client's. */
    if (reassignment->pause_ms <= check->limit && reassignment->inferred)
        kf_check_skip(check,
                      "%s shares its client id with another consumer of its process or host, so "
                      "the ends of its pauses are inferred; give each a client.id",
                      observation->member->name);
    if (reassignment->pause_ms <= check->limit)
        return;

    retract(check, partition);
    kf_check_find(check, kf_finding_of(observation, partition, partition->pause_began),
                  "%s/%d stood still for %s until %s fetched it; the limit is %s", partition->topic,
                  partition->index, kf_duration_show(reassignment->pause_ms).text,
                  observation->member->name, kf_duration_show(check->limit).text);
}

static bool is_wanted(const struct kf_group *group, const struct kf_partition *partition)
{
    if (partition->owner)
        return partition->owner->connection || kf_member_kill(partition->owner);
    for (size_t i = 0; group->rebalance && i < group->tracked.count; i++) {
        const struct kf_member *member = group->tracked.items[i];
        for (size_t t = 0;
             member->connection && !kf_member_has_left(member) && t < member->topics.count; t++)
            if (member->topics.items[t] == partition->known)
                return true;
    }
    return false;
}

/* A pause that has no end yet counts once it is over the limit. Its end then restates it. */
static void inspect(struct kf_check *check, const struct kf_group *group)
{
    int64_t now_ms = group->model->now.at_ms;
    for (size_t i = 0; i < group->partitions.count; i++) {
        const struct kf_partition *partition = group->partitions.items[i];
        int64_t since_ms = partition->paused_since_ms;
        if (!since_ms || now_ms - since_ms <= check->limit || !is_wanted(group, partition))
            continue;
        const struct kf_member *member =
            partition->owner ? partition->owner : partition->last_owner;
        retract(check, partition);
        kf_check_find(
            check,
            kf_finding_about(group, member, partition, partition->pause_began,
                             (struct kf_event_ref){0}),
            "%s/%d had stood still for %s, and was not being fetched yet; the limit is %s",
            partition->topic, partition->index, kf_time_since(check, since_ms).text,
            kf_duration_show(check->limit).text);
    }
}

const struct kf_check_kind kf_check_max_pause = {"max-pause",
                                                 KF_BUDGET,
                                                 KF_IN_READING_GROUPS,
                                                 .on_observation = on_observation,
                                                 .inspect_group = inspect,
                                                 .limit_key = "max_pause_ms"};
