/*
 * Large runs of records go from socket to socket through pipes. The frame's buffer keeps its whole
 * layout, with holes where they would be, so it decodes as any other and waits for its tail.
 * Whoever needs the records themselves has the holes filled first.
 */
#ifndef KF_RELAY_SPLICE_H
#define KF_RELAY_SPLICE_H

#include "relay/socket.h"

/* Reads up to `room` bytes of a plaintext socket into its input, or into holes in that. */
enum kf_io kf_splice_read(struct kf_socket *socket, size_t room, struct kf_error *error);
/* As kf_socket_write, for a frame that `from` may have lent with holes. */
void kf_splice_write(struct kf_socket *to, struct kf_bytes frame, struct kf_socket *from);
void kf_splice_fill(struct kf_socket *socket);

#endif
