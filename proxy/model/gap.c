#include "model/gap.h"

#include "model/client_state.h"
#include "model/ownership.h"
#include "model/rebalance.h"
#include "model/registration.h"

static void forget_reading(struct kf_partition *partition)
{
    partition->was_owned = partition->is_stalled = false;
    partition->last_owner = NULL;
    partition->assigned_to = NULL;
    partition->paused_since_ms = partition->wanted_ms = partition->commits_in_a_row = 0;
    partition->position = partition->committed = KF_UNKNOWN;
}

static void lose_member(struct kf_member *member, int64_t at_ms)
{
    for (size_t i = 0; i < member->registrations.count; i++)
        if (kf_registration_is_active(member->registrations.items[i]))
            kf_registration_replace(member->registrations.items[i], at_ms);
    kf_client_state_on_gap(member, at_ms);
    if (member->group->leader == member)
        member->group->leader = NULL;
}

static bool has_seen_member(const struct kf_group *group)
{
    for (size_t i = 0; i < group->active.count; i++)
        if (group->active.items[i]->member->client)
            return true;
    return false;
}

static void lose_group(struct kf_group *group, int64_t at_ms)
{
    while (group->active.count)
        lose_member(group->active.items[0]->member, at_ms);
    if (group->rebalance)
        kf_rebalance_forget_last(group);
    group->generation = KF_UNKNOWN;
}

void kf_gap_lose_client(const struct kf_client *client, int64_t at_ms)
{
    for (size_t m = 0; m < client->members.count; m++) {
        struct kf_group *group = client->members.items[m]->group;
        lose_member(client->members.items[m], at_ms);
        if (!has_seen_member(group))
            lose_group(group, at_ms);
        for (size_t i = 0; i < group->partitions.count; i++)
            if (!group->partitions.items[i]->owner)
                forget_reading(group->partitions.items[i]);
        group->has_unseen_owners |= group->active.count > 0;
    }
}
