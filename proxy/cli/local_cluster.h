/* Throwaway brokers, run by the launcher for as long as we hold its standard input open. */
#ifndef KF_CLI_LOCAL_CLUSTER_H
#define KF_CLI_LOCAL_CLUSTER_H

#include <sys/types.h>

#include "cli/options.h"

/* Zeroed is none. */
struct kf_local_cluster {
    pid_t launcher;
    int lifeline;
};

/*
 * Runs the event loop until the cluster is ready, and adds its addresses to the options. A loop
 * break ends the wait. An empty error means that the launcher has named the cause itself.
 */
KF_MUST_USE bool kf_local_cluster_start(struct kf_local_cluster *cluster, struct event_base *base,
                                        struct kf_options *options, struct kf_error *error);
/* Returns once the brokers and their data are gone. */
void kf_local_cluster_stop(struct kf_local_cluster *cluster);

#endif
