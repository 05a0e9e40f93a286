/* All that a report is made from, fed by one stream of events: live, or from a recording. */
#ifndef KF_REPORT_STORY_H
#define KF_REPORT_STORY_H

#include "check/outcome.h"
#include "group/model.h"

/* Zeroed is empty. */
struct kf_story {
    struct kf_model model;
    struct kf_outcome outcome;
};

/* A kf_listener whose context is the story. */
void kf_story_hear(void *context, const struct kf_event *event);
void kf_story_free(struct kf_story *story);

/* Whether the rebalance is more than a JoinGroup that may yet come to nothing. */
static inline bool kf_rebalance_is_told(const struct kf_rebalance *rebalance)
{
    return rebalance->confirmed;
}

static inline bool kf_handover_moves(const struct kf_handover *handover)
{
    return handover->from && handover->from != handover->to;
}

/* A copy of the rebalance's handovers, by topic and partition, for the caller to free. */
const struct kf_handover **kf_sorted_handovers(const struct kf_rebalance *rebalance);

#endif
