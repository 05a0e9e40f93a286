/* Gathers what the workload tells of single records into ranges, which become events twice a
 * second. */
#ifndef KF_WORKLOAD_BATCH_H
#define KF_WORKLOAD_BATCH_H

#include "base/map.h"
#include "event/bus.h"

/* Zeroed is empty. */
struct kf_range_batch {
    KF_VEC(struct kf_offset_range) ranges;
    struct kf_map latest; /* the number of each sink's and partition's last range */
};

void kf_range_batch_add(struct kf_range_batch *batch, struct kf_offset_range range);
/* Does nothing if it is empty, and leaves it so. */
void kf_range_batch_emit(struct kf_range_batch *batch, const struct kf_event_bus *bus,
                         enum kf_event_type type, int64_t scope);
void kf_range_batch_free(struct kf_range_batch *batch);

#endif
