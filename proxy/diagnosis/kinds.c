#include "diagnosis/kinds.h"

#include <stdlib.h>

#include "base/text.h"

/* Records that are lost, then consumers that get nowhere, then costs. */
static const char *const GRAVEST_FIRST[] = {
    "reset-to-latest",
    "commits-early",
    "late-end-txn",
    "not-authorized",
    "missing-topic",
    "assignors-disagree",
    "duplicate-instance-id",
    "poison-record",
    "crash-loop",
    "poll-loop",
    "session-loop",
    "broker-outage",
    "throttled",
    "unfenced-transactions",
    "subscriptions-differ",
    "no-close",
    "unstable-instance-id",
    "no-commit-on-revoke",
    "slow-rejoin",
    "eager-pauses",
    "commit-per-record",
    "idle-members",
};

static size_t rank_of(const struct kf_diagnosis *diagnosis)
{
    size_t rank = 0;
    while (rank < KF_COUNT(GRAVEST_FIRST) && !kf_text_equal(GRAVEST_FIRST[rank], diagnosis->kind))
        rank++;
    return rank;
}

static int compare(const void *left, const void *right)
{
    const struct kf_diagnosis *a = *(struct kf_diagnosis *const *)left;
    const struct kf_diagnosis *b = *(struct kf_diagnosis *const *)right;
    if (rank_of(a) != rank_of(b))
        return rank_of(a) < rank_of(b) ? -1 : 1;
    return strcmp(a->group ? a->group : "", b->group ? b->group : "");
}

struct kf_diagnoses kf_diagnose(const struct kf_analysis *analysis)
{
    struct kf_diagnoses diagnoses = {analysis};
    kf_diagnose_refusals(&diagnoses);
    kf_diagnose_cluster(&diagnoses);
    for (size_t i = 0; i < analysis->model.groups.count; i++) {
        const struct kf_group *group = analysis->model.groups.items[i];
        if (!kf_diagnoses_cover(&diagnoses, group->id) || group->protocol == KF_PROTOCOL_OTHER)
            continue;
        kf_diagnose_losses(&diagnoses, group);
        kf_diagnose_commits(&diagnoses, group);
        kf_diagnose_assignment(&diagnoses, group);
    }
    for (size_t i = 0; i < diagnoses.all.count; i++) {
        kf_buffer_text(&diagnoses.all.items[i]->message);
        kf_buffer_text(&diagnoses.all.items[i]->cure);
    }
    if (diagnoses.all.count)
        qsort(diagnoses.all.items, diagnoses.all.count, sizeof(struct kf_diagnosis *), compare);
    return diagnoses;
}
