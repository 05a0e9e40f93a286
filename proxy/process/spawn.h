/* Starting child processes. */
#ifndef KF_PROCESS_SPAWN_H
#define KF_PROCESS_SPAWN_H

#include <sys/types.h>

#include "base/error.h"

struct kf_spawn {
    char *const *arguments;
    int input, output; /* descriptors for its standard ones; 0 keeps ours */
    bool detached;     /* out of reach of the terminal's signals; it gets SIGTERM if kafault dies */
    const char *hosts; /* a file that it sees as /etc/hosts, or NULL */
};

/* Raises our limit on open files, and makes orphaned descendants our children. */
void kf_process_prepare(void);
/* For a child: it gets SIGTERM should its parent die, where the system can do that. */
void kf_process_end_with_parent(void);
/* The child inherits none of kafault's passwords. -1 on failure. */
pid_t kf_spawn(const struct kf_spawn *spawn, struct kf_error *error);

/* As fork, for a helper of kafault's own. The copy has every signal blocked. */
pid_t kf_fork_helper(struct kf_error *error);

#endif
