#include "model/ownership.h"

#include "base/text.h"
#include "model/model.h"
#include "model/pause.h"
#include "model/streams.h"

/* Enough to catch one that goes on fetching, and few enough to search. */
enum { MOST_FORMER_OWNERS = 3 };

static struct kf_member *some_owner(const struct kf_partition *partition)
{
    for (size_t i = 0; i < partition->ownerships.count; i++)
        if (partition->ownerships.items[i].owned)
            return partition->ownerships.items[i].member;
    return NULL;
}

static struct kf_reassignment *current_reassignment(const struct kf_group *group,
                                                    const struct kf_partition *partition)
{
    return partition->rebalance == group->rebalance ? kf_partition_reassignment(partition) : NULL;
}

/* In a share group the next reader may have the partition before the last gives it up. */
static void complete_shared_move(struct kf_member *member, struct kf_partition *partition)
{
    struct kf_reassignment *reassignment = current_reassignment(member->group, partition);
    if (reassignment && !reassignment->from && reassignment->to != member) {
        reassignment->from = member;
        partition->last_owner = NULL;
    }
}

static void end_span(struct kf_member *member, struct kf_partition *partition, bool is_aware,
                     int64_t at_ms)
{
    struct kf_group *group = member->group;
    struct kf_ownership *ownership = kf_partition_ownership(partition, member);
    struct kf_ownership_span *span = &group->spans.items[ownership->span];
    kf_pause_if_idle(partition, ownership, at_ms);
    span->to_ms = KF_MAX(at_ms, span->from_ms);
    ownership->owned = false;
    ownership->is_aware = is_aware;
    ownership->since = kf_event_ref_at(group, span->to_ms);
    if (!is_aware)
        KF_PUSH(&member->lost, partition);
    group->owned_partitions -= --partition->owner_count == 0;
    partition->owner = some_owner(partition);
    partition->last_owner = member;
    if (partition->owner)
        complete_shared_move(member, partition);
    kf_pause_begin(partition, ownership->since);
    for (size_t i = member->owned.count; i-- > 0;) {
        if (member->owned.items[i] == partition) {
            KF_SWAP_REMOVE(&member->owned, i);
            break;
        }
    }
}

static void note_reassignment(struct kf_member *member, struct kf_partition *partition)
{
    struct kf_rebalance *rebalance = member->group->rebalance;
    if (!current_reassignment(member->group, partition)) {
        partition->rebalance = rebalance;
        partition->reassignment = rebalance->reassignments.count;
        KF_PUSH(&rebalance->reassignments,
                (struct kf_reassignment){partition, partition->last_owner, .reread = KF_UNKNOWN,
                                         .is_first = !partition->was_owned});
    }
    struct kf_reassignment *reassignment = kf_partition_reassignment(partition);
    reassignment->to = member;
    reassignment->paused |= !reassignment->is_first && partition->paused_since_ms;
    reassignment->awaits_fetch = true;
}

static struct kf_ownership *take_ownership(struct kf_member *member, struct kf_partition *partition)
{
    struct kf_ownership *ownership = kf_partition_ownership(partition, member);
    if (ownership)
        return ownership;
    for (size_t i = 0; partition->ownerships.count - partition->owner_count >= MOST_FORMER_OWNERS &&
                       i < partition->ownerships.count;
         i++) {
        struct kf_ownership *each = &partition->ownerships.items[i];
        if (!each->owned && (!ownership || each->fetched_ms < ownership->fetched_ms))
            ownership = each;
    }
    if (!ownership) {
        KF_PUSH(&partition->ownerships, (struct kf_ownership){0});
        ownership = &partition->ownerships.items[partition->ownerships.count - 1];
    }
    return ownership;
}

static void hold(struct kf_member *member, struct kf_partition *partition)
{
    member->group->owned_partitions += partition->owner_count++ == 0;
    partition->owner = member;
    KF_PUSH(&member->owned, partition);
}

static void begin_span(struct kf_member *member, struct kf_partition *partition, int64_t at_ms)
{
    struct kf_group *group = member->group;
    struct kf_ownership *ownership = take_ownership(member, partition);
    *ownership = (struct kf_ownership){
        member,
        .owned = true,
        .span = group->spans.count,
        .since = kf_event_ref_at(group, at_ms),
        .first_offset = KF_UNKNOWN,
        .offset = KF_UNKNOWN,
        .known_commit = partition->committed,
        .broker = KF_UNKNOWN,
        /* One that is older than the proxy may have had it all along. */
        .takes_over = partition->last_owner != member &&
                      (partition->was_owned || !member->client_state.joined_earlier),
        .highest_commit = KF_UNKNOWN,
        .rewound_to = KF_UNKNOWN,
    };
    KF_PUSH(&group->spans, (struct kf_ownership_span){partition, member, at_ms, KF_UNKNOWN});
    hold(member, partition);
    partition->was_owned = true;
    partition->last_owner = NULL;
}

