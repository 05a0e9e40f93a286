/* What happens to a request between its arrival and its place in the queue. */
#ifndef KF_RELAY_REQUEST_H
#define KF_RELAY_REQUEST_H

#include "relay/connection.h"

/* False if the frame is too short for a request. */
KF_MUST_USE bool kf_request_take(struct kf_connection *connection, struct kf_bytes frame);
/* The socket handler of that name, whose context is the connection. */
size_t kf_request_records_ahead(void *context, struct kf_bytes start);

#endif
