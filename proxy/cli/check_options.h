/* Readers for the options that choose checks and budgets. */
#ifndef KF_CLI_CHECK_OPTIONS_H
#define KF_CLI_CHECK_OPTIONS_H

#include "cli/options.h"

bool kf_read_check(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_no_check(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_max_rebalances(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_max_pause(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_settle(struct kf_options *options, const char *value, struct kf_error *error);

bool kf_read_ignore_group(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_ignore_topic(struct kf_options *options, const char *value, struct kf_error *error);

#endif
