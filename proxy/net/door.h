/* A port that accepts clients, on every address of a host name. */
#ifndef KF_NET_DOOR_H
#define KF_NET_DOOR_H

#include <event2/event.h>

#include "net/address.h"

struct kf_door;
/* Takes `fd`, which is -1 when a client was turned away for want of file descriptors. */
typedef void kf_door_visitor(void *context, int fd, const struct sockaddr_storage *peer);

/* Port 0 takes any free one. NULL on failure, with `errno` set. Clients queue until it is manned.
 */
struct kf_door *kf_door_open(struct event_base *base, const struct kf_address *address,
                             struct kf_error *error);
void kf_door_man(struct kf_door *door, kf_door_visitor *visitor, void *context);
int kf_door_port(const struct kf_door *door);
void kf_door_close(struct kf_door *door);

#endif
