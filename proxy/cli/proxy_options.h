/* Readers for the options of the control port, and of a proxy that is left running. */
#ifndef KF_CLI_PROXY_OPTIONS_H
#define KF_CLI_PROXY_OPTIONS_H

#include "cli/options.h"

bool kf_read_control(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_allow_host(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_control_ttl(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_control_url(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_only_group(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_abort(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_drain(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_history(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_record_limit(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_log_format(struct kf_options *options, const char *value, struct kf_error *error);

#endif
