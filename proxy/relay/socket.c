#include "relay/socket.h"

#include <event2/buffer.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/duration.h"
#include "relay/clock.h"
#include "relay/splice.h"
#include "wire/frame.h"

enum {
    READ_SIZE = 256 * 1024,
    LARGEST_POOLED = 4 << 20,
    LARGEST_CORKED = 16 * 1024,
    /* A frame's beginning that fills less than this share of its buffer waits in a smaller one. */
    SPARSE = 64,
    HANDSHAKE_SLICE_US = 2000,
};

static void release_input(struct kf_socket *socket)
{
    struct kf_sockets *shared = socket->shared;
    struct kf_buffer *input = &socket->input;
    kf_splice_fill(socket);
    if (input->capacity < READ_SIZE || input->capacity > LARGEST_POOLED ||
        shared->pooled == KF_POOLED_BUFFERS) {
        kf_buffer_free(input);
        return;
    }
    input->size = 0;
    shared->pool[shared->pooled++] = *input;
    *input = (struct kf_buffer){0};
}

static enum kf_frame_status peek(const struct kf_socket *socket, struct kf_bytes bytes,
                                 size_t *size)
{
    return kf_frame_peek(bytes, socket->shared->largest_frame, size);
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
        struct kf_sockets *shared = socket->shared;
        *input = shared->pooled ? shared->pool[--shared->pooled]
                                : (struct kf_buffer){kf_must(malloc(READ_SIZE)), 0, READ_SIZE};
        kf_buffer_add(input, small.data, small.size);
        kf_buffer_free(&small);
    }
    size_t frame_size;
    peek(socket, kf_buffer_bytes(input), &frame_size);
    size_t wanted = KF_MAX(frame_size, input->size + READ_SIZE / 4);
    if (input->capacity - input->size < READ_SIZE / 4 && input->capacity < frame_size) {
        input->capacity = KF_MIN(wanted, input->capacity * 4);
        input->data = kf_realloc(input->data, input->capacity);
    }
    return (socket->expects_records ? input->capacity
                                    : KF_MIN(input->capacity, KF_MAX(wanted, READ_SIZE))) -
           input->size;
}

static void keep_remainder(struct kf_socket *socket, size_t consumed)
{
    struct kf_buffer *input = &socket->input;
    size_t left = socket->open ? input->size - consumed : 0;
    if (left > input->capacity / SPARSE) {
        if (consumed)
            memmove(input->data, input->data + consumed, left);
        input->size = left;
        return;
    }
    struct kf_buffer small = {0};
    kf_splice_fill(socket);
    kf_buffer_add(&small, input->data + consumed, left);
    release_input(socket);
    *input = small;
}

static void end(struct kf_socket *socket, enum kf_io result, const char *detail)
{
    socket->reading = false;
    event_del(socket->readable);
    socket->handlers->ended(socket->context,
                            result == KF_IO_END       ? KF_END_OF_INPUT
                            : result == KF_IO_MISTAKE ? KF_END_MISTAKE
                                                      : KF_END_BROKEN,
                            detail);
}

static void refuse_bytes(struct kf_socket *socket, const uint8_t *start)
{
    struct kf_error error;
    bool is_tls = (start[0] == 0x15 || start[0] == 0x16) && start[1] == 3;
    bool is_text = start[0] >= 'A' && start[0] <= 'Z' && start[1] >= 'A' && start[1] <= 'Z';
    if (is_tls)
        kf_error_set(&error, "it speaks TLS; %s", socket->handlers->cure_for_tls);
    else if (is_text)
        kf_error_set(&error, "it speaks HTTP or some other text, not Kafka's protocol");
    else if (start[0] & 0x80)
        kf_error_set(&error,
                     "it sent a negative frame size, so it does not speak Kafka's protocol");
    else
        kf_error_set(&error, "it sent a frame larger than the limit of %zu bytes; see --max-frame",
                     socket->shared->largest_frame);
    end(socket, KF_IO_MISTAKE, error.message);
}

