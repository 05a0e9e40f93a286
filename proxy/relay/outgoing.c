#include "relay/outgoing.h"

#include <sys/socket.h>

#include "relay/splice.h"
#include "wire/frame.h"

#ifndef MSG_MORE
#define MSG_MORE 0
#endif

struct kf_outgoing kf_outgoing_borrow(struct kf_socket *lender, struct kf_bytes frame)
{
    return (struct kf_outgoing){frame.size, .lent = frame.data, .lender = lender};
}

struct kf_outgoing kf_outgoing_own(struct kf_buffer bytes)
{
    return (struct kf_outgoing){bytes.size, .owned = bytes};
}

struct kf_outgoing kf_outgoing_encode(struct kf_socket *lender, struct kf_bytes header,
                                      const struct kf_message *message)
{
    struct kf_buffer bytes = {0};
    kf_splice_fill(lender);
    kf_frame_write(&bytes, header, message);
    return kf_outgoing_own(bytes);
}

void kf_outgoing_keep(struct kf_outgoing *frame)
{
    if (!frame->lender)
        return;
    kf_splice_fill(frame->lender);
    kf_buffer_add(&frame->owned, frame->lent, frame->size);
    frame->lender = NULL;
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

void kf_outgoing_send(struct kf_outgoing *frame, struct kf_socket *to, size_t size)
{
    struct kf_socket *from = frame->lender;
    const uint8_t *data = from ? frame->lent : frame->owned.data;
    size_t end = frame->sent + size;
    if (from && from->holes.count && data == from->input.data) {
        kf_socket_cork(to, false);
        if (size == frame->size && to->open && !to->transport.tls && !to->write_failure &&
            !kf_socket_unsent(to))
            frame->sent = send_around_holes(to->transport.fd, (struct kf_bytes){data, size}, from);
        kf_splice_fill(from);
    }
    if (frame->sent < end)
        kf_socket_write(to, (struct kf_bytes){data + frame->sent, end - frame->sent});
    frame->sent = end;
}

void kf_outgoing_free(struct kf_outgoing *frame)
{
    kf_buffer_free(&frame->owned);
    *frame = (struct kf_outgoing){0};
}
