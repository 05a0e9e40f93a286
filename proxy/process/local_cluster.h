/* Throwaway brokers, run by the launcher for as long as we hold its standard input open. */
#ifndef KF_PROCESS_LOCAL_CLUSTER_H
#define KF_PROCESS_LOCAL_CLUSTER_H

#include <event2/event.h>
#include <sys/types.h>

#include "base/error.h"

/* Zeroed is none. */
struct kf_local_cluster {
    pid_t launcher;
    int input_fd;       /* the write end of its standard input */
    char *control_path; /* for broker_control.h */
};

/* Runs the event loop until it is ready, or a loop break. Returns its addresses, or NULL. */
char *kf_local_cluster_start(struct kf_local_cluster *cluster, struct event_base *base,
                             int64_t brokers, struct kf_error *error);
/* Returns once the brokers and their data are gone. */
void kf_local_cluster_stop(struct kf_local_cluster *cluster);

#endif
