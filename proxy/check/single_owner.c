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
        if (group->assignor && !group->is_connect && !kf_assignor_is_standard(group->assignor))
            finding.doubt =
                "its assignor may share partitions on purpose; --ignore-topic exempts them";
        kf_check_find(check, finding, "generation %" PRId64 " gave %s to both %s and %s",
                      group->generation, kf_partition_name(partition).text, other->name,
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

/* Nothing keeps readers apart, so two that share a group id overwrite each other's offsets. */
static void inspect_readers(struct kf_check *check, const struct kf_group *group)
{
    for (size_t p = 0; group->protocol == KF_PROTOCOL_ASSIGN && p < group->partitions.count; p++) {
        const struct kf_partition *partition = group->partitions.items[p];
        const struct kf_ownership *first = NULL;
        for (size_t i = 0; partition->owner_count > 1 && i < partition->ownerships.count; i++) {
            const struct kf_ownership *each = &partition->ownerships.items[i];
            if (!each->owned || !each->first_fetch_ms || !each->member->client->group_id)
                continue;
            int64_t overlap_ms = first ? KF_MIN(first->fetched_ms, each->fetched_ms) -
                                             KF_MAX(first->first_fetch_ms, each->first_fetch_ms)
                                       : 0;
            if (first && overlap_ms > check->settle_ms)
                kf_check_find(
                    check,
                    kf_finding_about(group, each->member, partition, first->since, each->since),
                    "%s and %s both read %s for %s, and both commit under %s; each handles every "
                    "record",
                    first->member->name, each->member->name, kf_partition_name(partition).text,
                    kf_duration_show(overlap_ms).text, group->id);
            first = first ? first : each;
        }
    }
}

const struct kf_check_kind kf_check_single_owner = {
    "single-owner", KF_IN_EXCLUSIVE_GROUPS | KF_IN_CONNECT | KF_IN(ASSIGN),
    .on_observation = on_observation, .inspect_group = inspect_readers};
