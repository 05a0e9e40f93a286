/* No member's accepted commit moves an offset back. An admin tool's reset is no member's. */
#include <inttypes.h>

#include "check/kinds.h"
#include "model/partition.h"

#define WENT_BACK "a fetch went back there too, so seek() or a handover may explain it"

static bool went_back_to(const struct kf_ownership *ownership, const struct kf_partition *partition,
                         int64_t offset)
{
    if (!ownership)
        return false;
    /* The higher commit may be a late one of the owner before. */
    bool began_there = ownership->first_offset >= 0 && ownership->first_offset <= offset &&
                       ownership->highest_commit < partition->committed;
    return began_there || (ownership->rewound_to >= 0 && ownership->rewound_to <= offset);
}

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    const struct kf_partition *partition = observation->partition;
    /* An application may commit the offset first, and seek to it afterwards. */
    if (observation->kind == KF_OBSERVED_JUMP && observation->offset < observation->from &&
        observation->offset == partition->committed)
        kf_check_doubt(check, partition, WENT_BACK);
    if (observation->kind != KF_OBSERVED_COMMIT || !observation->member ||
        observation->offset < 0 || observation->offset >= partition->committed ||
        kf_partition_is_changelog(partition))
        return;
    /* Of two that were with the broker at once on different connections, either may have won. */
    if (partition->commit.connection != observation->event.connection &&
        observation->forwarded_ms < partition->commit.at_ms)
        return;
    struct kf_finding finding = kf_finding_of(observation, partition, partition->commit);
    finding.subject = partition;
    if (went_back_to(kf_partition_ownership(partition, observation->member), partition,
                     observation->offset))
        finding.doubt = WENT_BACK;
    kf_check_find(check, finding,
                  "a commit by %s moved %s/%d back from offset %" PRId64 " to %" PRId64,
                  observation->member->name, partition->topic, partition->index,
                  partition->committed, observation->offset);
}

const struct kf_check_kind kf_check_commits_advance = {"commits-advance", KF_IN_EXCLUSIVE_GROUPS,
                                                       .on_observation = on_observation};
