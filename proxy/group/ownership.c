#include "group/ownership.h"

#include "group/model.h"
#include "group/streams.h"

/* Enough to catch one that goes on fetching, and few enough to search. */
enum { MOST_FORMER_OWNERS = 3 };

static bool cannot_read(const struct kf_member *member)
{
    return member->kill_landed || member->stopped_by ||
           (member->client && member->client->has_ended);
}

static struct kf_member *some_holder(const struct kf_partition *partition, bool must_read)
{
    for (size_t i = 0; i < partition->stakes.count; i++) {
        const struct kf_stake *stake = &partition->stakes.items[i];
        if (stake->held && !(must_read && cannot_read(stake->member)))
            return stake->member;
    }
    return NULL;
}

static void pause_if_unread(struct kf_partition *partition, struct kf_sighting since)
{
    if (partition->paused_since_ms || some_holder(partition, true))
        return;
    partition->paused_since_ms = since.at_ms;
    partition->pause_began = since;
}

static struct kf_handover *current_handover(const struct kf_group *group,
                                            const struct kf_partition *partition)
{
    return partition->rebalance == group->rebalance ? kf_partition_handover(partition) : NULL;
}

/* In a share group the next reader may have the partition before the last gives it up. */
static void complete_shared_move(struct kf_member *member, struct kf_partition *partition)
{
    struct kf_handover *handover = current_handover(member->group, partition);
    if (handover && !handover->from && handover->to != member) {
        handover->from = member;
        partition->last_owner = NULL;
    }
}

static void end_tenure(struct kf_member *member, struct kf_partition *partition, bool knows,
                       int64_t at_ms)
{
    struct kf_group *group = member->group;
    struct kf_stake *stake = kf_partition_stake(partition, member);
    struct kf_tenure *tenure = &group->tenures.items[stake->tenure];
    tenure->to_ms = KF_MAX(at_ms, tenure->from_ms);
    stake->held = false;
    stake->knows = knows;
    stake->since = kf_sighting_at(group, tenure->to_ms);
    if (!knows)
        KF_PUSH(&member->taken_off, partition);
    group->owned_partitions -= --partition->holders == 0;
    partition->owner = some_holder(partition, false);
    partition->last_owner = member;
    if (partition->owner)
        complete_shared_move(member, partition);
    pause_if_unread(partition, stake->since);
    for (size_t i = member->owned.count; i-- > 0;) {
        if (member->owned.items[i] == partition) {
            KF_SWAP_REMOVE(&member->owned, i);
            break;
        }
    }
}

static void note_handover(struct kf_member *member, struct kf_partition *partition)
{
    struct kf_rebalance *rebalance = member->group->rebalance;
    if (!current_handover(member->group, partition)) {
        partition->rebalance = rebalance;
        partition->handover = rebalance->handovers.count;
        KF_PUSH(&rebalance->handovers,
                (struct kf_handover){partition, partition->last_owner, .reread = KF_UNKNOWN,
                                     .is_first = !partition->was_owned});
    }
    struct kf_handover *handover = kf_partition_handover(partition);
    handover->to = member;
    handover->paused |= !handover->is_first && partition->paused_since_ms;
    handover->awaits_fetch = true;
}

static struct kf_stake *take_stake(struct kf_member *member, struct kf_partition *partition)
{
    struct kf_stake *stake = kf_partition_stake(partition, member);
    if (stake)
        return stake;
    for (size_t i = 0; partition->stakes.count - partition->holders >= MOST_FORMER_OWNERS &&
                       i < partition->stakes.count;
         i++) {
        struct kf_stake *each = &partition->stakes.items[i];
        if (!each->held && (!stake || each->fetched_ms < stake->fetched_ms))
            stake = each;
    }
    if (!stake) {
        KF_PUSH(&partition->stakes, (struct kf_stake){0});
        stake = &partition->stakes.items[partition->stakes.count - 1];
    }
    return stake;
}

static void hold(struct kf_member *member, struct kf_partition *partition)
{
    member->group->owned_partitions += partition->holders++ == 0;
    partition->owner = member;
    KF_PUSH(&member->owned, partition);
}

