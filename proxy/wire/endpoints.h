/* The broker addresses inside responses. */
#ifndef KF_WIRE_ENDPOINTS_H
#define KF_WIRE_ENDPOINTS_H

#include "wire/message.h"

struct kf_endpoint {
    int32_t node;
    struct kf_value *host, *port;
    struct kf_value *rack; /* NULL where the response has none */
};

/* Returning false ends the visit. */
typedef bool kf_endpoint_visitor(const struct kf_endpoint *endpoint, void *context);

/* Whether a response could name a broker. True for a version newer than the table. */
bool kf_may_have_endpoints(const struct kf_api *api, int version);
bool kf_has_endpoints(const struct kf_message *response);
/* Skips controllers, and the placeholders in failed entries. False if a visitor ended it. */
bool kf_endpoints_visit(const struct kf_message *response, kf_endpoint_visitor *visit,
                        void *context);

#endif
