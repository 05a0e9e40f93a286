/* How far the application has come through its input, and through any topics of its own after it.
 */
#ifndef KF_RECORDS_BACKLOG_H
#define KF_RECORDS_BACKLOG_H

#include "records/tracker.h"

/* The offset that every group that reads the partition has committed, or KF_UNKNOWN. */
int64_t kf_committed_by_all(const struct kf_tracker *tracker, const struct kf_model *model,
                            int32_t index);
/* A topic besides the input from which it has read records, as a retry or repartition topic; or
 * NULL. */
const char *kf_later_topic(const struct kf_tracker *tracker, const struct kf_model *model);
/* The records that wait in those. */
int64_t kf_later_lag(const struct kf_tracker *tracker, const struct kf_model *model);
/* Whether its groups have settled, so that whatever it will read again has an owner who reads. */
bool kf_readers_are_settled(const struct kf_tracker *tracker, const struct kf_model *model);
/* Whether it has come to the end of the input, and of every later topic. */
bool kf_has_caught_up(const struct kf_tracker *tracker, const struct kf_model *model);

#endif
