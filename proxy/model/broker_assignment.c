#include "model/broker_assignment.h"

#include "model/epoch.h"
#include "model/model.h"

void kf_broker_assigns_to(const struct kf_member *member, const kf_partitions *given, int64_t at_ms)
{
    const struct kf_group *group = member->group;
    if (group->broker_assigns)
        kf_epoch_displace_owners(member, given, at_ms);
    kf_observe((struct kf_observation){KF_OBSERVED_ASSIGNMENT, group, member, .partitions = given});
    for (size_t i = 0; i < member->owned.count; i++)
        if (member->owned.items[i]->assigned_to == member)
            member->owned.items[i]->assigned_to = NULL;
    for (size_t i = 0; i < given->count; i++) {
        given->items[i]->assigned_to = member;
        given->items[i]->assigned_round = group->round;
        given->items[i]->assigned = kf_event_ref_at(group, at_ms);
    }
}
