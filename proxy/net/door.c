#include "net/door.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "net/transport.h"

enum { ACCEPTS_PER_TURN = 64, TRIES_FOR_A_SHARED_PORT = 8 };

struct kf_door {
    KF_VEC(struct event *) sockets;
    int port;
    kf_door_visitor *visitor;
    void *context;
};

/* Held back so that, with no descriptor left, a client can still be accepted and turned away. */
static int spare_fd = -1;

static void reserve_spare(void)
{
    if (spare_fd < 0)
        spare_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static void turn_away(const struct kf_door *door, int listening_fd)
{
    struct sockaddr_storage peer = {0};
    close(spare_fd);
    spare_fd = -1;
    int fd = accept(listening_fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer});
    if (fd >= 0) {
        kf_transport_close(&(struct kf_transport){fd}, true);
        door->visitor(door->context, -1, &peer);
    }
    reserve_spare();
}

static void on_knock(evutil_socket_t listening_fd, short what, void *context)
{
    (void)what;
    const struct kf_door *door = context;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        struct sockaddr_storage peer = {0};
        int fd = accept(listening_fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer});
        if (fd < 0 && (errno == EMFILE || errno == ENFILE))
            turn_away(door, listening_fd);
        if (fd < 0)
            return;
        evutil_make_socket_nonblocking(fd);
        evutil_make_socket_closeonexec(fd);
        door->visitor(door->context, fd, &peer);
    }
}

static bool listen_at(struct kf_door *door, struct event_base *base, const struct addrinfo *where)
{
    struct sockaddr_storage local = {0};
    memcpy(&local, where->ai_addr, where->ai_addrlen);
    if (local.ss_family == AF_INET)
        ((struct sockaddr_in *)&local)->sin_port = htons((uint16_t)door->port);
    else
        ((struct sockaddr_in6 *)&local)->sin6_port = htons((uint16_t)door->port);

    int fd = socket(where->ai_family, SOCK_STREAM, 0);
    if (fd < 0)
        return false;
    if (evutil_make_listen_socket_reuseable(fd) || evutil_make_socket_nonblocking(fd) ||
        evutil_make_socket_closeonexec(fd) ||
        bind(fd, (struct sockaddr *)&local, where->ai_addrlen) || listen(fd, SOMAXCONN) ||
        getsockname(fd, (struct sockaddr *)&local, &(socklen_t){sizeof local})) {
        int error = errno;
        close(fd);
        errno = error;
        return false;
    }
    door->port = kf_address_from_socket(&local).port;
    KF_PUSH(&door->sockets, kf_must(event_new(base, fd, EV_READ | EV_PERSIST, on_knock, door)));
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
static struct kf_door *listen_at_all(struct event_base *base, const struct addrinfo *list, int port)
{
    struct kf_door *door = kf_alloc(sizeof *door);
    door->port = port;
    int error = 0;
    for (const struct addrinfo *each = list; each && error != EADDRINUSE; each = each->ai_next)
        if (!is_listed_before(list, each) && !listen_at(door, base, each))
            error = errno;
    if (door->sockets.count && error != EADDRINUSE)
        return door;
    kf_door_close(door);
    errno = error;
    return NULL;
}

struct kf_door *kf_door_open(struct event_base *base, const struct kf_address *address,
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
    struct kf_door *door = NULL;
    for (int tries = address->port ? 1 : TRIES_FOR_A_SHARED_PORT; !door && tries--;)
        door = listen_at_all(base, list, address->port);
    int cause = errno;
    if (!door)
        kf_error_set(error, "cannot listen on %s: %s", shown.text,
                     cause == EADDRINUSE ? "the port is already in use" : strerror(cause));
    freeaddrinfo(list);
    errno = cause;
    return door;
}

void kf_door_man(struct kf_door *door, kf_door_visitor *visitor, void *context)
{
    door->visitor = visitor;
    door->context = context;
    for (size_t i = 0; i < door->sockets.count; i++)
        event_add(door->sockets.items[i], NULL);
}

int kf_door_port(const struct kf_door *door)
{
    return door->port;
}

void kf_door_close(struct kf_door *door)
{
    if (!door)
        return;
    for (size_t i = 0; i < door->sockets.count; i++) {
        int fd = event_get_fd(door->sockets.items[i]);
        event_free(door->sockets.items[i]);
        close(fd);
    }
    free(door->sockets.items);
    free(door);
}
