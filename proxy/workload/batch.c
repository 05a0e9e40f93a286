#include "workload/batch.h"

#include <stdlib.h>

/* So that no line of a recording grows with the rate. */
enum { MOST_IN_AN_EVENT = 2000 };

void kf_range_batch_add(struct kf_range_batch *batch, struct kf_offset_range range)
{
    int64_t key = (int64_t)((uint64_t)range.sink << 32 ^ (uint64_t)range.partition);
    size_t *number = kf_map_get_or_add(&batch->latest, kf_number_key(&key), sizeof *number);
    struct kf_offset_range *last = *number ? &batch->ranges.items[*number - 1] : NULL;
    if (last && last->offset + last->count == range.offset && last->at_ms == range.at_ms) {
        last->count += range.count;
    } else {
        KF_PUSH(&batch->ranges, range);
        *number = batch->ranges.count;
    }
}

void kf_range_batch_emit(struct kf_range_batch *batch, const struct kf_event_bus *bus,
                         enum kf_event_type type, int64_t scope)
{
    for (size_t first = 0; first < batch->ranges.count; first += MOST_IN_AN_EVENT)
        kf_bus_emit(bus,
                    &(struct kf_event){
                        type, .workload = {scope, .ranges = {batch->ranges.items + first,
                                                             KF_MIN(batch->ranges.count - first,
                                                                    MOST_IN_AN_EVENT)}}});
    kf_range_batch_free(batch);
}

void kf_range_batch_free(struct kf_range_batch *batch)
{
    free(batch->ranges.items);
    kf_map_free(&batch->latest, free);
    *batch = (struct kf_range_batch){0};
}
