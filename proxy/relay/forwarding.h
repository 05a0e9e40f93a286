/*
 * Moves a connection's bytes, from its opening to its close. Reading from one side stops while too
 * much waits for the other. A closed connection is freed on a later turn of the loop.
 */
#ifndef KF_RELAY_FORWARDING_H
#define KF_RELAY_FORWARDING_H

#include "relay/connection.h"

/* Takes `fd`. */
void kf_connection_open(struct kf_proxy *proxy, const struct kf_route *route, int fd,
                        const struct kf_address *from);
/* Applies what has changed among the faults. */
void kf_connection_review(struct kf_connection *connection);
/* Not from inside one of its own callbacks. */
void kf_connection_free(struct kf_connection *connection);

#endif
