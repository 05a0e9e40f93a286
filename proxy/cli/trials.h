/* Runs of one command, each in a process of its own, on one cluster. */
#ifndef KF_CLI_TRIALS_H
#define KF_CLI_TRIALS_H

#include <event2/event.h>

#include "check/verdict.h"
#include "cli/local_cluster.h"

/* Zeroed is closed. */
struct kf_trials {
    struct event_base *base;
    struct kf_local_cluster cluster;
    KF_VEC(pid_t) running;
    bool interrupted;
};

/* Starts any local cluster, and leaves the options naming it as a real one. Close them anyway. */
KF_MUST_USE bool kf_trials_open(struct kf_trials *trials, struct kf_options *options,
                                struct kf_error *error);
/* A `kafault run` with these options. With `log`, all its output goes there. -1 on failure. */
pid_t kf_trials_start(struct kf_trials *trials, struct kf_options options, const char *log,
                      struct kf_error *error);
/* Waits for one to end, and returns it. */
pid_t kf_trials_wait(struct kf_trials *trials, enum kf_exit *status);
void kf_trials_close(struct kf_trials *trials);

#endif
