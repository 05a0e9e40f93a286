/* The copies of the command that `run` starts, and starts again when a script asks. */
#ifndef KF_PROCESS_INSTANCES_H
#define KF_PROCESS_INSTANCES_H

#include <sys/types.h>

#include "event/bus.h"
#include "fault/processes.h"
#include "process/paths.h"

struct kf_instance {
    pid_t pid;                /* 0 once ended */
    bool was_signalled;       /* by a fault */
    int signal_to_descendant; /* that a fault sent to end one of its descendants, or 0 */
};

/* Set `bus`, and `open_stdout` with its context if need be; zero the rest. */
struct kf_instances {
    struct kf_processes processes; /* first, so that its functions can find the rest */
    const struct kf_event_bus *bus;
    int (*open_stdout)(void *context, struct kf_error *error); /* NULL leaves them kafault's own */
    void *context;
    const char *hosts; /* as struct kf_spawn has it */
    kf_names arguments;
    KF_VEC(struct kf_instance) all;
    size_t running;
    bool fault_ended_last; /* the latest to end */
};

/* `command` ends with a NULL. On failure, those that did start keep running. */
KF_MUST_USE bool kf_instances_start(struct kf_instances *instances, char *const *command,
                                    int64_t count, const char *bootstrap, const char *token,
                                    struct kf_error *error);
/* NULL for any other process. */
struct kf_instance *kf_instance_with_pid(const struct kf_instances *instances, pid_t pid);
/* Takes any child that was waited for. `stopping` tells that kafault is ending them all. */
void kf_instances_note_end(struct kf_instances *instances, pid_t pid, int status, bool stopping);
void kf_instances_free(struct kf_instances *instances);

#endif
