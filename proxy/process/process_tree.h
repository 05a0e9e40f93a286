/* What /proc says about local processes, above all those that descend from kafault. */
#ifndef KF_PROCESS_PROCESS_TREE_H
#define KF_PROCESS_PROCESS_TREE_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/memory.h"

typedef KF_VEC(pid_t) kf_pids;

/* A zombie has ended. False where /proc cannot be read just now, as with no descriptor to spare. */
bool kf_process_has_ended(pid_t pid);
/* Which descendants get a signal. Zeroed is all. */
struct kf_process_filter {
    pid_t not_in_group; /* a process group that has had it already, or 0 */
    int ignoring;       /* only those that ignore this signal, unless it is 0 */
};

/* A helper of kafault's own, which with its descendants is no part of the command. */
void kf_process_set_helper(pid_t pid, bool is_helper);
/* Returns how many living descendants got it, and signal 0 only counts. -1 without /proc. */
int kf_signal_descendants(int number, struct kf_process_filter filter);
/* The processes that have `name` set to `value`, with their descendants. */
kf_pids kf_processes_marked(const char *name, const char *value);
/* The child of ours that a living process is or descends from; else 0, or -1 if it has ended. */
pid_t kf_child_above(pid_t pid);
/* From the environment that the process started with, for the caller to free; or NULL. */
char *kf_process_variable(pid_t pid, const char *name);

#endif
