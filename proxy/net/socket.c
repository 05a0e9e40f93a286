#include "net/socket.h"

#include <errno.h>
#include <event2/buffer.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "wire/frame.h"

enum {
    READ_SIZE = 256 * 1024,
    LARGEST_POOLED = 4 << 20,
    /* Up to this, a frame's beginning is moved out of its pooled buffer to wait for the rest. */
    SMALL_REMAINDER = 4096,
    LARGEST_CORKED = 16 * 1024,
};

static void release_input(struct kf_socket *socket)
{
    struct kf_buffer_pool *pool = socket->pool;
    struct kf_buffer *input = &socket->input;
    if (input->capacity < READ_SIZE || input->capacity > LARGEST_POOLED ||
        pool->count == KF_POOLED_BUFFERS) {
        kf_buffer_free(input);
        return;
    }
    input->size = 0;
    pool->buffers[pool->count++] = *input;
    *input = (struct kf_buffer){0};
}

/*
 * Returns how much to read. A claimed size is believed only as far as the bytes that have come so
 * far bear it out, so memory follows what was received.
 */
static size_t make_room(struct kf_socket *socket)
{
    struct kf_buffer *input = &socket->input;
    if (input->capacity < READ_SIZE) {
        struct kf_buffer small = *input;
        struct kf_buffer_pool *pool = socket->pool;
        *input = pool->count ? pool->buffers[--pool->count]
                             : (struct kf_buffer){kf_must(malloc(READ_SIZE)), 0, READ_SIZE};
        kf_buffer_add(input, small.data, small.size);
        kf_buffer_free(&small);
    }
    size_t frame_size;
    kf_frame_peek(kf_buffer_bytes(input), KF_DEFAULT_LARGEST_FRAME, &frame_size);
    size_t wanted = KF_MAX(frame_size, input->size + READ_SIZE / 4);
    if (input->capacity - input->size < READ_SIZE / 4 && input->capacity < frame_size) {
        input->capacity = KF_MIN(wanted, input->capacity * 4);
        input->data = kf_realloc(input->data, input->capacity);
    }
    return KF_MIN(input->capacity, KF_MAX(wanted, READ_SIZE)) - input->size;
}

static void keep_remainder(struct kf_socket *socket, size_t consumed)
{
    struct kf_buffer *input = &socket->input;
    size_t left = socket->open ? input->size - consumed : 0;
    if (left > SMALL_REMAINDER) {
        if (consumed)
            memmove(input->data, input->data + consumed, left);
        input->size = left;
        return;
    }
    struct kf_buffer small = {0};
    kf_buffer_add(&small, input->data + consumed, left);
    release_input(socket);
    *input = small;
}

static void end(struct kf_socket *socket, enum kf_socket_end how, const char *detail)
{
    kf_socket_set_reading(socket, false);
    socket->handlers->ended(socket->context, how, detail);
}

static void refuse_bytes(struct kf_socket *socket, const uint8_t *start)
{
    char detail[128];
    bool is_tls = (start[0] == 0x15 || start[0] == 0x16) && start[1] == 3;
    bool is_text = start[0] >= 'A' && start[0] <= 'Z' && start[1] >= 'A' && start[1] <= 'Z';
    if (is_tls || is_text)
        snprintf(detail, sizeof detail, "it speaks %s", is_tls ? "TLS" : "HTTP or some other text");
    else
        snprintf(detail, sizeof detail, "it sent a frame size that is negative or over %d MiB",
                 KF_DEFAULT_LARGEST_FRAME >> 20);
    end(socket, KF_END_NOT_KAFKA, detail);
}

static void dispatch_frames(struct kf_socket *socket)
{
    struct kf_bytes rest = kf_buffer_bytes(&socket->input);
    size_t size;
    enum kf_frame_status status = kf_frame_peek(rest, KF_DEFAULT_LARGEST_FRAME, &size);
    socket->dispatching = true;
    while (socket->open && status == KF_FRAME_WHOLE) {
        struct kf_bytes frame = {rest.data, size};
        rest = (struct kf_bytes){rest.data + size, rest.size - size};
        status = kf_frame_peek(rest, KF_DEFAULT_LARGEST_FRAME, &size);
        socket->handlers->frame(socket->context, frame, status == KF_FRAME_WHOLE);
    }
    if (socket->open && status == KF_FRAME_BAD_SIZE)
        refuse_bytes(socket, rest.data);
    socket->dispatching = false;
    keep_remainder(socket, socket->input.size - rest.size);
}

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct kf_socket *socket = context;
    if (socket->write_error) {
        end(socket, KF_END_BROKEN, strerror(socket->write_error));
        return;
    }
    size_t room = make_room(socket);
    ssize_t count = recv(fd, socket->input.data + socket->input.size, room, 0);
    if (count > 0) {
        socket->input.size += (size_t)count;
        dispatch_frames(socket);
        return;
    }
    bool waits = count < 0 && would_block();
    const char *detail = count < 0 ? strerror(errno) : socket->input.size ? "in mid-frame" : NULL;
    keep_remainder(socket, waits ? 0 : socket->input.size);
    if (!waits)
        end(socket, count < 0 ? KF_END_BROKEN : KF_END_OF_INPUT, detail);
}

