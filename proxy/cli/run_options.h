/* Readers for the options about faults, scripts and the command. */
#ifndef KF_CLI_RUN_OPTIONS_H
#define KF_CLI_RUN_OPTIONS_H

#include "cli/options.h"

bool kf_read_fault(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_script(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_argument(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_seed(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_instances(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_format(struct kf_options *options, const char *value, struct kf_error *error);

#endif
