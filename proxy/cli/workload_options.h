/* The options for topics, input and sinks. Each goes into the spec, which is checked as a whole. */
#ifndef KF_CLI_WORKLOAD_OPTIONS_H
#define KF_CLI_WORKLOAD_OPTIONS_H

#include "runner/options.h"

/* clang-format off */
#define KF_WORKLOAD_OPTIONS(X) \
    X(topic) X(feed) X(feed_rate) X(feed_backlog) X(feed_value) X(feed_key) X(feed_anyway) X(source) X(source_id) \
    X(sink) X(dead_letter) X(sink_match) X(guarantee)
/* clang-format on */

#define KF_DECLARE_READER(key) \
    bool kf_read_##key(struct kf_options *options, const char *value, struct kf_error *error);
KF_WORKLOAD_OPTIONS(KF_DECLARE_READER)

#endif
