/* No member's accepted commit moves an offset back. An admin tool's reset is no member's. */
#include <inttypes.h>

#include "check/checks.h"

static void weigh(struct kf_check *check, const struct kf_deed *deed)
{
    const struct kf_partition *partition = deed->partition;
    if (deed->kind != KF_DEED_COMMIT || !deed->member || deed->offset < 0 ||
        deed->offset >= partition->committed)
        return;
    /* Of two that were with the broker at once on different connections, either may have won. */
    if (deed->earlier.connection != deed->group->model->now.connection &&
        deed->forwarded_ms < deed->earlier.at_ms)
        return;
    kf_check_find(check, kf_finding_of(deed),
                  "a commit by %s moved %s/%d back from offset %" PRId64 " to %" PRId64,
                  deed->member->name, partition->topic, partition->index, partition->committed,
                  deed->offset);
}

const struct kf_check_kind kf_check_commits_advance = {"commits-advance", KF_STRICT,
                                                       KF_IN_EXCLUSIVE_GROUPS, .weigh = weigh};
