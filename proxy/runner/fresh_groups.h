/* Deletes the groups and topics that --fresh-groups made on the cluster. */
#ifndef KF_RUNNER_FRESH_GROUPS_H
#define KF_RUNNER_FRESH_GROUPS_H

#include "relay/proxy.h"

/* Call it once no client is connected. A note names any group that stays. */
void kf_fresh_groups_delete(struct kf_proxy *proxy);

#endif
