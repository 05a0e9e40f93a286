/* kafault ctl: sends one request to one proxy or several, and prints what they answer. */
#ifndef KF_CTL_COMMAND_H
#define KF_CTL_COMMAND_H

#include "check/verdict.h"
#include "runner/options.h"

enum kf_exit kf_command_ctl(struct kf_options *options);

#endif
