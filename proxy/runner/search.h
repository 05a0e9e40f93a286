/* The loop of `explore`: runs a command under one schedule of faults after another. */
#ifndef KF_RUNNER_SEARCH_H
#define KF_RUNNER_SEARCH_H

#include "check/verdict.h"
#include "runner/options.h"

enum kf_exit kf_search(struct kf_options *options);

#endif
