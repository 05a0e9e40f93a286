/* What /proc says about local processes, above all those that descend from kafault. */
#ifndef KF_PROCESS_PROCESS_TREE_H
#define KF_PROCESS_PROCESS_TREE_H

#include <stdbool.h>
#include <sys/types.h>

/* A zombie has ended. False where /proc cannot be read just now, as with no descriptor to spare. */
bool kf_process_has_ended(pid_t pid);
/*
 * Signals every living descendant, except `spared` and its own, and returns how many there are.
 * Signal 0 only counts. Without /proc, it returns -1 and signals none.
 */
int kf_signal_descendants(int number, pid_t spared);
/* The child of ours that a living process is or descends from; else 0, or -1 if it has ended. */
pid_t kf_child_above(pid_t pid);
/* From the environment that the process started with, for the caller to free; or NULL. */
char *kf_process_variable(pid_t pid, const char *name);

#endif
