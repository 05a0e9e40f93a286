/* --repeat: the same run again and again. */
#ifndef KF_RUNNER_REPEAT_H
#define KF_RUNNER_REPEAT_H

#include "check/verdict.h"
#include "runner/options.h"

/* Returns the status that comes first among the runs'. */
enum kf_exit kf_repeat(struct kf_options *options);

#endif
