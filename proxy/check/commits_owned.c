/* A member commits only partitions that it owns. A classic broker checks only the generation. */
#include <inttypes.h>

#include "check/checks.h"

static bool had_the_right(const struct kf_deed *deed, const struct kf_stake *stake)
{
    /* An eager member's last commit may pass its JoinGroup, while no one else has the partition. */
    return stake && (stake->held || !stake->knows || stake->since.at_ms >= deed->received_ms ||
                     (!deed->partition->owner && deed->partition->last_owner == deed->member));
}

/* KIP-848 assigns by topic id, and a client that is older than the proxy knows the name already. */
static bool holds_unnamed_topic(const struct kf_member *member)
{
    for (size_t i = 0; i < member->owned.count; i++)
        if (member->owned.items[i]->is_unnamed)
            return true;
    return false;
}

static void weigh(struct kf_check *check, const struct kf_deed *deed)
{
    const struct kf_member *member = deed->member;
    const struct kf_partition *partition = deed->partition;
    if (deed->kind != KF_DEED_COMMIT || !member)
        return;
    const struct kf_stake *stake = kf_partition_stake(partition, member);
    if (had_the_right(deed, stake))
        return;
    if (member->assignment_unseen || deed->group->topology_unseen || holds_unnamed_topic(member)) {
        kf_check_skip(check, "the assignment of %s was not seen", member->name);
        return;
    }
    const struct kf_member *owner = partition->owner;
    const struct kf_stake *owners = kf_partition_stake(partition, owner);
    struct kf_deed shown = *deed;
    shown.earlier = owners ? owners->since : stake ? stake->since : deed->group->decision;
    kf_check_find(check, kf_finding_of(&shown),
                  "the broker accepted offset %" PRId64 " of %s/%d from %s, while %s owned it",
                  deed->offset, partition->topic, partition->index, member->name,
                  owner ? owner->name : "no one");
}

const struct kf_check_kind kf_check_commits_owned = {"commits-owned", KF_STRICT,
                                                     KF_IN_EXCLUSIVE_GROUPS, .weigh = weigh};