static void dispatch_frames(struct kf_socket *socket)
{
    struct kf_bytes rest = kf_buffer_bytes(&socket->input);
    size_t size;
    enum kf_frame_status status = peek(socket, rest, &size);
    socket->dispatching = true;
    while (socket->open && status == KF_FRAME_WHOLE) {
        struct kf_bytes frame = {rest.data, size};
        rest = (struct kf_bytes){rest.data + size, rest.size - size};
        status = peek(socket, rest, &size);
        socket->handlers->frame(socket->context, frame, status == KF_FRAME_WHOLE);
        kf_splice_fill(socket);
    }
    if (socket->open && status == KF_FRAME_BAD_SIZE)
        refuse_bytes(socket, rest.data);
    socket->dispatching = false;
    keep_remainder(socket, socket->input.size - rest.size);
    if (socket->open && socket->input.size)
        socket->handlers->progress(socket->context);
}

/* TLS gives one record a call. */
static enum kf_io read_records(struct kf_socket *socket, size_t room, struct kf_error *error)
{
    struct kf_buffer *input = &socket->input;
    size_t count;
    enum kf_io result;
    do {
        result =
            kf_transport_read(&socket->transport, input->data + input->size, room, &count, error);
        input->size += count;
        room -= count;
    } while (result == KF_IO_DONE && room &&
             (count == KF_TLS_RECORD || kf_transport_has_unread(&socket->transport)));
    return result;
}

static void read_frames(struct kf_socket *socket)
{
    struct kf_buffer *input = &socket->input;
    struct kf_error error;
    size_t room = make_room(socket);
    size_t before = input->size;
    enum kf_io result = socket->transport.tls ? read_records(socket, room, &error)
                                              : kf_splice_read(socket, room, &error);
    room -= input->size - before;

    if (input->size > before)
        dispatch_frames(socket);
    else
        keep_remainder(socket, 0);
    if (socket->open)
        kf_transport_expect(&socket->transport, kf_socket_lacking(socket));
    if (socket->open && result >= KF_IO_END)
        end(socket, result,
            result != KF_IO_END ? error.message
            : input->size       ? "in mid-frame"
                                : NULL);
    else if (socket->open && socket->reading && !room &&
             kf_transport_has_unread(&socket->transport))
        event_active(socket->readable, EV_READ, 0);
}

static void on_writable(evutil_socket_t fd, short what, void *context);

static void await_writable(struct kf_socket *socket)
{
    if (!socket->writable)
        socket->writable = kf_must(
            event_new(socket->shared->base, socket->transport.fd, EV_WRITE, on_writable, socket));
    event_add(socket->writable, NULL);
}

static void step_handshake(struct kf_socket *socket)
{
    struct kf_error error;
    enum kf_io result = kf_transport_handshake(&socket->transport, &error);
    if (result == KF_IO_WAIT_TO_WRITE) {
        await_writable(socket);
    } else if (result == KF_IO_DONE) {
        socket->handshaking = false;
        event_free(socket->handshake_timer);
        socket->handshake_timer = NULL;
        socket->handlers->progress(socket->context);
    } else if (result == KF_IO_WAIT_TO_READ) {
        event_add(socket->readable, NULL);
    } else {
        end(socket, result == KF_IO_END ? KF_IO_BROKEN : result, error.message);
    }
}

static void leave_queue(struct kf_socket *socket)
{
    struct kf_sockets *shared = socket->shared;
    size_t kept = 0;
    for (size_t i = 0; i < shared->handshakes.count; i++)
        if (shared->handshakes.items[i] != socket)
            shared->handshakes.items[kept++] = shared->handshakes.items[i];
    shared->handshakes.count = kept;
    socket->awaits_turn = false;
}

static void on_handshake_turn(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_sockets *shared = context;
    for (int64_t until_us = kf_now_us() + HANDSHAKE_SLICE_US;
         shared->handshakes.count && kf_now_us() < until_us;) {
        struct kf_socket *socket = shared->handshakes.items[0];
        leave_queue(socket);
        step_handshake(socket);
    }
    if (shared->handshakes.count)
        kf_timer_set_us(shared->handshake_turn, 0);
}

