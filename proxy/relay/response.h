/* What happens to a response between its arrival and its turn to be delivered. */
#ifndef KF_RELAY_RESPONSE_H
#define KF_RELAY_RESPONSE_H

#include "relay/connection.h"

/* After a failure the connection must be closed. */
KF_MUST_USE bool kf_response_take(struct kf_connection *connection, struct kf_bytes frame,
                                  struct kf_error *error);
/* The socket handler of that name, whose context is the connection. */
size_t kf_response_records_ahead(void *context, struct kf_bytes start);

#endif
