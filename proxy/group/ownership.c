#include "group/ownership.h"

#include "group/identity.h"

static void end_tenure(struct kf_partition *partition, int64_t at_ms)
{
    struct kf_member *owner = partition->owner;
    struct kf_tenure *tenure = &owner->group->tenures.items[partition->tenure];
    tenure->to_ms = KF_MAX(at_ms, tenure->from_ms);
    if (!partition->paused_since_ms)
        partition->paused_since_ms = tenure->to_ms;
    partition->owner = NULL;
    for (size_t i = owner->owned.count; i-- > 0;) {
        if (owner->owned.items[i] == partition) {
            KF_SWAP_REMOVE(&owner->owned, i);
            break;
        }
    }
}

static void note_handover(struct kf_rebalance *rebalance, struct kf_partition *partition)
{
    struct kf_handover *handover = partition->handover;
    if (!handover || handover->rebalance != rebalance) {
        handover = partition->handover = kf_alloc(sizeof *handover);
        handover->rebalance = rebalance;
        handover->partition = partition;
        handover->from = partition->last_owner;
        KF_PUSH(&rebalance->handovers, handover);
    }
    handover->to = partition->owner;
    handover->paused |= handover->from && partition->paused_since_ms;
    handover->awaits_fetch = true;
}

void kf_own_grant(struct kf_member *member, struct kf_partition *partition, int64_t at_ms)
{
    struct kf_group *group = member->group;
    if (partition->owner == member)
        return;
    if (partition->owner)
        end_tenure(partition, at_ms);
    partition->owner = member;
    partition->tenure = group->tenures.count;
    KF_PUSH(&group->tenures, (struct kf_tenure){partition, member, at_ms, KF_UNKNOWN});
    KF_PUSH(&member->owned, partition);
    if (group->rebalance)
        note_handover(group->rebalance, partition);
    partition->last_owner = member;
}

static void mark_claims(const struct kf_member *member, bool marked)
{
    for (size_t i = 0; i < member->claimed.count; i++)
        member->claimed.items[i]->marked = marked;
}

void kf_own_release(struct kf_member *member, bool keep_claimed, int64_t at_ms)
{
    mark_claims(member, keep_claimed);
    for (size_t i = member->owned.count; i-- > 0;)
        if (!member->owned.items[i]->marked)
            end_tenure(member->owned.items[i], at_ms);
    mark_claims(member, false);
}

void kf_own_restore(struct kf_member *member, int64_t at_ms)
{
    const struct kf_group *group = member->group;
    for (size_t i = 0; i < group->partitions.count; i++) {
        struct kf_partition *partition = group->partitions.items[i];
        if (partition->last_owner != member || partition->owner ||
            group->tenures.items[partition->tenure].to_ms != at_ms)
            continue;
        group->tenures.items[partition->tenure].to_ms = KF_UNKNOWN;
        partition->owner = member;
        partition->paused_since_ms = 0;
        KF_PUSH(&member->owned, partition);
    }
}

void kf_own_freeze(const struct kf_member *member, int64_t at_ms)
{
    for (size_t i = 0; i < member->owned.count; i++)
        if (!member->owned.items[i]->paused_since_ms)
            member->owned.items[i]->paused_since_ms = at_ms;
}

static bool awaits_fetch(const struct kf_partition *partition)
{
    return partition->handover && partition->handover->awaits_fetch;
}

void kf_own_thaw(const struct kf_member *member)
{
    for (size_t i = 0; i < member->owned.count; i++)
        if (!awaits_fetch(member->owned.items[i]))
            member->owned.items[i]->paused_since_ms = 0;
}

void kf_own_fetched(const struct kf_member *member, const struct kf_position *position,
                    int64_t at_ms)
{
    struct kf_partition *partition =
        kf_group_partition(member->group, position->topic, (int32_t)position->partition);
    if (!partition || partition->owner != member || member->kill_landed)
        return;
    if (awaits_fetch(partition)) {
        struct kf_handover *handover = partition->handover;
        handover->awaits_fetch = false;
        if (handover->paused && partition->paused_since_ms) {
            handover->pause_ms += at_ms - partition->paused_since_ms;
            handover->pause_inferred |= kf_member_shares_client(member);
        }
    }
    partition->paused_since_ms = 0;
}
