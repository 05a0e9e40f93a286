/* The broker gives no partition to two members at once. A zombie is a cost, and not this. */
#include <inttypes.h>

#include "check/kinds.h"
#include "model/consumer_protocol.h"
#include "model/partition.h"

/* A partition that the broker gave away while a member had it, and under which of its ids. */
struct displacement {
    const void *registration;
    const struct kf_known_topic *topic;
    int32_t partition;
};

static void judge_generation(struct kf_check *check, const struct kf_observation *assignment)
{
    const struct kf_group *group = assignment->group;
    for (size_t i = 0; i < assignment->partitions->count; i++) {
        const struct kf_partition *partition = assignment->partitions->items[i];
        const struct kf_member *other = partition->assigned_to;
        if (!other || other == assignment->member || !kf_member_is_in_group(other) ||
            partition->assigned_round != group->round || kf_partition_is_changelog(partition))
            continue;
        struct kf_finding finding = kf_finding_of(assignment, partition, partition->assigned);
        if (group->assignor && !kf_assignor_is_standard(group->assignor))
            finding.doubt =
                "its assignor may share partitions on purpose; --ignore-topic exempts them";
        kf_check_find(check, finding, "generation %" PRId64 " gave %s/%d to both %s and %s",
                      group->generation, partition->topic, partition->index, other->name,
                      assignment->member->name);
    }
}

/* The model took the member for removed. A later heartbeat that is accepted shows that it was not.
 */
static void judge_displacement(struct kf_check *check, const struct kf_observation *heartbeat,
                               struct displacement *displacement)
{
    const struct kf_partition *partition =
        kf_group_partition(heartbeat->group, displacement->topic->name, displacement->partition);
    if (!partition || heartbeat->at_ms <= partition->assigned.at_ms)
        return;
    displacement->registration = NULL;
    const struct kf_member *owner = partition->assigned_to;
    if (owner && owner != heartbeat->member)
        kf_check_find(
            check,
            kf_finding_about(heartbeat->group, owner, partition, partition->assigned,
                             heartbeat->event),
            "%s/%d was given to %s while %s, which was still a member, had not released it",
            partition->topic, partition->index, owner->name, heartbeat->member->name);
}

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    if (observation->kind == KF_OBSERVED_ASSIGNMENT && !observation->group->broker_assigns)
        judge_generation(check, observation);
    if (!observation->registration || !observation->group->broker_assigns)
        return;
    struct displacement *displacement =
        kf_check_state(check, observation->member, sizeof *displacement);
    if (observation->kind == KF_OBSERVED_DISPLACEMENT)
        *displacement =
            (struct displacement){observation->registration, observation->partition->known,
                                  observation->partition->index};
    else if (displacement->registration != observation->registration)
        return;
    else if (observation->kind == KF_OBSERVED_HEARTBEAT)
        judge_displacement(check, observation, displacement);
    else if (observation->kind == KF_OBSERVED_ADMISSION)
        displacement->registration = NULL;
}

const struct kf_check_kind kf_check_single_owner = {"single-owner", KF_IN_EXCLUSIVE_GROUPS,
                                                    .on_observation = on_observation};
