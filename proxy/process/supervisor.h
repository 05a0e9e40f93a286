/*
 * Two helper processes of a run.
 *
 * One shares kafault's process group. A signal does not say whether it went to the whole group, and
 * so to the command too; it did if this helper has it as well.
 *
 * The other is in a session of its own, and ends the command's processes if kafault is killed.
 */
#ifndef KF_PROCESS_SUPERVISOR_H
#define KF_PROCESS_SUPERVISOR_H

#include <sys/types.h>

#include "base/error.h"

/* For processes to end once they are told to. */
enum { KF_SHUTDOWN_GRACE_MS = 10000 };

/* Zeroed is none. */
struct kf_supervisor {
    struct kf_helper {
        pid_t pid;
        int socket;
    } in_group, cleaner;
};

/* Marks the environment, so call it before the command starts. Stop it even if this fails. */
KF_MUST_USE bool kf_supervisor_start(struct kf_supervisor *supervisor, struct kf_error *error);
/* For a signal that has just come. It may wait for a few milliseconds. */
bool kf_signal_went_to_group(const struct kf_supervisor *supervisor, int number);
void kf_supervisor_stop(struct kf_supervisor *supervisor);

#endif
