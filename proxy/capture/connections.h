/* Sorts segments into their TCP connections, and gives each its turn. Its memory is bounded. */
#ifndef KF_CAPTURE_CONNECTIONS_H
#define KF_CAPTURE_CONNECTIONS_H

#include "capture/tap.h"

enum { KF_RECENT_FIRST_SEGMENTS = 16 };

/* Set `taps`, and zero the rest. */
struct kf_tcp_connections {
    struct kf_taps *taps;
    struct kf_map by_ends;
    struct kf_tcp_connection *oldest, *newest; /* by their last packets */
    KF_VEC(struct kf_waiting_turn) turns;
    size_t turns_taken;
    size_t waiting; /* the bytes of the other turns */
    uint64_t first_segments[KF_RECENT_FIRST_SEGMENTS];
    size_t added;
};

void kf_tcp_connections_add(struct kf_tcp_connections *connections,
                            const struct kf_segment *segment, const struct kf_packet *packet);
/* Gives out all that is still waiting. */
void kf_tcp_connections_flush(struct kf_tcp_connections *connections);
/* Ends and frees them all. Flush them first. */
void kf_tcp_connections_close(struct kf_tcp_connections *connections);

#endif
