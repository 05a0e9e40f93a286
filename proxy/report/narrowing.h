/* Takes out of an excerpt the members, faults, errors and counts of other groups and times. */
#ifndef KF_REPORT_NARROWING_H
#define KF_REPORT_NARROWING_H

#include "check/analysis.h"

/* The model's running totals, for the caller to release. */
json_t *kf_counts_so_far(const struct kf_model *model);
/* By the excerpt's view. `earlier` has the totals at its start, or is NULL. */
void kf_narrow(struct kf_analysis *excerpt, const json_t *earlier);
/* Call it before kf_excerpt_free. */
void kf_narrowing_free(struct kf_analysis *excerpt);

#endif
