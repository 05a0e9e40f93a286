#include "model/broker_assignment.h"

#include "model/epoch.h"
#include "model/model.h"

void kf_broker_assigns_to(const struct kf_member *member, const kf_partitions *given, int64_t at_ms)
{
    const struct kf_group *group = member->group;
    if (group->broker_assigns)
        kf_epoch_displace_owners(member, given, at_ms);
    for (size_t i = 0; i < member->owned.count; i++)
        if (member->owned.items[i]->assigned_to == member)
            member->owned.items[i]->assigned_to = NULL;
    for (size_t i = 0; i < given->count; i++) {
        struct kf_partition *partition = given->items[i];
        const struct kf_member *other = partition->assigned_to;
        if (!group->broker_assigns && other && other != member &&
            partition->assigned_round == group->round)
            kf_observe((struct kf_observation){KF_OBSERVATION_GRANTED_TWICE, group, member, other,
                                               partition, .earlier = partition->assigned});
        partition->assigned_to = member;
        partition->assigned_round = group->round;
        partition->assigned = kf_event_ref_at(group, at_ms);
    }
}