static void drop_output(struct kf_socket *socket)
{
    if (socket->writable)
        event_del(socket->writable);
    if (socket->output)
        evbuffer_free(socket->output);
    socket->output = NULL;
}

static void fail_write(struct kf_socket *socket)
{
    socket->write_error = errno;
    drop_output(socket);
    event_active(socket->readable, EV_READ, 0);
}

static void on_writable(evutil_socket_t fd, short what, void *context);

static void await_writable(struct kf_socket *socket)
{
    if (!socket->writable)
        socket->writable = kf_must(event_new(event_get_base(socket->readable), socket->fd,
                                             EV_WRITE | EV_PERSIST, on_writable, socket));
    event_add(socket->writable, NULL);
}

static void flush(struct kf_socket *socket)
{
    if (evbuffer_write(socket->output, socket->fd) < 0 && !would_block())
        fail_write(socket);
    else if (kf_socket_unsent(socket))
        await_writable(socket);
    else
        drop_output(socket);
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_socket *socket = context;
    flush(socket);
    if (!socket->output && !socket->write_error)
        socket->handlers->drained(socket->context);
}

static void queue(struct kf_socket *socket, struct kf_bytes bytes)
{
    if (!socket->output)
        socket->output = kf_must(evbuffer_new());
    if (evbuffer_add(socket->output, bytes.data, bytes.size) != 0)
        kf_must(NULL);
}

void kf_socket_write(struct kf_socket *socket, struct kf_bytes bytes)
{
    if (!socket->open || socket->write_error)
        return;
    bool gathers = socket->corked && bytes.size <= LARGEST_CORKED;
    if (!gathers && socket->output && socket->corked)
        flush(socket);
    if (gathers || socket->output) {
        queue(socket, bytes);
        return;
    }
    ssize_t count = send(socket->fd, bytes.data, bytes.size, 0);
    size_t sent = count > 0 ? (size_t)count : 0;
    if (count < 0 && !would_block()) {
        fail_write(socket);
    } else if (sent < bytes.size) {
        queue(socket, (struct kf_bytes){bytes.data + sent, bytes.size - sent});
        await_writable(socket);
    }
}

void kf_socket_cork(struct kf_socket *socket, bool corked)
{
    bool pops = socket->corked && !corked;
    socket->corked = corked;
    if (pops && socket->output)
        flush(socket);
}

size_t kf_socket_unsent(const struct kf_socket *socket)
{
    return socket->output ? evbuffer_get_length(socket->output) : 0;
}

void kf_socket_open(struct kf_socket *socket, struct event_base *base, int fd,
                    struct kf_buffer_pool *pool, const struct kf_socket_handlers *handlers,
                    void *context)
{
    int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    *socket = (struct kf_socket){
        .open = true, .fd = fd, .pool = pool, .handlers = handlers, .context = context};
    socket->readable = kf_must(event_new(base, fd, EV_READ | EV_PERSIST, on_readable, socket));
}

void kf_socket_set_reading(struct kf_socket *socket, bool reading)
{
    if (!socket->open || socket->reading == reading)
        return;
    socket->reading = reading;
    if (reading)
        event_add(socket->readable, NULL);
    else if (!socket->write_error)
        event_del(socket->readable);
}

void kf_socket_shut(struct kf_socket *socket)
{
    if (socket->open && !socket->shut)
        shutdown(socket->fd, SHUT_WR);
    socket->shut = true;
}

void kf_reset_descriptor(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close(fd);
}

void kf_socket_close(struct kf_socket *socket, bool reset)
{
    if (!socket->open)
        return;
    socket->open = false;
    drop_output(socket);
    event_free(socket->readable);
    if (socket->writable)
        event_free(socket->writable);
    socket->readable = socket->writable = NULL;
    if (reset)
        kf_reset_descriptor(socket->fd);
    else
        close(socket->fd);
    /* A handler may still be looking at a frame in it. */
    if (!socket->dispatching)
        release_input(socket);
}

void kf_buffer_pool_free(struct kf_buffer_pool *pool)
{
    while (pool->count)
        kf_buffer_free(&pool->buffers[--pool->count]);
}
