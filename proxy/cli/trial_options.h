/* The options of the commands that run a command more than once, or after a recording. */
#ifndef KF_CLI_TRIAL_OPTIONS_H
#define KF_CLI_TRIAL_OPTIONS_H

#include "cli/options.h"

bool kf_read_repeat(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_runs(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_for(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_failures(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_jobs(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_shard(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_linger(struct kf_options *options, const char *value, struct kf_error *error);

#endif
