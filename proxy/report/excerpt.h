/* A part of a story that is still being told, in the form that every kind of report reads. */
#ifndef KF_REPORT_EXCERPT_H
#define KF_REPORT_EXCERPT_H

#include "check/story.h"

/*
 * Keeps the groups that the patterns hold, and what had not ended before `since_ms`. The excerpt
 * borrows from the model and the outcome, so the next event spoils it. It must not hear any.
 */
void kf_excerpt_take(struct kf_story *excerpt, const struct kf_model *model, const json_t *patterns,
                     const struct kf_outcome *outcome, int64_t since_ms);
void kf_excerpt_free(struct kf_story *excerpt);

#endif
