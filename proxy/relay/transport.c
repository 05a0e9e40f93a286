#include "relay/transport.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "relay/tls.h"

enum { LEAST_MARK = 64 * 1024, MOST_MARK = 1024 * 1024 };

struct kf_transport kf_transport_of(int fd, SSL *tls)
{
    int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    if (tls && !SSL_set_fd(tls, fd))
        kf_must(NULL);
    return (struct kf_transport){.fd = fd, .tls = tls};
}

static enum kf_io broken(int cause, struct kf_error *error)
{
    kf_error_set(error, "%s", cause ? strerror(cause) : "the connection was closed");
    return KF_IO_BROKEN;
}

enum kf_io kf_transport_failure(ssize_t result, enum kf_io wait, struct kf_error *error)
{
    if (result == 0)
        return KF_IO_END;
    return errno == EAGAIN || errno == EINTR ? wait : broken(errno, error);
}

static enum kf_io tls_result(struct kf_transport *transport, int result, struct kf_error *error)
{
    int cause = errno;
    int kind = result > 0 ? SSL_ERROR_NONE : SSL_get_error(transport->tls, result);
    if (kind == SSL_ERROR_NONE)
        return KF_IO_DONE;
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE)
        return kind == SSL_ERROR_WANT_READ ? KF_IO_WAIT_TO_READ : KF_IO_WAIT_TO_WRITE;
    if (kind == SSL_ERROR_ZERO_RETURN && SSL_is_init_finished(transport->tls))
        return KF_IO_END;
    transport->broken = true;
    return kf_tls_explain(transport->tls, error) ? KF_IO_MISTAKE : broken(cause, error);
}

enum kf_io kf_transport_handshake(struct kf_transport *transport, struct kf_error *error)
{
    ERR_clear_error();
    errno = 0;
    return tls_result(transport, SSL_do_handshake(transport->tls), error);
}

enum kf_io kf_transport_read_tls(struct kf_transport *transport, uint8_t *into, size_t room,
                                 size_t *count, struct kf_error *error)
{
    *count = 0;
    ERR_clear_error();
    return tls_result(transport, SSL_read_ex(transport->tls, into, room, count), error);
}

/* Otherwise each TLS record is a packet, and wakes the peer. */
static void gather_segments(int fd, int gathers)
{
#ifdef HAVE_LINUX_TCP
    setsockopt(fd, IPPROTO_TCP, TCP_CORK, &gathers, sizeof gathers);
#else
    (void)fd;
    (void)gathers;
#endif
}

enum kf_io kf_transport_write_tls(struct kf_transport *transport, struct kf_bytes bytes,
                                  size_t *count, struct kf_error *error)
{
    enum kf_io result = KF_IO_DONE;
    bool is_large = bytes.size > 2 * KF_TLS_RECORD;
    ERR_clear_error();
    if (is_large)
        gather_segments(transport->fd, true);
    for (*count = 0; result == KF_IO_DONE && *count < bytes.size;) {
        size_t size = KF_MIN(bytes.size - *count, KF_TLS_RECORD);
        result =
            tls_result(transport, SSL_write(transport->tls, bytes.data + *count, (int)size), error);
        *count += result == KF_IO_DONE ? size : 0;
    }
    int cause = errno;
    if (is_large)
        gather_segments(transport->fd, false);
    return result == KF_IO_END ? broken(cause, error) : result;
}

void kf_transport_expect(struct kf_transport *transport, size_t count)
{
#ifdef HAVE_LINUX_TCP
    size_t certain = count - KF_MIN(count, transport->tls ? KF_TLS_READ_AHEAD + KF_TLS_RECORD : 0);
    int mark = certain < LEAST_MARK ? 0 : (int)KF_MIN(certain, MOST_MARK);
    if (mark != transport->low_mark)
        setsockopt(transport->fd, SOL_SOCKET, SO_RCVLOWAT, &(int){KF_MAX(mark, 1)}, sizeof mark);
    transport->low_mark = mark;
#else
    /* Elsewhere a mark above the socket's buffer may never be reached. */
    (void)transport;
    (void)count;
#endif
}

bool kf_transport_has_unread(const struct kf_transport *transport)
{
    return transport->tls && SSL_has_pending(transport->tls);
}

void kf_transport_close(struct kf_transport *transport, bool reset)
{
    if (transport->tls && !reset && !transport->broken && SSL_is_init_finished(transport->tls))
        SSL_shutdown(transport->tls);
    SSL_free(transport->tls);
    if (reset)
        setsockopt(transport->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger));
    close(transport->fd);
    *transport = (struct kf_transport){.fd = -1};
}
