#include "relay/splice.h"

#include <stdlib.h>

#include "wire/frame.h"

enum {
    /* Below this, copying costs less than the extra calls. */
    LEAST_HOLE = 64 * 1024,
    /* Enough for what comes before and between records. */
    PEEK_SIZE = 2048,
};

size_t kf_socket_lacking(const struct kf_socket *socket)
{
    size_t size;
    bool is_partial = kf_frame_peek(kf_buffer_bytes(&socket->input), socket->shared->largest_frame,
                                    &size) == KF_FRAME_PARTIAL;
    return is_partial ? size - socket->input.size : 0;
}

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
        bool peeks = !count && socket->expects_records;
        socket->expects_records = count;
        if (!count) {
            wanted = peeks ? KF_MIN(room, PEEK_SIZE) : room;
            result = kf_transport_read(&socket->transport, input->data + input->size, wanted,
                                       &count, error);
            /* A small frame between two large ones says nothing of the next. */
            socket->expects_records = peeks && count < PEEK_SIZE;
        }
        input->size += count;
        room -= count;
        socket->records_ahead -= KF_MIN(socket->records_ahead, count);
        if (result != KF_IO_DONE || count < wanted || !room || !kf_socket_lacking(socket))
            return result;
    }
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
