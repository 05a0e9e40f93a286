/* Looks host names up as applications do, with the system's resolver, each in a thread of its own.
 */
#ifndef KF_RELAY_RESOLVER_H
#define KF_RELAY_RESOLVER_H

#include <event2/event.h>
#include <sys/socket.h>

#include "base/map.h"

/* Set the first field, and zero the rest. */
struct kf_resolver {
    struct event_base *base;
    struct kf_map lookups; /* that are under way, by name; all who ask meanwhile share one */
};

/* The addresses are borrowed, and have no port. There are none if the name does not resolve. */
typedef void kf_resolved(void *context, const struct sockaddr_storage *addresses, size_t count);

/* For an IP address, or with no thread to be had, it calls `resolved` before it returns. */
void kf_resolve(struct kf_resolver *resolver, const char *host, kf_resolved *resolved,
                void *context);

void kf_resolve_cancel(struct kf_resolver *resolver, const char *host, const void *context);

/* Waits for no thread. */
void kf_resolver_free(struct kf_resolver *resolver);

#endif
