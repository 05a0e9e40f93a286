/*
 * A connected socket that reads whole frames.
 *
 * Bufferevents read 4 KiB a call, which costs three times the CPU on large fetches. This reads as
 * much as there is into a pooled buffer, hands frames out in place and writes at once, so that a
 * relayed frame is never copied. An idle socket owns no buffer.
 */
#ifndef KF_RELAY_SOCKET_H
#define KF_RELAY_SOCKET_H

#include <event2/event.h>

#include "relay/pipes.h"

enum { KF_POOLED_BUFFERS = 8 };

/* What all sockets share. Set the first three fields, and zero the rest. */
struct kf_sockets {
    struct event_base *base;
    size_t largest_frame;
    int64_t handshake_ms;
    /* Buffers that have been touched already, so that reading into them faults no page. */
    struct kf_buffer pool[KF_POOLED_BUFFERS];
    size_t pooled;
    struct kf_pipes pipes;
    /* A burst of TLS handshakes gets only a slice of each turn of the loop. */
    KF_VEC(struct kf_socket *) handshakes; /* that wait for theirs, in order */
    struct event *handshake_turn;
    KF_VEC(struct kf_socket *) writing_soon;
    struct event *after_reads;
    int64_t read_ms; /* see kf_sockets_now_ms */
};

enum kf_socket_end {
    KF_END_OF_INPUT, /* the peer may still be reading */
    KF_END_BROKEN,
    KF_END_MISTAKE, /* the detail names a cause that the user can cure */
};

/* A handler may close the socket, but must not free it. */
struct kf_socket_handlers {
    /* The frame is borrowed. `more` tells that another whole one follows at once. */
    void (*frame)(void *context, struct kf_bytes frame, bool more);
    /* The handshake is over, all that was written has gone, or part of a frame has come. */
    void (*progress)(void *context);
    void (*ended)(void *context, enum kf_socket_end how, const char *detail);
    /* What to tell the user when a plaintext socket meets TLS. */
    const char *cure_for_tls;
    /* How many of the bytes after this beginning of a frame are records. It may be NULL. */
    size_t (*records_ahead)(void *context, struct kf_bytes start);
};

/* Zeroed is closed. */
struct kf_socket {
    bool open, handshaking, awaits_turn, reading, corked, dispatching, shut;
    bool
        expects_records; /* its last large frame had holes, so the next is read a little at first */
    struct kf_transport transport;
    char *write_failure;
    struct event *readable, *writable, *handshake_timer;
    struct kf_buffer input;
    KF_VEC(struct kf_hole) holes; /* in the input's first frame; see splice.h */
    size_t records_ahead;
    struct evbuffer *output;
    struct kf_bytes soon; /* see kf_socket_write_soon */
    struct kf_sockets *shared;
    const struct kf_socket_handlers *handlers;
    void *context;
};

/* Takes the transport, and starts any handshake. Reading starts with kf_socket_set_reading. */
void kf_socket_open(struct kf_socket *socket, struct kf_sockets *shared,
                    struct kf_transport transport, const struct kf_socket_handlers *handlers,
                    void *context);
void kf_socket_set_reading(struct kf_socket *socket, bool reading);
/* Not before it is ready. Copies what cannot be sent at once. A failure comes through `ended`. */
void kf_socket_write(struct kf_socket *socket, struct kf_bytes bytes);
/*
 * Writes once the loop has read from every socket that is ready, since the peers then wake less
 * often. The bytes are borrowed until then, or until the socket is next written to or closed.
 */
void kf_socket_write_soon(struct kf_socket *socket, struct kf_bytes bytes);
/* Ask it before that. The frames whose writes wait together share one reading of the clock. */
int64_t kf_sockets_now_ms(struct kf_sockets *shared);
/* Writes what waits for that. */
void kf_socket_write_now(struct kf_socket *socket);
/* While corked, small writes are gathered into one. */
void kf_socket_cork(struct kf_socket *socket, bool corked);
size_t kf_socket_unsent(const struct kf_socket *socket);
/* The bytes that wait in it, both ways. */
size_t kf_socket_held(const struct kf_socket *socket);
/* Half-closes. Nothing may be unsent. */
void kf_socket_shut(struct kf_socket *socket);
/* Repeatable. Drops whatever is unsent. */
void kf_socket_close(struct kf_socket *socket, bool reset);
/* Gives back the pooled buffers' pages, or memory would stay at that of the largest frames so far.
 */
void kf_sockets_trim(struct kf_sockets *shared);
void kf_sockets_free(struct kf_sockets *shared);

static inline bool kf_socket_is_ready(const struct kf_socket *socket)
{
    return socket->open && !socket->handshaking;
}

#endif
