/*
 * Large runs of records go from socket to socket through pipes. The frame's buffer keeps its whole
 * layout, with holes where they would be, so it decodes as any other and waits for its tail.
 * outgoing.h sends such frames, and fills the holes whenever it needs the records themselves.

 */
#ifndef KF_RELAY_SPLICE_H
#define KF_RELAY_SPLICE_H

#include "relay/socket.h"

/* How many bytes the frame that has begun still lacks. */
size_t kf_socket_lacking(const struct kf_socket *socket);
/* Reads up to `room` bytes of a plaintext socket into its input, or into holes in that. */
enum kf_io kf_splice_read(struct kf_socket *socket, size_t room, struct kf_error *error);
/* Reads the records out of their pipes into their places in the input. */
void kf_splice_fill(struct kf_socket *socket);

#endif
