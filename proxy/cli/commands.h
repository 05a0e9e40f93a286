/* Each command returns the exit status. */
#ifndef KF_CLI_COMMANDS_H
#define KF_CLI_COMMANDS_H

#include "cli/options.h"

int kf_command_run(struct kf_options *options);
int kf_command_proxy(struct kf_options *options);
int kf_command_report(struct kf_options *options);
int kf_command_scenarios(struct kf_options *options);
int kf_command_demo(struct kf_options *options);

#endif
