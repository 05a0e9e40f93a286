/* A port that accepts clients, on every address of a host name. */
#ifndef KF_RELAY_LISTENER_H
#define KF_RELAY_LISTENER_H

#include <event2/event.h>

#include "relay/address.h"

struct kf_listener;
/* Takes `fd`, which is -1 when a client was turned away for want of file descriptors. */
typedef void kf_accept_handler(void *context, int fd, const struct sockaddr_storage *peer);

/* Port 0 takes any free one. NULL on failure, with `errno` set. Clients queue until it starts.
 */
struct kf_listener *kf_listener_open(struct event_base *base, const struct kf_address *address,
                                     struct kf_error *error);
void kf_listener_start(struct kf_listener *listener, kf_accept_handler *handler, void *context);
int kf_listener_port(const struct kf_listener *listener);
void kf_listener_close(struct kf_listener *listener);

#endif
