#include "check/jump.h"

#include "model/partition.h"

/* A member that was reading before the proxy came only seems to begin. */
static bool was_reading_unseen(const struct kf_observation *observation)
{
    const struct kf_ownership *ownership =
        kf_partition_ownership(observation->partition, observation->member);
    return observation->kind == KF_OBSERVED_FIRST_FETCH && observation->group->formed_earlier &&
           !ownership->was_told_offset && !ownership->was_refused_offset &&
           (observation->from < 0 || !ownership->takes_over);
}

bool kf_is_jump(struct kf_check *check, const struct kf_observation *observation)
{
    return (observation->kind == KF_OBSERVED_FIRST_FETCH ||
            observation->kind == KF_OBSERVED_JUMP) &&
           observation->offset >= 0 && !kf_partition_is_changelog(observation->partition) &&
           !was_reading_unseen(observation) &&
           kf_check_can_read_fetches(check, observation->member);
}

static bool follows_refusal(const struct kf_observation *observation)
{
    const struct kf_ownership *ownership =
        kf_partition_ownership(observation->partition, observation->member);
    return observation->kind == KF_OBSERVED_FIRST_FETCH && ownership->was_refused_offset &&
           !ownership->was_told_offset;
}

static bool has_jumped_unprovoked(const struct kf_check *check, const struct kf_group *group)
{
    for (size_t i = 0; i < check->findings.count; i++)
        if (check->findings.items[i].subject == group)
            return true;
    return false;
}

struct kf_finding kf_finding_of_jump(struct kf_check *check,
                                     const struct kf_observation *observation)
{
    struct kf_finding finding =
        kf_finding_of(observation, observation->partition, observation->partition->commit);
    int64_t fault_ms = kf_member_faulted_ms(observation->member);
    /* A handover may come a whole session after the fault that caused it. */
    bool is_provoked = fault_ms && (observation->kind == KF_OBSERVED_FIRST_FETCH ||
                                    observation->event.at_ms - fault_ms <= check->settle_ms);
    finding.subject = is_provoked ? NULL : observation->group;
    finding.follows_refusal = follows_refusal(observation);
    if (!finding.follows_refusal &&
        (!is_provoked || has_jumped_unprovoked(check, observation->group)))
        finding.doubt = "seek() may explain it";
    return finding;
}
