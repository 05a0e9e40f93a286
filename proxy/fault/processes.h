/* The processes that `run` started, which are the only ones that a fault or a script may touch. */
#ifndef KF_FAULT_PROCESSES_H
#define KF_FAULT_PROCESSES_H

#include <stdint.h>

#include "base/error.h"

#define KF_NO_PROCESSES "only \"kafault run\" has processes, once it has started its command"

enum { KF_PROCESS_FOREIGN = -1, KF_PROCESS_ENDED = -2 };

struct kf_processes {
    /* The instance of the command that a process is or descends from, or one of the above. */
    int64_t (*instance_of)(const struct kf_processes *self, int64_t pid);
    /* Does nothing to a process that belongs to no instance. */
    void (*signal)(struct kf_processes *self, int64_t pid, int number);
    int64_t (*count)(const struct kf_processes *self);
    bool (*is_running)(const struct kf_processes *self, int64_t instance);
    /* Starts one that has ended, or adds the next. It is told that its number is `known_as`. */
    bool (*start)(struct kf_processes *self, int64_t instance, int64_t known_as,
                  struct kf_error *error);
};

#endif
