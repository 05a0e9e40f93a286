/* What an outage does to a connection: it resets the client, or lets one direction pass nothing. */
#ifndef KF_RELAY_OUTAGE_H
#define KF_RELAY_OUTAGE_H

#include "relay/connection.h"

/* `call` is a request that has just come, or NULL. Returns false if the client has been reset. */
bool kf_connection_survives_outages(struct kf_connection *connection, struct kf_call *call);

#endif
