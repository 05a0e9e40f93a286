/* A part of an analysis that is still being told, in the form that every kind of report reads. */
#ifndef KF_REPORT_EXCERPT_H
#define KF_REPORT_EXCERPT_H

#include "check/analysis.h"

/*
 * Keeps the groups that the patterns hold, and what had not ended before `since_ms`. The excerpt
 * borrows from the model and the outcome, so the next event spoils it. It must not hear any.
 */
void kf_excerpt_take(struct kf_analysis *excerpt, const struct kf_model *model,
                     const json_t *patterns, const struct kf_outcome *outcome, int64_t since_ms);
void kf_excerpt_free(struct kf_analysis *excerpt);

#endif