static void continue_handshake(struct kf_socket *socket)
{
    struct kf_sockets *shared = socket->shared;
    if (!shared->handshake_turn)
        shared->handshake_turn = kf_must(evtimer_new(shared->base, on_handshake_turn, shared));
    event_del(socket->readable);
    if (!socket->awaits_turn)
        KF_PUSH(&shared->handshakes, socket);
    socket->awaits_turn = true;
    if (!evtimer_pending(shared->handshake_turn, NULL))
        kf_timer_set_us(shared->handshake_turn, 0);
}

static void on_handshake_timeout(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_socket *socket = context;
    struct kf_error error;
    kf_error_set(&error, "it did not finish the TLS handshake within %s; see --handshake-timeout",
                 kf_duration_show(socket->shared->handshake_ms).text);
    end(socket, KF_IO_MISTAKE, error.message);
}

KF_FLATTEN static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_socket *socket = context;
    if (socket->handshaking) {
        continue_handshake(socket);
        return;
    }
    /* What a peer said before it went, such as a TLS alert, tells more than the failed write. */
    bool had_failed = socket->write_failure;
    if (socket->reading)
        read_frames(socket);
    if (had_failed && socket->open) {
        struct kf_error failure;
        kf_error_set(&failure, "%s", socket->write_failure);
        end(socket, KF_IO_BROKEN, failure.message);
    }
}

static void drop_output(struct kf_socket *socket)
{
    if (socket->writable)
        event_del(socket->writable);
    if (socket->output)
        evbuffer_free(socket->output);
    socket->output = NULL;
}

/* Returns how much was taken, which after a failure is all of it. */
static size_t send_some(struct kf_socket *socket, struct kf_bytes bytes)
{
    struct kf_error error;
    size_t count = 0;
    if (!socket->write_failure &&
        kf_transport_write(&socket->transport, bytes, &count, &error) > KF_IO_END) {
        socket->write_failure = kf_strdup(error.message);
        event_active(socket->readable, EV_READ, 0);
    }
    return socket->write_failure ? bytes.size : count;
}

static void flush(struct kf_socket *socket)
{
    for (size_t unsent; (unsent = kf_socket_unsent(socket));) {
        size_t size =
            KF_MAX(evbuffer_get_contiguous_space(socket->output), KF_MIN(unsent, KF_TLS_RECORD));
        size_t sent = send_some(
            socket,
            (struct kf_bytes){kf_must(evbuffer_pullup(socket->output, (ev_ssize_t)size)), size});
        evbuffer_drain(socket->output, sent);
        if (sent < size) {
            await_writable(socket);
            return;
        }
    }
    drop_output(socket);
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_socket *socket = context;
    if (socket->handshaking) {
        continue_handshake(socket);
        return;
    }
    flush(socket);
    if (!socket->output && !socket->write_failure)
        socket->handlers->progress(socket->context);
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
    if (!socket->open)
        return;
    kf_socket_write_now(socket);
    bool gathers = socket->corked && bytes.size <= LARGEST_CORKED;
    if (!gathers && socket->output && socket->corked)
        flush(socket);
    if (gathers || socket->output) {
        queue(socket, bytes);
        return;
    }
    size_t sent = send_some(socket, bytes);
    if (sent < bytes.size) {
        queue(socket, (struct kf_bytes){bytes.data + sent, bytes.size - sent});
        await_writable(socket);
    }
}

static void write_borrowed(struct kf_socket *socket)
{
    struct kf_bytes bytes = socket->soon;
    socket->soon.size = 0;
    kf_socket_write(socket, bytes);
}

KF_FLATTEN static void on_after_reads(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_sockets *shared = context;
    for (size_t i = 0; i < shared->writing_soon.count; i++)
        write_borrowed(shared->writing_soon.items[i]);
    shared->writing_soon.count = 0;
}

