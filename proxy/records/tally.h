/* The final count: which records are lost, which only wait, and whether that can be believed. */
#ifndef KF_RECORDS_TALLY_H
#define KF_RECORDS_TALLY_H

#include "records/tracker.h"

/* Sets the counts, the ranges with their stories, and any problem. Repeatable. */
void kf_tracker_tally(struct kf_tracker *tracker, const struct kf_model *model, int64_t start_ms);
/* As they stand. Until the tally, a record that no sink has shown is pending. */
struct kf_record_counts kf_tracker_counts(const struct kf_tracker *tracker);

#endif
