/* A part of a live analysis, in the form that every kind of report reads. */
#ifndef KF_REPORT_EXCERPT_H
#define KF_REPORT_EXCERPT_H

#include "check/analysis.h"

/*
 * Keeps the groups that the patterns hold, and what had not ended before `since_ms`. It is for a
 * forked copy of the process: it borrows from the model and the outcome, and is never freed.
 */
void kf_excerpt_take(struct kf_analysis *excerpt, const struct kf_model *model,
                     const json_t *patterns, const struct kf_outcome *outcome, int64_t since_ms);

#endif