void kf_socket_write_soon(struct kf_socket *socket, struct kf_bytes bytes)
{
    struct kf_sockets *shared = socket->shared;
    if (!socket->open || !event_base_get_num_events(shared->base, EVENT_BASE_COUNT_ACTIVE)) {
        kf_socket_write(socket, bytes);
        return;
    }
    kf_socket_write_now(socket);
    if (!shared->after_reads)
        shared->after_reads = kf_must(event_new(shared->base, -1, 0, on_after_reads, shared));
    if (!shared->writing_soon.count)
        event_active(shared->after_reads, 0, 0);
    socket->soon = bytes;
    KF_PUSH(&shared->writing_soon, socket);
}

int64_t kf_sockets_now_ms(struct kf_sockets *shared)
{
    if (!shared->writing_soon.count)
        shared->read_ms = kf_now_ms();
    return shared->read_ms;
}

void kf_socket_write_now(struct kf_socket *socket)
{
    struct kf_sockets *shared = socket->shared;
    if (!socket->soon.size)
        return;
    for (size_t i = shared->writing_soon.count; i-- > 0;)
        if (shared->writing_soon.items[i] == socket)
            KF_SWAP_REMOVE(&shared->writing_soon, i);
    write_borrowed(socket);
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

size_t kf_socket_held(const struct kf_socket *socket)
{
    return kf_socket_unsent(socket) + (socket->dispatching ? 0 : socket->input.size);
}

void kf_socket_open(struct kf_socket *socket, struct kf_sockets *shared,
                    struct kf_transport transport, const struct kf_socket_handlers *handlers,
                    void *context)
{
    *socket = (struct kf_socket){.open = true,
                                 .handshaking = transport.tls,
                                 .transport = transport,
                                 .shared = shared,
                                 .handlers = handlers,
                                 .context = context};
    socket->readable =
        kf_must(event_new(shared->base, transport.fd, EV_READ | EV_PERSIST, on_readable, socket));
    if (!socket->handshaking)
        return;
    socket->handshake_timer = kf_must(evtimer_new(shared->base, on_handshake_timeout, socket));
    kf_timer_set(socket->handshake_timer, shared->handshake_ms);
    continue_handshake(socket);
}

void kf_socket_set_reading(struct kf_socket *socket, bool reading)
{
    if (!kf_socket_is_ready(socket) || socket->reading == reading)
        return;
    socket->reading = reading;
    if (reading)
        event_add(socket->readable, NULL);
    else
        event_del(socket->readable);
    if (socket->write_failure || (reading && kf_transport_has_unread(&socket->transport)))
        event_active(socket->readable, EV_READ, 0);
}

/* No TLS goodbye: under TLS 1.2 a broker takes it to close both directions. */
void kf_socket_shut(struct kf_socket *socket)
{
    kf_socket_write_now(socket);
    if (socket->open && !socket->shut)
        shutdown(socket->transport.fd, SHUT_WR);
    socket->shut = true;
}

void kf_socket_close(struct kf_socket *socket, bool reset)
{
    if (!socket->open)
        return;
    kf_socket_write_now(socket);
    socket->open = false;
    if (socket->awaits_turn)
        leave_queue(socket);
    drop_output(socket);
    struct event **events[] = {&socket->readable, &socket->writable, &socket->handshake_timer};
    for (size_t i = 0; i < KF_COUNT(events); i++) {
        if (*events[i])
            event_free(*events[i]);
        *events[i] = NULL;
    }
    kf_replace(&socket->write_failure, NULL);
    kf_transport_close(&socket->transport, reset);
    /* A handler may still be looking at a frame in it. */
    if (!socket->dispatching)
        release_input(socket);
}

void kf_sockets_trim(struct kf_sockets *shared)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < shared->pooled; i++) {
        const struct kf_buffer *buffer = &shared->pool[i];
        size_t head = page - (uintptr_t)buffer->data % page;
        madvise(buffer->data + head, (buffer->capacity - head) / page * page, MADV_DONTNEED);
    }
}

void kf_sockets_free(struct kf_sockets *shared)
{
    while (shared->pooled)
        kf_buffer_free(&shared->pool[--shared->pooled]);
    kf_pipes_free(&shared->pipes);
    if (shared->handshake_turn)
        event_free(shared->handshake_turn);
    free(shared->handshakes.items);
    if (shared->after_reads)
        event_free(shared->after_reads);
    free(shared->writing_soon.items);
}
