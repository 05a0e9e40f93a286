/* Starting child processes, and finding all that they started in turn. */
#ifndef KF_CLI_PROCESS_H
#define KF_CLI_PROCESS_H

#include <sys/types.h>

#include "base/error.h"

struct kf_spawn {
    char *const *arguments;
    int input, output; /* descriptors for its standard ones; 0 keeps ours */
    bool detached;     /* out of reach of the terminal's signals */
};

/* Raises our limit on open files, and makes orphaned descendants our children. */
void kf_process_prepare(void);
/* The child gets SIGTERM should kafault die. -1 on failure. */
pid_t kf_spawn(const struct kf_spawn *spawn, struct kf_error *error);
/*
 * Signals every living descendant, except `spared` and its own, and returns how many there are.
 * Signal 0 only counts. Where the system cannot list them, it returns -1 and signals none.
 */
int kf_signal_descendants(int number, pid_t spared);
/* The child of ours that a living process is or descends from; else 0, or -1 if it has ended. */
pid_t kf_child_above(pid_t pid);
/* From the environment that the process started with, for the caller to free; or NULL. */
char *kf_process_variable(pid_t pid, const char *name);

#endif
