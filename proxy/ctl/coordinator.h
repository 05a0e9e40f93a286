/* Runs a script once for several proxies, here, with their events as its view of the groups. */
#ifndef KF_CTL_COORDINATOR_H
#define KF_CTL_COORDINATOR_H

#include "check/verdict.h"
#include "ctl/client.h"
#include "runner/options.h"

/* Returns when the script is over. `fields` are those of POST /v1/scripts. */
enum kf_exit kf_coordinate(const struct kf_ctl_client *client, struct kf_options *options,
                           const char *name, const json_t *fields);

/* The exit status for a script that has ended in this state. */
enum kf_exit kf_exit_of_script(const char *state);

#endif
