/* Runs of one command, each in a process of its own, on one cluster. */
#ifndef KF_RUNNER_TRIALS_H
#define KF_RUNNER_TRIALS_H

#include <event2/event.h>

#include "check/verdict.h"
#include "process/local_cluster.h"
#include "runner/options.h"

struct kf_trial {
    pid_t pid;
    int failure_fd; /* a pipe, on which it says why it could not do its job */
};

/* Zeroed is closed. */
struct kf_trials {
    struct event_base *base;
    struct kf_local_cluster cluster;
    KF_VEC(struct kf_trial) running;
    bool interrupted;
};

/* Starts any local cluster, and adds its addresses to the options. Close them anyway. */
KF_MUST_USE bool kf_trials_open(struct kf_trials *trials, struct kf_options *options,
                                struct kf_error *error);
/* A `kafault run` with these options. With `log`, all its output goes there. -1 on failure. */
pid_t kf_trials_start(struct kf_trials *trials, struct kf_options options, const char *log,
                      struct kf_error *error);
/* Waits for one to end, and returns it. `failure` is empty unless it ended with an error. */
pid_t kf_trials_wait(struct kf_trials *trials, enum kf_exit *status, struct kf_error *failure);
void kf_trials_close(struct kf_trials *trials);

#endif
