/* Readers for the options that choose a part of a recording. */
#ifndef KF_CLI_SELECTION_OPTIONS_H
#define KF_CLI_SELECTION_OPTIONS_H

#include "cli/options.h"

bool kf_read_from(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_to(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_group(struct kf_options *options, const char *value, struct kf_error *error);

#endif
