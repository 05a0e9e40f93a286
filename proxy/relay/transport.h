/* Bytes over a nonblocking socket, in plaintext or through TLS. */
#ifndef KF_RELAY_TRANSPORT_H
#define KF_RELAY_TRANSPORT_H

#include <openssl/ssl.h>
#include <sys/socket.h>

#include "base/buffer.h"
#include "base/error.h"

/* OpenSSL must be offered the same bytes after a wait; offering one record keeps that simple. */
enum { KF_TLS_RECORD = 16 * 1024 };
/* Several records to a read. An idle connection gives its buffer back. */
enum { KF_TLS_READ_AHEAD = 100 * 1024 };

struct kf_transport {
    int fd;
    int low_mark; /* what must have come before the socket counts as readable; 0 for anything */
    SSL *tls;     /* or NULL */
    bool broken;  /* after which OpenSSL forbids a goodbye */
};

enum kf_io {
    KF_IO_DONE,
    KF_IO_WAIT_TO_READ,
    KF_IO_WAIT_TO_WRITE,
    KF_IO_END,
    KF_IO_BROKEN,
    KF_IO_MISTAKE, /* the error names a cause that the user can cure */
};

/* Takes both. */
struct kf_transport kf_transport_of(int fd, SSL *tls);
enum kf_io kf_transport_handshake(struct kf_transport *transport, struct kf_error *error);
enum kf_io kf_transport_read_tls(struct kf_transport *transport, uint8_t *into, size_t room,
                                 size_t *count, struct kf_error *error);
enum kf_io kf_transport_write_tls(struct kf_transport *transport, struct kf_bytes bytes,
                                  size_t *count, struct kf_error *error);
/* So many more bytes will come before any can be used: a large frame wakes the proxy less often. */
void kf_transport_expect(struct kf_transport *transport, size_t count);
/* Whether TLS has read bytes that it has not given out, of which the socket will not tell. */
bool kf_transport_has_unread(const struct kf_transport *transport);
void kf_transport_close(struct kf_transport *transport, bool reset);
/* What a recv() or send() that returned `result` and moved nothing comes to. */
enum kf_io kf_transport_failure(ssize_t result, enum kf_io wait, struct kf_error *error);

/*
 * Each sets `count` to the bytes moved, which is more than 0 if it is done. They are inline because
 * the processor mispredicts every return that follows a system call.
 */
static inline enum kf_io kf_transport_read(struct kf_transport *transport, uint8_t *into,
                                           size_t room, size_t *count, struct kf_error *error)
{
    if (transport->tls)
        return kf_transport_read_tls(transport, into, room, count, error);
    ssize_t result = recv(transport->fd, into, room, 0);
    *count = result > 0 ? (size_t)result : 0;
    return *count ? KF_IO_DONE : kf_transport_failure(result, KF_IO_WAIT_TO_READ, error);
}

static inline enum kf_io kf_transport_write(struct kf_transport *transport, struct kf_bytes bytes,
                                            size_t *count, struct kf_error *error)
{
    if (transport->tls)
        return kf_transport_write_tls(transport, bytes, count, error);
    ssize_t result = send(transport->fd, bytes.data, bytes.size, 0);
    *count = result > 0 ? (size_t)result : 0;
    return *count ? KF_IO_DONE : kf_transport_failure(result, KF_IO_WAIT_TO_WRITE, error);
}

#endif
