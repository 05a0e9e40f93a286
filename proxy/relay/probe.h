/* Checks that the cluster answers before any client is let in, and learns its brokers. */
#ifndef KF_RELAY_PROBE_H
#define KF_RELAY_PROBE_H

#include "relay/proxy.h"

/* Runs the event loop for a few seconds at most. A loop break ends it as a failure. */
KF_MUST_USE bool kf_probe_cluster(struct kf_proxy *proxy, struct kf_error *error);

#endif
