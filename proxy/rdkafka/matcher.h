/* Finds records' ids in what the sinks show, and tells kafault their offsets. */
#ifndef KF_RDKAFKA_MATCHER_H
#define KF_RDKAFKA_MATCHER_H

#include <regex.h>

#include "rdkafka/cluster.h"
#include "rdkafka/ids.h"
#include "records/tracker.h"
#include "workload/message.h"

struct kf_matcher {
    const json_t *spec;
    const struct kf_ids *ids;
    bool has_pattern, waits_for_source;
    regex_t pattern;
    bool has_sample[KF_MOST_SINKS];
    /* Output may show before its input is known. These wait, each followed by its text. */
    struct kf_buffer waiting;
    kf_record_numbers found;
};

void kf_matcher_open(struct kf_matcher *matcher, const json_t *spec, const struct kf_ids *ids);
/* `absent_ms` is a monotonic time at which the line was not there yet, or 0. It changes the line.
 */
void kf_matcher_take_line(struct kf_matcher *matcher, int32_t sink, char *line, size_t size,
                          int64_t absent_ms);
void kf_matcher_take_record(struct kf_matcher *matcher, int32_t sink,
                            const rd_kafka_message_t *record);
/* Matches again what has waited since before that monotonic time. */
void kf_matcher_catch_up(struct kf_matcher *matcher, int64_t before_ms);

#endif
