/* Has a helper process find the processes of clients, so that the loop never reads /proc. */
#ifndef KF_PROCESS_PEER_LOOKUP_H
#define KF_PROCESS_PEER_LOOKUP_H

#include <event2/event.h>
#include <sys/types.h>

#include "base/memory.h"
#include "process/peer_process.h"

/* `pid` is as kf_peer_pid returns it. */
typedef void kf_peer_found(void *context, int pid);

struct kf_peer_lookup {
    struct kf_peer_lookup *next;
    struct kf_peer_ends ends;
    kf_peer_found *found; /* NULL once it is cancelled */
    void *context;
};

/* Set the first field, and zero the rest. */
struct kf_peer_lookups {
    struct event_base *base;
    pid_t helper;
    struct event *answer;                /* NULL while there is no helper */
    struct kf_peer_lookup *first, *last; /* the helper is working on the first */
};

/* If no helper can be had, it calls `found` before it returns. */
void kf_peer_lookup_start(struct kf_peer_lookups *lookups, int fd, kf_peer_found *found,
                          void *context);

void kf_peer_lookup_cancel(struct kf_peer_lookups *lookups, const void *context);
void kf_peer_lookups_free(struct kf_peer_lookups *lookups);

#endif
