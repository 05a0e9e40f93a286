/* Each command returns the exit status. */
#ifndef KF_CLI_COMMANDS_H
#define KF_CLI_COMMANDS_H

#include "check/verdict.h"
#include "cli/options.h"

enum kf_exit kf_command_run(struct kf_options *options);
enum kf_exit kf_command_proxy(struct kf_options *options);
enum kf_exit kf_command_report(struct kf_options *options);
enum kf_exit kf_command_check(struct kf_options *options);
enum kf_exit kf_command_import(struct kf_options *options);
enum kf_exit kf_command_replay(struct kf_options *options);
enum kf_exit kf_command_explore(struct kf_options *options);
enum kf_exit kf_command_scenarios(struct kf_options *options);
enum kf_exit kf_command_demo(struct kf_options *options);

#endif