static void begin_tenure(struct kf_member *member, struct kf_partition *partition, int64_t at_ms)
{
    struct kf_group *group = member->group;
    struct kf_stake *stake = take_stake(member, partition);
    *stake = (struct kf_stake){
        member,
        .held = true,
        .tenure = group->tenures.count,
        .since = kf_sighting_at(group, at_ms),
        .first_offset = KF_UNKNOWN,
        .offset = KF_UNKNOWN,
        .told_offset = partition->committed,
        .takes_over = partition->last_owner != member,
    };
    KF_PUSH(&group->tenures, (struct kf_tenure){partition, member, at_ms, KF_UNKNOWN});
    hold(member, partition);
    partition->was_owned = true;
    partition->last_owner = NULL;
}

void kf_own_grant(struct kf_member *member, struct kf_partition *partition, int64_t at_ms)
{
    const struct kf_stake *stake = kf_partition_stake(partition, member);
    if (stake && stake->held)
        return;
    while (partition->owner && member->group->protocol != KF_PROTOCOL_SHARE)
        end_tenure(partition->owner, partition, false, at_ms);
    if (member->group->rebalance)
        note_handover(member, partition);
    begin_tenure(member, partition, at_ms);
}

void kf_own_discover(struct kf_member *member, struct kf_partition *partition, int64_t at_ms)
{
    if (partition->was_owned)
        return;
    begin_tenure(member, partition, at_ms);
    kf_partition_stake(partition, member)->takes_over = false;
}

bool kf_own_exceeds(const struct kf_member *member, const kf_partitions *partitions)
{
    bool exceeds = false;
    kf_partitions_mark(partitions, true);
    for (size_t i = 0; i < member->owned.count; i++)
        exceeds |= !member->owned.items[i]->marked;
    kf_partitions_mark(partitions, false);
    return exceeds;
}

void kf_own_release_unmarked(struct kf_member *member, bool knows, int64_t at_ms)
{
    for (size_t i = member->owned.count; i-- > 0;)
        if (!member->owned.items[i]->marked)
            end_tenure(member, member->owned.items[i], knows, at_ms);
    for (size_t i = member->taken_off.count; knows && i-- > 0;) {
        struct kf_stake *stake = kf_partition_stake(member->taken_off.items[i], member);
        if (member->taken_off.items[i]->marked && stake && !stake->held)
            continue;
        if (stake && !stake->held) {
            stake->knows = true;
            stake->since = kf_sighting_at(member->group, at_ms);
        }
        KF_SWAP_REMOVE(&member->taken_off, i);
    }
}

void kf_own_release_unclaimed(struct kf_member *member, int64_t at_ms)
{
    kf_partitions_mark(&member->claimed, true);
    kf_own_release_unmarked(member, true, at_ms);
    kf_partitions_mark(&member->claimed, false);
}

void kf_own_lose_everything(struct kf_member *member, int64_t at_ms)
{
    kf_own_release_unmarked(member, true, at_ms);
    kf_streams_assign(member, NULL, 0, at_ms);
    member->claimed.count = 0;
    member->revoking = false;
}

void kf_own_take_off(struct kf_member *member, int64_t at_ms)
{
    kf_own_release_unmarked(member, false, at_ms);
    kf_streams_assign(member, NULL, 0, at_ms);
    member->revoking = false;
}

void kf_own_restore(struct kf_member *member)
{
    const struct kf_group *group = member->group;
    for (size_t i = 0; i < member->taken_off.count; i++) {
        struct kf_partition *partition = member->taken_off.items[i];
        struct kf_stake *stake = kf_partition_stake(partition, member);
        bool is_free = group->protocol == KF_PROTOCOL_SHARE || partition->last_owner == member;
        struct kf_tenure *tenure = stake && stake->tenure < group->tenures.count
                                       ? &group->tenures.items[stake->tenure]
                                       : NULL;
        /* Its tenure may have been forgotten since. */
        if (!tenure || stake->held || !is_free || tenure->partition != partition ||
            tenure->member != member)
            continue;
        tenure->to_ms = KF_UNKNOWN;
        stake->held = true;
        hold(member, partition);
        partition->last_owner = NULL;
        partition->paused_since_ms = 0;
    }
    member->taken_off.count = 0;
}

void kf_own_freeze(const struct kf_member *member, int64_t at_ms)
{
    for (size_t i = 0; i < member->owned.count; i++)
        pause_if_unread(member->owned.items[i], kf_sighting_at(member->group, at_ms));
}

void kf_own_thaw(const struct kf_member *member)
{
    for (size_t i = 0; i < member->owned.count; i++) {
        const struct kf_handover *handover = kf_partition_handover(member->owned.items[i]);
        if (!handover || !handover->awaits_fetch)
            member->owned.items[i]->paused_since_ms = 0;
    }
}
