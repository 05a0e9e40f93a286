/* No reader goes back before the committed offset. Going back to it is a cost, and not this. */
#include <inttypes.h>

#include "check/jump.h"
#include "check/kinds.h"
#include "model/partition.h"

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    if (!kf_is_jump(check, observation))
        return;
    const struct kf_partition *partition = observation->partition;
    const struct kf_ownership *ownership = kf_partition_ownership(partition, observation->member);
    bool begins = observation->kind == KF_OBSERVED_FIRST_FETCH;
    /* A late commit by the last owner may have moved the offset since the member asked. */
    int64_t committed = KF_MIN(begins ? ownership->known_commit
                                      : KF_MAX(ownership->known_commit, ownership->highest_commit),
                               partition->committed);
    if (observation->offset >= committed || (!begins && observation->offset > observation->from))
        return;
    struct kf_finding finding = kf_finding_of_jump(check, observation);
    kf_check_find(check, finding,
                  "%s %s %s/%d %s offset %" PRId64 ", which is %" PRId64
                  " before the committed offset %" PRId64 "%s",
                  observation->member->name, begins ? "began" : "went back in", partition->topic,
                  partition->index, begins ? "at" : "to", observation->offset,
                  committed - observation->offset, committed,
                  finding.follows_refusal ? ", after its OffsetFetch had failed" : "");
}

const struct kf_check_kind kf_check_no_rewinds = {"no-rewinds", KF_IN_EXCLUSIVE_GROUPS,
                                                  .on_observation = on_observation};
