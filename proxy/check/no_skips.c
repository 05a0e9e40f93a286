/* A new owner's first fetch is not past the committed offset. */
#include <inttypes.h>

#include "check/kinds.h"

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    if (observation->kind != KF_OBSERVED_FIRST_FETCH ||
        !kf_check_can_read_fetches(check, observation->member))
        return;
    const struct kf_partition *partition = observation->partition;
    const struct kf_ownership *ownership = kf_partition_ownership(partition, observation->member);
    /* A late commit by the last owner may have moved the offset since the member asked. */
    int64_t committed = KF_MAX(ownership->known_commit, partition->committed);
    if (!ownership->takes_over || ownership->known_commit < 0 || observation->offset <= committed)
        return;
    kf_check_find(check, kf_finding_of(observation, partition, partition->commit),
                  "%s began %s/%d at offset %" PRId64 ", which skips %" PRId64
                  " after the committed offset %" PRId64,
                  observation->member->name, partition->topic, partition->index,
                  observation->offset, observation->offset - committed, committed);
}

const struct kf_check_kind kf_check_no_skips = {"no-skips", KF_STRICT, KF_IN_EXCLUSIVE_GROUPS,
                                                .on_observation = on_observation};
