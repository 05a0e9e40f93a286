/* Which handler gets a request. */
#ifndef KF_CONTROL_ROUTES_H
#define KF_CONTROL_ROUTES_H

#include "control/exchange.h"

/* A kf_request_handler whose context is the control port. */
void kf_route_request(void *context, struct kf_exchange *exchange);

#endif
