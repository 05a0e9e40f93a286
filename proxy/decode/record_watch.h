/* Tells those who follow records when output was written, and what share consumers acknowledged. */
#ifndef KF_DECODE_RECORD_WATCH_H
#define KF_DECODE_RECORD_WATCH_H

#include "decode/call.h"
#include "decode/topic_table.h"

struct kf_record_watcher {
    /* The broker has answered that it wrote a batch at this offset. */
    void (*on_produced)(void *context, const char *topic, int64_t partition, int64_t offset,
                        int64_t at_ms);
    void (*on_acknowledged)(void *context, const char *topic, struct kf_offset_range range);
    void *context;
};

/* For any call that has been answered. */
void kf_record_watcher_tell(const struct kf_record_watcher *watcher,
                            struct kf_topic_table *topic_table, const struct kf_call *call);

#endif
