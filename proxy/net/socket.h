/*
 * A connected socket that reads whole frames.
 *
 * Bufferevents read 4 KiB a call, which costs three times the CPU on large fetches. This reads as
 * much as there is into a pooled buffer, hands frames out in place and writes at once, so that a
 * relayed frame is never copied. An idle socket owns no buffer.
 */
#ifndef KF_NET_SOCKET_H
#define KF_NET_SOCKET_H

#include <event2/event.h>
#include <stdbool.h>

#include "base/buffer.h"

enum { KF_POOLED_BUFFERS = 8 };

/* Buffers that have been touched already, so that reading into them faults no page. */
struct kf_buffer_pool {
    struct kf_buffer buffers[KF_POOLED_BUFFERS];
    size_t count;
};

enum kf_socket_end {
    KF_END_OF_INPUT, /* the peer may still be reading */
    KF_END_BROKEN,
    KF_END_NOT_KAFKA,
};

/* A handler may close the socket, but must not free it. */
struct kf_socket_handlers {
    /* The frame is borrowed. `more` tells that another whole one follows at once. */
    void (*frame)(void *context, struct kf_bytes frame, bool more);
    void (*drained)(void *context);
    void (*ended)(void *context, enum kf_socket_end how, const char *detail);
};

/* Zeroed is closed. */
struct kf_socket {
    bool open, reading, corked, dispatching, shut;
    int fd;
    int write_error;
    struct event *readable, *writable;
    struct kf_buffer input;
    struct evbuffer *output;
    struct kf_buffer_pool *pool;
    const struct kf_socket_handlers *handlers;
    void *context;
};

/* Takes `fd`. Reading starts with kf_socket_set_reading. */
void kf_socket_open(struct kf_socket *socket, struct event_base *base, int fd,
                    struct kf_buffer_pool *pool, const struct kf_socket_handlers *handlers,
                    void *context);
void kf_socket_set_reading(struct kf_socket *socket, bool reading);
/* Copies what cannot be sent at once. A failure comes later, through `ended`. */
void kf_socket_write(struct kf_socket *socket, struct kf_bytes bytes);
/* While corked, small writes are gathered into one. */
void kf_socket_cork(struct kf_socket *socket, bool corked);
size_t kf_socket_unsent(const struct kf_socket *socket);
/* Half-closes. Nothing may be unsent. */
void kf_socket_shut(struct kf_socket *socket);
/* Repeatable. Drops whatever is unsent. */
void kf_socket_close(struct kf_socket *socket, bool reset);

void kf_buffer_pool_free(struct kf_buffer_pool *pool);
/* Closes a bare descriptor so that its peer sees a reset. */
void kf_reset_descriptor(int fd);

#endif
