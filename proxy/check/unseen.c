#include "check/unseen.h"

#include "model/unseen.h"

enum { NONE = -1 };

/* The worst kind of gap that each check can bear. Any other bears only that of partitions. */
static const struct {
    const char *check;
    int kind;
} BEARABLE[] = {
    {"single-owner", KF_UNSEEN_TOPIC_NAMES},
    {"converges", KF_UNSEEN_TOPIC_NAMES},
    {"all-assigned", KF_UNSEEN_FETCHES},
    {"rejoins", KF_UNSEEN_TOPIC_NAMES},
    {"commits-owned", KF_UNSEEN_FETCHES},
    {"keeps-membership", KF_UNSEEN_TOPIC_NAMES},
    {"no-storm", KF_UNSEEN_TOPIC_NAMES},
    {"gets-in", KF_UNSEEN_TOPIC_NAMES},
    {"transactions-end", KF_UNSEEN_TOPIC_NAMES},
    {"max-rebalances", KF_UNSEEN_TOPIC_NAMES},
    {"keeps-heartbeating", KF_UNSEEN_FETCHES},
    {"keeps-fetching", KF_UNSEEN_FETCH_RESPONSES},
    {"stops-fetching", KF_UNSEEN_FETCH_RESPONSES},
    {"commits-advance", KF_UNSEEN_FETCH_RESPONSES},
    {"max-pause", NONE},
};

const char *kf_gap_that_stops(const char *check, const struct kf_model *model,
                              const struct kf_group *group)
{
    static const char *const words[] = {[KF_UNSEEN_PARTITIONS] = "the fetches of some partitions",
                                        [KF_UNSEEN_FETCH_RESPONSES] = "responses to fetches",
                                        [KF_UNSEEN_FETCHES] = "fetches",
                                        [KF_UNSEEN_TOPIC_NAMES] = "the names of the topics",
                                        [KF_UNSEEN_CALLS] = "calls"};
    if (!model->gaps.count)
        return NULL;
    int bearable = KF_UNSEEN_PARTITIONS;
    for (size_t i = 0; i < KF_COUNT(BEARABLE); i++)
        if (strcmp(BEARABLE[i].check, check) == 0)
            bearable = BEARABLE[i].kind;
    struct kf_gaps gaps = kf_group_gaps(model, group);
    for (int kind = KF_UNSEEN_CALLS; kind > bearable; kind--)
        if (gaps.until_ms[kind])
            return words[kind];
    return NULL;
}
