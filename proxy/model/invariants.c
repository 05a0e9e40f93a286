#include "model/invariants.h"

#include "base/assert.h"
#include "model/partition.h"

#ifdef KF_ASSERTIONS

static void assert_state(const struct kf_group *group)
{
    assert(!group->rebalance == (group->state == KF_GROUP_STABLE));
    assert(!group->rebalance || group->rebalance == kf_group_last_rebalance(group));
    assert(!group->rebalance ||
           group->rebalance->confirmed == (group->state != KF_GROUP_MAYBE_REBALANCING));
    assert(!group->rebalance || !group->takeover);
}

static void assert_members(const struct kf_group *group)
{
    size_t active = 0;
    for (size_t i = 0; i < group->tracked.count; i++) {
        const struct kf_member *member = group->tracked.items[i];
        size_t own = 0;
        for (size_t r = 0; r < member->registrations.count; r++)
            own += kf_registration_is_active(member->registrations.items[r]);
        assert(member->is_tracked && member->group == group);
        assert(own == member->active_registrations);
        assert(member->awaiting_calls >= 0 && member->awaiting_calls <= group->awaiting_calls);
        active += own;
        for (size_t p = 0; p < member->owned.count; p++)
            assert(kf_partition_ownership(member->owned.items[p], member)->owned);
    }
    assert(active == group->active.count);
}

static void assert_partitions(const struct kf_group *group)
{
    size_t owned = 0;
    for (size_t i = 0; i < group->partitions.count; i++) {
        const struct kf_partition *partition = group->partitions.items[i];
        size_t owners = 0;
        for (size_t o = 0; o < partition->ownerships.count; o++)
            owners += partition->ownerships.items[o].owned;
        assert(owners == partition->owner_count && !owners == !partition->owner);
        owned += owners > 0;
    }
    assert(owned == group->owned_partitions);
}

void kf_group_assert_invariants(const struct kf_group *group)
{
    assert_state(group);
    assert_members(group);
    assert_partitions(group);
}

#else

void kf_group_assert_invariants(const struct kf_group *group)
{
    (void)group;
}

#endif
