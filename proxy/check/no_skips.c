/* No reader passes over records: neither at a handover, nor while it keeps a partition. */
#include <inttypes.h>

#include "check/jump.h"
#include "check/kinds.h"
#include "model/partition.h"

/* Whether the partition was added while its group was reading the topic. */
static bool is_new(const struct kf_observation *observation)
{
    const struct kf_known_topic *topic = observation->partition->known;
    const struct kf_partition *first = kf_group_partition(observation->group, topic->name, 0);
    return topic->partitions_before > 0 &&
           observation->partition->index >= topic->partitions_before && first &&
           first->restarts.first.at_ms && observation->group->first_seen_ms < topic->resized_ms;
}

/* The offset from which no record would have been passed over, or KF_UNKNOWN. */
static int64_t expected_offset(const struct kf_observation *observation,
                               const struct kf_ownership *ownership)
{
    /* A late commit by the last owner may have moved the offset since the member asked. */
    int64_t committed = KF_MAX(ownership->known_commit, observation->partition->committed);
    /* A reader starts from its checkpoint, which its commits only follow. */
    if (observation->group->protocol == KF_PROTOCOL_ASSIGN)
        return observation->from < 0 || observation->partition->owner_count > 1
                   ? KF_UNKNOWN
                   : KF_MAX(committed, observation->from);
    if (committed < 0 && observation->from < 0 && ownership->was_told_offset && is_new(observation))
        return 0;
    bool goes_on = observation->kind == KF_OBSERVED_JUMP || !ownership->takes_over;
    /* The answer to its last fetch may have taken it as far as the end that it told. */
    int64_t end = observation->partition->end;
    if (goes_on && observation->kind != KF_OBSERVED_JUMP && ownership->known_commit >= 0 &&
        (end < 0 || observation->offset <= end))
        return KF_UNKNOWN;
    return goes_on || ownership->known_commit < 0 ? KF_MAX(committed, observation->from)
                                                  : committed;
}

/* Without end offsets, the answer to the last owner's final fetch is not known. */
static bool was_fetched(const struct kf_observation *observation, int64_t expected)
{
    int64_t unknown = observation->partition->end < 0 ? observation->from - expected : 0;
    return observation->offset - observation->from <= unknown;
}

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    if (!kf_is_jump(check, observation))
        return;
    const struct kf_partition *partition = observation->partition;
    const struct kf_ownership *ownership = kf_partition_ownership(partition, observation->member);
    int64_t expected = expected_offset(observation, ownership);
    if (expected < 0 || observation->offset <= expected)
        return;
    bool begins = observation->kind == KF_OBSERVED_FIRST_FETCH;
    bool was_reset = begins && ownership->known_commit < 0 && ownership->was_told_offset;
    struct kf_finding finding = kf_finding_of_jump(check, observation);
    if (was_reset)
        finding.doubt = NULL;
    else if (was_fetched(observation, expected) && !finding.follows_refusal)
        finding.doubt = "the last owner had fetched those, so the application may keep its offsets "
                        "outside Kafka and seek() to them";
    finding.skipped = observation->offset - expected;
    finding.skipped_from = expected;
    finding.was_reset = was_reset;
    const char *why = was_reset ? ", since nothing was committed and it reset to the end"
                      : finding.follows_refusal ? ", after its OffsetFetch had failed"
                                                : "";
    kf_check_find(check, finding,
                  "%s %s %s/%d %s offset %" PRId64 ", which skips %" PRId64
                  " after %soffset %" PRId64 "%s",
                  observation->member->name, begins ? "began" : "jumped in", partition->topic,
                  partition->index, begins ? "at" : "to", observation->offset, finding.skipped,
                  expected == partition->committed ? "the committed " : "", expected, why);
}

const struct kf_check_kind kf_check_no_skips = {"no-skips", KF_IN_EXCLUSIVE_GROUPS | KF_IN(ASSIGN),
                                                .on_observation = on_observation};
