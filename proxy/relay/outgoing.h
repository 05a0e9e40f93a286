/*
 * A frame on its way out. It is either lent by the socket that read it or owned. A lent one may
 * have holes where its records wait in a pipe, so only this file touches its bytes.
 */
#ifndef KF_RELAY_OUTGOING_H
#define KF_RELAY_OUTGOING_H

#include "relay/socket.h"
#include "wire/message.h"

/* Zeroed is none. */
struct kf_outgoing {
    size_t size, sent;
    const uint8_t *lent;
    struct kf_socket *lender; /* NULL once the frame is owned */
    struct kf_buffer owned;
};

/* For the frame that `lender` is handing out now. It must be sent or kept before that returns. */
struct kf_outgoing kf_outgoing_borrow(struct kf_socket *lender, struct kf_bytes frame);
/* Takes `bytes`. */
struct kf_outgoing kf_outgoing_own(struct kf_buffer bytes);
/* Encodes a message whose header and records come from the frame that `lender` is handing out. */
struct kf_outgoing kf_outgoing_encode(struct kf_socket *lender, struct kf_bytes header,
                                      const struct kf_message *message);
/* Copies a lent frame. */
void kf_outgoing_keep(struct kf_outgoing *frame);
/* Sends the next `size` bytes. */
void kf_outgoing_send(struct kf_outgoing *frame, struct kf_socket *to, size_t size);
void kf_outgoing_free(struct kf_outgoing *frame);

static inline size_t kf_outgoing_unsent(const struct kf_outgoing *frame)
{
    return frame->size - frame->sent;
}

#endif
