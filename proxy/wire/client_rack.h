/* The rack that a client says it is in: in Fetch, in its subscriptions and in its heartbeats. */
#ifndef KF_WIRE_CLIENT_RACK_H
#define KF_WIRE_CLIENT_RACK_H

#include "wire/message.h"

#define KF_CLIENT_RACK_APIS \
    "Fetch,JoinGroup,ConsumerGroupHeartbeat,ShareGroupHeartbeat,StreamsGroupHeartbeat"

/* Whether some version of the API has a place for it. */
bool kf_api_has_client_rack(const struct kf_api *api);
bool kf_request_has_client_rack(const struct kf_message *request);
/* NULL is no rack. */
void kf_set_client_rack(struct kf_message *request, const char *rack);

#endif
