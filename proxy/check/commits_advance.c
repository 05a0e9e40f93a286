/* No member's accepted commit moves an offset back. An admin tool's reset is no member's. */
#include <inttypes.h>

#include "check/kinds.h"

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    const struct kf_partition *partition = observation->partition;
    if (observation->kind != KF_OBSERVED_COMMIT || !observation->member ||
        observation->offset < 0 || observation->offset >= partition->committed)
        return;
    /* Of two that were with the broker at once on different connections, either may have won. */
    if (partition->commit.connection != observation->event.connection &&
        observation->forwarded_ms < partition->commit.at_ms)
        return;
    kf_check_find(check, kf_finding_of(observation, partition, partition->commit),
                  "a commit by %s moved %s/%d back from offset %" PRId64 " to %" PRId64,
                  observation->member->name, partition->topic, partition->index,
                  partition->committed, observation->offset);
}

const struct kf_check_kind kf_check_commits_advance = {
    "commits-advance", KF_STRICT, KF_IN_EXCLUSIVE_GROUPS, .on_observation = on_observation};
