/* All that a report is made from, fed by one stream of events: live, or from a recording. */
#ifndef KF_CHECK_STORY_H
#define KF_CHECK_STORY_H

#include "check/outcome.h"
#include "group/model.h"

#define KF_SEES_NO_PROCESSING \
    "kafault sees fetches and commits, not processing: a pause ends at the next fetch."

/* Zeroed is empty. It must not move once it has heard an event. */
struct kf_story {
    struct kf_model model;
    struct kf_outcome outcome;
    kf_witness *onlooker; /* is told of deeds as the checks are; may be NULL */
    void *onlooker_context;
};

/* A kf_listener whose context is the story. */
void kf_story_hear(void *context, const struct kf_event *event);
/* For a recording that may stop before its end event. */
void kf_story_end(struct kf_story *story);
void kf_story_free(struct kf_story *story);

/* Whether the rebalance is more than a JoinGroup that may yet come to nothing. */
static inline bool kf_rebalance_is_told(const struct kf_rebalance *rebalance)
{
    return rebalance->confirmed;
}

/* Whether it came of kafault's ending the command. */
static inline bool kf_rebalance_is_shutdown(const struct kf_story *story,
                                            const struct kf_rebalance *rebalance)
{
    return story->outcome.stop_ms && rebalance->start_ms >= story->outcome.stop_ms;
}

#endif
