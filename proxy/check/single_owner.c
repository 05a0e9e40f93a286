/* The broker gives no partition to two members at once. A zombie is a cost, and not this. */
#include <inttypes.h>

#include "check/checks.h"

static void weigh(struct kf_check *check, const struct kf_deed *deed)
{
    if (deed->kind != KF_DEED_GRANTED_TWICE)
        return;
    const struct kf_partition *partition = deed->partition;
    if (deed->group->broker_assigns)
        kf_check_find(
            check, kf_finding_of(deed),
            "%s/%d was given to %s while %s, which was still a member, had not released it",
            partition->topic, partition->index, deed->member->name, deed->other->name);
    else
        kf_check_find(check, kf_finding_of(deed),
                      "generation %" PRId64 " gave %s/%d to both %s and %s",
                      deed->group->generation, partition->topic, partition->index,
                      deed->other->name, deed->member->name);
}

const struct kf_check_kind kf_check_single_owner = {"single-owner", KF_ALWAYS,
                                                    KF_IN_EXCLUSIVE_GROUPS, .weigh = weigh};
