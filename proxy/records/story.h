/* Ties a range of records to who read them, who committed them, and what came between. */
#ifndef KF_RECORDS_STORY_H
#define KF_RECORDS_STORY_H

#include "records/tracker.h"

/* What happened while the range's records were on their way. Each is 0 or NULL without one. */
struct kf_record_causes {
    const struct kf_disturbance *disturbance;
    const struct kf_rebalance *rebalance;
    size_t rebalance_number;
    bool is_at_shutdown;
};

struct kf_record_causes kf_record_causes_of(const struct kf_tracker *tracker,
                                            const struct kf_model *model,
                                            const struct kf_record_range *range);
/* One sentence, with times counted from `start_ms`. The caller frees it. */
char *kf_record_story(const struct kf_tracker *tracker, const struct kf_model *model,
                      const struct kf_record_range *range, int64_t start_ms);

#endif
