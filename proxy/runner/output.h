/* Files that kafault writes whole. */
#ifndef KF_RUNNER_OUTPUT_H
#define KF_RUNNER_OUTPUT_H

#include "check/analysis.h"
#include "explore/scorecard.h"
#include "runner/options.h"

/* To `path`, or to `stream` if that is NULL. */
KF_MUST_USE bool kf_write_report(const struct kf_analysis *analysis, enum kf_format format,
                                 const char *path, FILE *stream, struct kf_error *error);
/* To standard error if `path` is NULL. */
KF_MUST_USE bool kf_write_scorecard(const struct kf_scorecard *card, enum kf_format format,
                                    const char *path, struct kf_error *error);
KF_MUST_USE bool kf_write_comparison(const json_t *runs, enum kf_format format, const char *path,
                                     struct kf_error *error);
/* The one that --format names, or else that the name of the output suggests. */
enum kf_format kf_chosen_format(const struct kf_options *options);
/* A reader finds the old file or the whole new one, never a part. */
KF_MUST_USE bool kf_write_atomically(const char *path, struct kf_bytes bytes,
                                     struct kf_error *error);
/* Call it before a run. It also refuses to replace a file that is not a report. */
KF_MUST_USE bool kf_check_writable(const char *path, struct kf_error *error);
/* Removes an earlier run's report or ready file, and nothing else. Takes NULL. */
void kf_remove_output(const char *path);
/* For a command that ends before it has a report: each that was asked for says why. */
void kf_write_failure(const struct kf_options *options, const char *message);
/* False if either is NULL or does not exist. */
bool kf_same_file(const char *a, const char *b);

bool kf_wants_colour(FILE *file);

#endif
