/* Runs a command through the proxy, and leaves none of its processes behind. */
#ifndef KF_RUNNER_RUN_H
#define KF_RUNNER_RUN_H

#include "check/verdict.h"
#include "runner/options.h"

/* Prints the report or the error. With KF_EXIT_ERROR, `failure` has the cause too. */
enum kf_exit kf_run(struct kf_options *options, struct kf_error *failure);

#endif
