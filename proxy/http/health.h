/* What probes ask: whether the proxy serves, and whether the cluster behind it answers. */
#ifndef KF_HTTP_HEALTH_H
#define KF_HTTP_HEALTH_H

#include "http/state.h"

kf_handler kf_get_health, kf_get_readiness;

#endif