void kf_own_grant(struct kf_member *member, struct kf_partition *partition, int64_t at_ms)
{
    const struct kf_ownership *ownership = kf_partition_ownership(partition, member);
    if (ownership && ownership->owned)
        return;
    /* Faust gives a changelog to its standbys as well. */
    bool is_shared = member->group->protocol == KF_PROTOCOL_SHARE ||
                     member->protocol == KF_PROTOCOL_ASSIGN ||
                     (kf_partition_is_changelog(partition) && !member->group->broker_assigns);
    while (partition->owner && !is_shared)
        end_span(partition->owner, partition, false, at_ms);
    if (member->group->rebalance)
        note_reassignment(member, partition);
    begin_span(member, partition, at_ms);
}

void kf_own_discover(struct kf_member *member, struct kf_partition *partition, int64_t at_ms)
{
    if (partition->was_owned)
        return;
    begin_span(member, partition, at_ms);
    kf_partition_ownership(partition, member)->takes_over = false;
}

void kf_own_update_revocation(struct kf_member *member)
{
    struct kf_partition_set claimed = kf_partition_set_of(&member->claimed);
    member->revoking = false;
    for (size_t i = 0; i < member->owned.count; i++)
        member->revoking |= !kf_partition_set_has(&claimed, member->owned.items[i]);
    kf_partition_set_free(&claimed);
}

void kf_own_end_revocation(struct kf_member *member)
{
    member->revoking = false;
}

void kf_own_release_all_but(struct kf_member *member, const struct kf_partition_set *kept,
                            bool is_aware, int64_t at_ms)
{
    for (size_t i = member->owned.count; i-- > 0;)
        if (!kf_partition_set_has(kept, member->owned.items[i]))
            end_span(member, member->owned.items[i], is_aware, at_ms);
    for (size_t i = member->lost.count; is_aware && i-- > 0;) {
        struct kf_ownership *ownership = kf_partition_ownership(member->lost.items[i], member);
        if (kf_partition_set_has(kept, member->lost.items[i]) && ownership && !ownership->owned)
            continue;
        if (ownership && !ownership->owned) {
            ownership->is_aware = true;
            ownership->since = kf_event_ref_at(member->group, at_ms);
        }
        KF_SWAP_REMOVE(&member->lost, i);
    }
}

void kf_own_release_unclaimed(struct kf_member *member, int64_t at_ms)
{
    struct kf_partition_set claimed = kf_partition_set_of(&member->claimed);
    kf_own_release_all_but(member, &claimed, true, at_ms);
    kf_partition_set_free(&claimed);
}

void kf_own_lose_everything(struct kf_member *member, int64_t at_ms)
{
    kf_own_release_all_but(member, &(struct kf_partition_set){0}, true, at_ms);
    kf_streams_assign(member, NULL, 0, at_ms);
    member->claimed.count = 0;
    member->revoking = false;
}

void kf_own_lose_unaware(struct kf_member *member, int64_t at_ms)
{
    kf_own_release_all_but(member, &(struct kf_partition_set){0}, false, at_ms);
    kf_streams_assign(member, NULL, 0, at_ms);
    member->revoking = false;
}

void kf_own_restore(struct kf_member *member)
{
    const struct kf_group *group = member->group;
    for (size_t i = 0; i < member->lost.count; i++) {
        struct kf_partition *partition = member->lost.items[i];
        struct kf_ownership *ownership = kf_partition_ownership(partition, member);
        bool is_free = group->protocol == KF_PROTOCOL_SHARE || partition->last_owner == member;
        struct kf_ownership_span *span = ownership && ownership->span < group->spans.count
                                             ? &group->spans.items[ownership->span]
                                             : NULL;
        /* Its ownership span may have been forgotten since. */
        if (!span || ownership->owned || !is_free || span->partition != partition ||
            span->member != member)
            continue;
        span->to_ms = KF_UNKNOWN;
        ownership->owned = true;
        hold(member, partition);
        partition->last_owner = NULL;
    }
    member->lost.count = 0;
}

void kf_own_forget_topic(struct kf_group *group, const struct kf_known_topic *topic, int64_t at_ms)
{
    for (size_t i = 0; i < group->partitions.count; i++) {
        struct kf_partition *partition = group->partitions.items[i];
        if (partition->known != topic)
            continue;
        /* A classic group goes by names, and its members keep a topic that is made again. */
        while (partition->owner && group->broker_assigns &&
               !kf_member_is_classic(partition->owner)) {
            end_span(partition->owner, partition, false, at_ms);
            partition->assigned_to = NULL;
        }
        partition->committed = partition->position = partition->end = KF_UNKNOWN;
        partition->paused_since_ms = partition->commits_in_a_row = 0;
        partition->restarts = (struct kf_restarts){0};
        partition->was_deleted = true;
    }
}

void kf_own_pause(const struct kf_member *member, int64_t at_ms)
{
    for (size_t i = 0; i < member->owned.count; i++)
        kf_pause_begin(member->owned.items[i], kf_event_ref_at(member->group, at_ms));
}
