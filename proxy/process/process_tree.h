/* The processes that descend from kafault. */
#ifndef KF_PROCESS_PROCESS_TREE_H
#define KF_PROCESS_PROCESS_TREE_H

#include <sys/types.h>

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
