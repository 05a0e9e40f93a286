/*
 * What to create, feed and read, as a JSON object whose keys are the options' names with
 * underscores. "topic", "sink" and "dead_letter" are lists of texts, and "feed_anyway" is a flag.
 * The rest are texts.
 */
#ifndef KF_WORKLOAD_SPEC_H
#define KF_WORKLOAD_SPEC_H

#include <jansson.h>

#include "base/error.h"

#define KF_RUN "{run}"

enum { KF_DEFAULT_PARTITIONS = 6, KF_DEFAULT_FEED_RATE = 100, KF_TOKEN_SIZE = 9 };

/* Makes what stands for {run}. */
void kf_draw_token(char token[KF_TOKEN_SIZE]);
/* A copy without the texts of commands, which may hold passwords. NULL gives NULL. */
json_t *kf_spec_to_record(const json_t *spec);

KF_MUST_USE bool kf_spec_check(const json_t *spec, struct kf_error *error);
/* A copy, with the token in place of {run}. "own_topic" lists the topics that had it in their
 * names. */
json_t *kf_spec_for_run(const json_t *spec, const char *token);
/* The topic that is fed or followed, or NULL. */
const char *kf_spec_input(const json_t *spec);
/* The sinks, and then the dead-letter ones. NULL past the last. */
const char *kf_spec_sink(const json_t *spec, size_t index);
/* What follows "topic:", "file:" or "command:" if the sink is of that kind; else NULL. */
const char *kf_sink_as(const char *sink, const char *kind);

#endif
