/* --command-config: a Java client's properties, as Kafka's own tools take them. */
#ifndef KF_CLI_COMMAND_CONFIG_H
#define KF_CLI_COMMAND_CONFIG_H

#include "runner/options.h"

/* Fills in the cluster, TLS and the login, where no other option has. */
KF_MUST_USE bool kf_apply_command_config(struct kf_options *options, struct kf_error *error);

#endif
