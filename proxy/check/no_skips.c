/* A new owner's first fetch is not past the committed offset. */
#include <inttypes.h>

#include "check/checks.h"

static void weigh(struct kf_check *check, const struct kf_deed *deed)
{
    if (deed->kind != KF_DEED_FIRST_FETCH)
        return;
    const struct kf_partition *partition = deed->partition;
    const struct kf_stake *stake = kf_partition_stake(partition, deed->member);
    /* A late commit by the last owner may have moved the offset since the member asked. */
    int64_t committed = KF_MAX(stake->told_offset, partition->committed);
    if (!stake->takes_over || stake->told_offset < 0 || deed->offset <= committed)
        return;
    kf_check_find(check, kf_finding_of(deed),
                  "%s began %s/%d at offset %" PRId64 ", which skips %" PRId64
                  " after the committed offset %" PRId64,
                  deed->member->name, partition->topic, partition->index, deed->offset,
                  deed->offset - committed, committed);
}

const struct kf_check_kind kf_check_no_skips = {"no-skips", KF_STRICT, KF_IN_EXCLUSIVE_GROUPS, true,
                                                .weigh = weigh};
