/* The broker gives no partition to two members at once. A zombie is a cost, and not this. */
#include <inttypes.h>

#include "check/checks.h"

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    if (observation->kind != KF_OBSERVATION_GRANTED_TWICE)
        return;
    const struct kf_partition *partition = observation->partition;
    if (observation->group->broker_assigns)
        kf_check_find(
            check, kf_finding_of(observation),
            "%s/%d was given to %s while %s, which was still a member, had not released it",
            partition->topic, partition->index, observation->member->name,
            observation->other->name);
    else
        kf_check_find(check, kf_finding_of(observation),
                      "generation %" PRId64 " gave %s/%d to both %s and %s",
                      observation->group->generation, partition->topic, partition->index,
                      observation->other->name, observation->member->name);
}

const struct kf_check_kind kf_check_single_owner = {
    "single-owner", KF_ALWAYS, KF_IN_EXCLUSIVE_GROUPS, .on_observation = on_observation};
