/* The runs of `explore`: each has a folder, a script for its schedule, and a process. */
#ifndef KF_RUNNER_ATTEMPTS_H
#define KF_RUNNER_ATTEMPTS_H

#include "explore/schedule.h"
#include "runner/trials.h"

struct kf_attempt {
    struct kf_schedule schedule;
    int64_t number;
    void *suspect; /* NULL for a new schedule */
    bool has_short_sessions;
    int64_t linger_ms; /* on top of the setting's */
    pid_t pid;
    char *folder;
};

/* Set the options, and zero the rest. */
struct kf_attempts {
    struct kf_options *options;
    struct kf_trials trials;
    struct kf_setting_for_runs setting;
    int64_t short_session_ms; /* or 0 */
    KF_VEC(struct kf_attempt) running;
    struct kf_error error;
};

/* Whether a run of that schedule can go beside those that are running. */
bool kf_attempts_have_room(const struct kf_attempts *attempts, const struct kf_schedule *schedule);
KF_MUST_USE bool kf_attempts_begin(struct kf_attempts *attempts, struct kf_attempt attempt);
/* Reads the next to end into `profile`. On failure, its folder is kept or gone. */
KF_MUST_USE bool kf_attempts_await(struct kf_attempts *attempts, struct kf_attempt *attempt,
                                   struct kf_profile *profile);
void kf_attempts_close(struct kf_attempts *attempts);

#endif
