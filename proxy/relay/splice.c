#include "relay/splice.h"

#include <stdlib.h>
#include <sys/socket.h>

#ifndef MSG_MORE
#define MSG_MORE 0
#endif

enum {
    /* Below this, copying costs less than the extra calls. */
    LEAST_HOLE = 64 * 1024,
    /* Enough for what comes before and between records. */
    PEEK_SIZE = 2048,
};

static void look_for_records(struct kf_socket *socket)
{
    size_t lack = kf_socket_lacking(socket);
    if (socket->records_ahead || lack < LEAST_HOLE || !socket->handlers->records_ahead)
        return;
    size_t ahead =
        socket->handlers->records_ahead(socket->context, kf_buffer_bytes(&socket->input));
    socket->records_ahead = ahead >= LEAST_HOLE && ahead <= lack ? ahead : 0;
}

static size_t take_records(struct kf_socket *socket, size_t most)
{
    struct kf_hole *last =
        socket->holes.count ? &socket->holes.items[socket->holes.count - 1] : NULL;
    size_t count = last && last->at + last->size == socket->input.size
                       ? kf_hole_take(last, socket->transport.fd, most)
                       : 0;
    if (count)
        return count;
    /* That pipe may be full. */
    struct kf_hole hole;
    if (!kf_hole_open(&socket->shared->pipes, &hole, socket->input.size))
        return 0;
    if (kf_hole_take(&hole, socket->transport.fd, most))
        KF_PUSH(&socket->holes, hole);
    else
        kf_hole_fill(&socket->shared->pipes, &hole, socket->input.data);
    return hole.size;
}

enum kf_io kf_splice_read(struct kf_socket *socket, size_t room, struct kf_error *error)
{
    struct kf_buffer *input = &socket->input;
    for (;;) {
        look_for_records(socket);
        size_t wanted = KF_MIN(socket->records_ahead, room);
        size_t count = wanted ? take_records(socket, wanted) : 0;
        enum kf_io result = KF_IO_DONE;
        bool peeks = !count && socket->is_bulky;
        socket->is_bulky = count;
        if (!count) {
            wanted = peeks ? KF_MIN(room, PEEK_SIZE) : room;
            result = kf_transport_read(&socket->transport, input->data + input->size, wanted,
                                       &count, error);
            /* A small frame between two large ones says nothing of the next. */
            socket->is_bulky = peeks && count < PEEK_SIZE;
        }
        input->size += count;
        room -= count;
        socket->records_ahead -= KF_MIN(socket->records_ahead, count);
        if (result != KF_IO_DONE || count < wanted || !room || !kf_socket_lacking(socket))
            return result;
    }
}

/* Returns how much of the frame has gone. */
static size_t send_around_holes(int fd, struct kf_bytes frame, struct kf_socket *from)
{
    size_t sent = 0;
    for (struct kf_hole *hole = from->holes.items; hole < from->holes.items + from->holes.count;
         hole++) {
        ssize_t count =
            hole->at > sent ? send(fd, frame.data + sent, hole->at - sent, MSG_MORE) : 0;
        sent += count > 0 ? (size_t)count : 0;
        if (sent < hole->at)
            break;
        sent += kf_hole_send(hole, fd, hole->at + hole->size < frame.size);
        if (hole->size)
            break;
    }
    return sent;
}

void kf_splice_write(struct kf_socket *to, struct kf_bytes frame, struct kf_socket *from)
{
    size_t sent = 0;
    if (from->holes.count && frame.data == from->input.data) {
        kf_socket_cork(to, false);
        if (to->open && !to->transport.tls && !to->write_failure && !kf_socket_unsent(to))
            sent = send_around_holes(to->transport.fd, frame, from);
        kf_splice_fill(from);
    }
    if (sent < frame.size)
        kf_socket_write(to, (struct kf_bytes){frame.data + sent, frame.size - sent});
}

void kf_splice_fill(struct kf_socket *socket)
{
    if (!socket->holes.items)
        return;
    for (size_t i = 0; i < socket->holes.count; i++)
        kf_hole_fill(&socket->shared->pipes, &socket->holes.items[i], socket->input.data);
    free(socket->holes.items);
    socket->holes.items = NULL;
    socket->holes.count = socket->holes.capacity = 0;
}
