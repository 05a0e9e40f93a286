#include "relay/listener.h"

#include <errno.h>
#include <event2/listener.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "relay/clock.h"
#include "relay/transport.h"

enum { TRIES_FOR_A_SHARED_PORT = 8, ACCEPTS_AT_ONCE = 32 };

struct kf_listener {
    KF_VEC(struct evconnlistener *) sockets;
    int port;
    kf_accept_handler *handler;
    void *context;
    struct event *resume;
    size_t accepted;
};

/* Held back so that, with no descriptor left, a client can still be accepted and turned away. */
static int spare_fd = -1;

static void reserve_spare(void)
{
    if (spare_fd < 0)
        spare_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static void on_accept_error(struct evconnlistener *socket, void *context)
{
    const struct kf_listener *listener = context;
    struct sockaddr_storage peer = {0};
    if (errno != EMFILE && errno != ENFILE)
        return;
    close(spare_fd);
    spare_fd = -1;
    int fd =
        accept(evconnlistener_get_fd(socket), (struct sockaddr *)&peer, &(socklen_t){sizeof peer});
    if (fd >= 0) {
        kf_transport_close(&(struct kf_transport){fd}, true);
        listener->handler(listener->context, -1, &peer);
    }
    reserve_spare();
}

static void on_accept(struct evconnlistener *socket, evutil_socket_t fd, struct sockaddr *address,
                      int size, void *context)
{
    struct kf_listener *listener = context;
    /* libevent would accept a whole burst before it relays anything. */
    if (++listener->accepted % ACCEPTS_AT_ONCE == 0) {
        evconnlistener_disable(socket);
        kf_timer_set_us(listener->resume, 0);
    }
    struct sockaddr_storage peer = {0};
    memcpy(&peer, address, (size_t)size);
    listener->handler(listener->context, fd, &peer);
}

static void on_resume(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_listener *listener = context;
    kf_listener_start(listener, listener->handler, listener->context);
}

static bool listen_at(struct kf_listener *listener, struct event_base *base,
                      const struct addrinfo *where)
{
    struct sockaddr_storage local = {0};
    memcpy(&local, where->ai_addr, where->ai_addrlen);
    kf_address_set_port(&local, listener->port);
    struct evconnlistener *socket = evconnlistener_new_bind(
        base, on_accept, listener,
        LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE | LEV_OPT_DISABLED,
        SOMAXCONN, (struct sockaddr *)&local, (int)where->ai_addrlen);
    if (!socket)
        return false;
    evconnlistener_set_error_cb(socket, on_accept_error);
    getsockname(evconnlistener_get_fd(socket), (struct sockaddr *)&local,
                &(socklen_t){sizeof local});
    listener->port = kf_address_from_socket(&local).port;
    KF_PUSH(&listener->sockets, socket);
    return true;
}

static bool is_listed_before(const struct addrinfo *list, const struct addrinfo *entry)
{
    for (; list != entry; list = list->ai_next)
        if (list->ai_addrlen == entry->ai_addrlen &&
            memcmp(list->ai_addr, entry->ai_addr, entry->ai_addrlen) == 0)
            return true;
    return false;
}

/* A name such as localhost may list an address family that this host has switched off. */
static struct kf_listener *listen_at_all(struct event_base *base, const struct addrinfo *list,
                                         int port)
{
    struct kf_listener *listener = kf_alloc(sizeof *listener);
    listener->port = port;
    listener->resume = kf_must(evtimer_new(base, on_resume, listener));
    int error = 0;
    for (const struct addrinfo *each = list; each && error != EADDRINUSE; each = each->ai_next)
        if (!is_listed_before(list, each) && !listen_at(listener, base, each))
            error = errno;
    if (listener->sockets.count && error != EADDRINUSE)
        return listener;
    kf_listener_close(listener);
    errno = error;
    return NULL;
}

struct kf_listener *kf_listener_open(struct event_base *base, const struct kf_address *address,
                                     struct kf_error *error)
{
    struct addrinfo *list;
    struct kf_address_text shown = kf_address_show(address);
    reserve_spare();
    if (getaddrinfo(address->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &list)) {
        kf_error_set(error, "cannot listen on %s: the host name does not resolve", shown.text);
        errno = EADDRNOTAVAIL;
        return NULL;
    }
    struct kf_listener *listener = NULL;
    for (int tries = address->port ? 1 : TRIES_FOR_A_SHARED_PORT; !listener && tries--;)
        listener = listen_at_all(base, list, address->port);
    int cause = errno;
    if (!listener)
        kf_error_set(error, "cannot listen on %s: %s", shown.text,
                     cause == EADDRINUSE ? "the port is already in use" : strerror(cause));
    freeaddrinfo(list);
    errno = cause;
    return listener;
}

void kf_listener_start(struct kf_listener *listener, kf_accept_handler *handler, void *context)
{
    listener->handler = handler;
    listener->context = context;
    for (size_t i = 0; i < listener->sockets.count; i++)
        evconnlistener_enable(listener->sockets.items[i]);
}

int kf_listener_port(const struct kf_listener *listener)
{
    return listener->port;
}

void kf_listener_close(struct kf_listener *listener)
{
    if (!listener)
        return;
    for (size_t i = 0; i < listener->sockets.count; i++)
        evconnlistener_free(listener->sockets.items[i]);
    event_free(listener->resume);
    free(listener->sockets.items);
    free(listener);
}
