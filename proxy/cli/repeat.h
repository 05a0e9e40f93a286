/* --repeat: the same run again and again. */
#ifndef KF_CLI_REPEAT_H
#define KF_CLI_REPEAT_H

#include "check/verdict.h"
#include "cli/options.h"

/* Returns the status that comes first among the runs'. */
enum kf_exit kf_repeat(struct kf_options *options);

#endif
