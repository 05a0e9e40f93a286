/* All that a report is made from, fed by one stream of events: live, or from a recording. */
#ifndef KF_CHECK_ANALYSIS_H
#define KF_CHECK_ANALYSIS_H

#include "check/outcome.h"
#include "model/model.h"

#define KF_SEES_NO_PROCESSING \
    "kafault sees fetches and commits, not processing: a pause ends at the next fetch."

/* Zeroed is empty. It must not move once it has had an event. */
struct kf_analysis {
    struct kf_model model;
    struct kf_outcome outcome;
    struct kf_grace grace;
    kf_observer *observer; /* is told of observations as the checks are; may be NULL */
    void *observer_context;
};

/* A kf_event_handler whose context is the analysis. */
void kf_analysis_on_event(void *context, const struct kf_event *event);
/* For a recording that may stop before its end event. */
void kf_analysis_end(struct kf_analysis *analysis);
void kf_analysis_free(struct kf_analysis *analysis);

/* Whether it came of kafault's ending the command. */
static inline bool kf_rebalance_is_shutdown(const struct kf_analysis *analysis,
                                            const struct kf_rebalance *rebalance)
{
    return analysis->outcome.stop_ms && rebalance->start_ms >= analysis->outcome.stop_ms;
}

/* What a report ends with. */
static inline const char *kf_caveat(const struct kf_analysis *analysis)
{
    return kf_tracker_has_sinks(&analysis->outcome.checks.tracker)
               ? "A record counts as handled once every sink has shown its id. A pause ends at the "
                 "next fetch."
               : KF_SEES_NO_PROCESSING;
}

#endif
