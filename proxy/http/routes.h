/* Which handler gets a request. */
#ifndef KF_HTTP_ROUTES_H
#define KF_HTTP_ROUTES_H

#include "http/exchange.h"

/* A kf_request_handler whose context is the control port. */
void kf_route_request(void *context, struct kf_exchange *exchange);

#endif
