/* Record bytes that wait in the kernel, and never enter the proxy's memory. Linux only. */
#ifndef KF_RELAY_PIPES_H
#define KF_RELAY_PIPES_H

#include "relay/transport.h"

enum { KF_MOST_PIPES = 32 };

struct kf_pipe {
    int from, into;
};

/* Zeroed is empty. */
struct kf_pipes {
    struct kf_pipe idle[KF_MOST_PIPES];
    size_t idle_count, lent;
};

/* A stretch of a frame whose bytes are in a pipe, and not in its buffer. */
struct kf_hole {
    size_t at, size;
    struct kf_pipe pipe;
};

/* False if no pipe is to be had. */
KF_MUST_USE bool kf_hole_open(struct kf_pipes *pipes, struct kf_hole *hole, size_t at);
/* Each moves what it can without waiting, and gives how much. A failure is left for a plain call.
 */
size_t kf_hole_take(struct kf_hole *hole, int socket, size_t most);
size_t kf_hole_send(struct kf_hole *hole, int socket, bool more_follows);
/* Reads what is left into its place in the frame, and gives back the pipe. */
void kf_hole_fill(struct kf_pipes *pipes, struct kf_hole *hole, uint8_t *frame);
void kf_pipes_free(struct kf_pipes *pipes);

#endif
