/* Readers for the options about addresses and connections. */
#ifndef KF_CLI_NET_OPTIONS_H
#define KF_CLI_NET_OPTIONS_H

#include "cli/options.h"

bool kf_read_local_cluster(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_listen(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_dial(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_ports(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_session_timeout(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_allow_from(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_max_frame(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_max_held(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_max_connections(struct kf_options *options, const char *value, struct kf_error *error);
bool kf_read_handshake_timeout(struct kf_options *options, const char *value,
                               struct kf_error *error);
bool kf_read_capture_port(struct kf_options *options, const char *value, struct kf_error *error);

#endif
