#include "http/server.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

#include "relay/clock.h"

enum {
    MOST_PEERS = 256,
    /* Fewer, so that a reset always finds room. */
    MOST_WAITING = 192,
    LARGEST_HEADERS = 16 * 1024,
    /* Up to this a body is read, so that its refusal can be JSON. */
    LARGEST_READ_BODY = 2 << 20,
    MOST_UNREAD = 4 << 20,
    IDLE_SECONDS = 120,
    STREAM_IDLE_SECONDS = 60,
    TICK_MS = 1000,
};

struct kf_peer {
    struct kf_server *server;
    struct bufferevent *socket;
    struct evhttp_connection *connection; /* NULL until its first request; see on_connection */
    struct event *timer, *hangup;
    struct kf_exchange exchange;
    bool waits, lags;
};

static void end_exchange(struct kf_peer *peer)
{
    peer->server->waiting -= peer->waits;
    peer->server->streams -= peer->waits && peer->exchange.is_stream;
    peer->waits = false;
    event_del(peer->timer);
    if (peer->hangup)
        event_free(peer->hangup);
    peer->hangup = NULL;
    kf_exchange_free(&peer->exchange);
}

static void free_peer(struct kf_peer *peer)
{
    struct kf_server *server = peer->server;
    size_t kept = 0;
    for (size_t i = 0; i < server->peers.count; i++)
        if (server->peers.items[i] != peer)
            server->peers.items[kept++] = server->peers.items[i];
    server->peers.count = kept;
    end_exchange(peer);
    event_free(peer->timer);
    free(peer);
}

static void on_close(struct evhttp_connection *connection, void *context)
{
    (void)connection;
    struct kf_peer *peer = context;
    struct evhttp_request *request = peer->exchange.request;
    /* A connection that fails leaves its unanswered request to us. */
    if (request && !evhttp_request_get_connection(request))
        evhttp_request_free(request);
    free_peer(peer);
}

static void on_hangup(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    evhttp_connection_free(((struct kf_peer *)context)->connection);
}

static void begin_waiting(struct kf_peer *peer)
{
    struct kf_server *server = peer->server;
    peer->waits = true;
    server->waiting++;
    server->streams += peer->exchange.is_stream;
    if (peer->exchange.is_stream)
        bufferevent_set_timeouts(peer->socket, NULL, &(struct timeval){STREAM_IDLE_SECONDS, 0});
    /* libevent does not read while a request is open, and so would not see its client go. */
    if (event_base_get_features(server->base) & EV_FEATURE_EARLY_CLOSE) {
        peer->hangup = kf_must(
            event_new(server->base, bufferevent_getfd(peer->socket), EV_CLOSED, on_hangup, peer));
        event_add(peer->hangup, NULL);
    }
}

static void handle(struct kf_peer *peer)
{
    struct kf_server *server = peer->server;
    struct kf_exchange *exchange = &peer->exchange;
    server->handler(server->context, exchange);
    if (exchange->request && !peer->waits && server->waiting >= MOST_WAITING &&
        !exchange->is_stream && !exchange->job)
        kf_reply_error(exchange, KF_HTTP_TOO_MANY, NULL, "%d requests are waiting already",
                       MOST_WAITING);
    if (!exchange->request) {
        end_exchange(peer);
        return;
    }
    if (!peer->waits)
        begin_waiting(peer);
    if (!exchange->is_stream)
        kf_timer_set(peer->timer, exchange->wait_until_ms - kf_now_ms() + 1);
}

/* Before its first request, a peer can be closed only through its socket. */
static void drop_peer(struct kf_peer *peer)
{
    if (peer->connection) {
        evhttp_connection_free(peer->connection);
        return;
    }
    shutdown(bufferevent_getfd(peer->socket), SHUT_RDWR);
    bufferevent_decref(peer->socket);
    free_peer(peer);
}

static void make_room(const struct kf_server *server)
{
    for (size_t i = 0; server->peers.count >= MOST_PEERS && i < server->peers.count; i++) {
        if (!server->peers.items[i]->waits) {
            drop_peer(server->peers.items[i]);
            return;
        }
    }
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_peer *peer = context;
    if (!peer->connection || peer->lags)
        drop_peer(peer);
    else
        handle(peer);
}

/* libevent shows a connection only with its first request. Until then its socket is kept here. */
static struct bufferevent *on_connection(struct event_base *base, void *context)
{
    struct kf_server *server = context;
    struct kf_peer *peer = kf_alloc(sizeof *peer);
    peer->server = server;
    peer->socket = kf_must(server->tls ? bufferevent_openssl_socket_new(
                                             base, -1, kf_must(SSL_new(server->tls)),
                                             BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE)
                                       : bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE));
    bufferevent_incref(peer->socket);
    peer->timer = kf_must(evtimer_new(base, on_timer, peer));
    kf_timer_set(peer->timer, IDLE_SECONDS * INT64_C(1000));
    make_room(server);
    KF_PUSH(&server->peers, peer);
    return peer->socket;
}

static const char *method_of(const struct evhttp_request *request)
{
    switch (evhttp_request_get_command(request)) {
    case EVHTTP_REQ_GET:
        return "GET";
    case EVHTTP_REQ_HEAD:
        return "HEAD";
    case EVHTTP_REQ_POST:
        return "POST";
    case EVHTTP_REQ_PUT:
        return "PUT";
    case EVHTTP_REQ_PATCH:
        return "PATCH";
    case EVHTTP_REQ_DELETE:
        return "DELETE";
    default:
        return "OPTIONS";
    }
}

static void on_request(struct evhttp_request *request, void *context)
{
    const struct kf_server *server = context;
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    for (size_t i = 0; i < server->peers.count; i++) {
        struct kf_peer *peer = server->peers.items[i];
        if (peer->socket != evhttp_connection_get_bufferevent(connection))
            continue;
        if (!peer->connection) {
            peer->connection = connection;
            evhttp_connection_set_closecb(connection, on_close, peer);
            setsockopt(bufferevent_getfd(peer->socket), IPPROTO_TCP, TCP_NODELAY, &(int){1},
                       sizeof(int));
            bufferevent_decref(peer->socket);
        }
        peer->exchange = (struct kf_exchange){request, method_of(request), kf_now_ms()};
        handle(peer);
        return;
    }
    evhttp_send_error(request, KF_HTTP_UNAVAILABLE, NULL);
}

/* Out of file descriptors, it would spin. The next tick tries again. */
static void on_accept_error(struct evconnlistener *listener, void *unused)
{
    (void)unused;
    evconnlistener_disable(listener);
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    kf_server_serve(context);
}

static void keep_quiet(int severity, const char *message)
{
    (void)severity;
    (void)message;
}

bool kf_server_open(struct kf_server *server, const struct kf_address *address,
                    struct kf_error *error)
{
    server->http = kf_must(evhttp_new(server->base));
    server->tick = kf_must(evtimer_new(server->base, on_tick, server));
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST |
                                                 EVHTTP_REQ_PUT | EVHTTP_REQ_PATCH |
                                                 EVHTTP_REQ_DELETE | EVHTTP_REQ_OPTIONS);
    evhttp_set_max_headers_size(server->http, LARGEST_HEADERS);
    evhttp_set_max_body_size(server->http, LARGEST_READ_BODY);
    evhttp_set_timeout(server->http, IDLE_SECONDS);
    evhttp_set_bevcb(server->http, on_connection, server);
    evhttp_set_gencb(server->http, on_request, server);

    event_set_log_callback(keep_quiet);
    errno = 0;
    struct evhttp_bound_socket *bound =
        evhttp_bind_socket_with_handle(server->http, address->host, (uint16_t)address->port);
    int cause = errno;
    event_set_log_callback(NULL);
    if (!bound)
        return KF_FAIL(error, "cannot listen on %s: %s; choose another with --control",
                       kf_address_show(address).text,
                       cause == EADDRINUSE                         ? "the port is already in use"
                       : cause == EADDRNOTAVAIL || cause == EACCES ? strerror(cause)
                                                                   : "the host does not resolve");
    struct sockaddr_storage local = {.ss_family = AF_INET};
    getsockname(evhttp_bound_socket_get_fd(bound), (struct sockaddr *)&local,
                &(socklen_t){sizeof local});
    server->port = kf_address_from_socket(&local).port;
    server->listener = evhttp_bound_socket_get_listener(bound);
    evconnlistener_set_error_cb(server->listener, on_accept_error);
    evconnlistener_disable(server->listener);
    return true;
}

void kf_server_serve(struct kf_server *server)
{
    evconnlistener_enable(server->listener);
    kf_timer_set(server->tick, TICK_MS);
}

void kf_server_wake(const struct kf_server *server)
{
    for (size_t i = 0; server->waiting > server->streams && i < server->peers.count; i++)
        if (server->peers.items[i]->waits && !server->peers.items[i]->exchange.is_stream)
            event_active(server->peers.items[i]->timer, EV_TIMEOUT, 0);
}

size_t kf_server_jobs(const struct kf_server *server)
{
    size_t count = 0;
    for (size_t i = 0; i < server->peers.count; i++)
        count +=
            server->peers.items[i]->exchange.job && server->peers.items[i]->exchange.job->readable;
    return count;
}

void kf_server_broadcast(const struct kf_server *server, uint32_t types, struct kf_bytes line)
{
    struct evbuffer *chunk = kf_must(evbuffer_new());
    for (size_t i = 0; i < server->peers.count; i++) {
        struct kf_peer *peer = server->peers.items[i];
        if (!peer->waits || !(peer->exchange.types & types) || peer->lags)
            continue;
        peer->lags = evbuffer_get_length(bufferevent_get_output(peer->socket)) > MOST_UNREAD;
        if (peer->lags) {
            event_active(peer->timer, EV_TIMEOUT, 0);
            continue;
        }
        evbuffer_add(chunk, line.data, line.size);
        evhttp_send_reply_chunk(peer->exchange.request, chunk);
    }
    evbuffer_free(chunk);
}

void kf_server_free(struct kf_server *server)
{
    if (server->http) {
        evhttp_free(server->http);
        event_free(server->tick);
    }
    for (size_t i = server->peers.count; i-- > 0;) {
        struct kf_peer *silent = server->peers.items[i];
        server->peers.count = 0;
        bufferevent_decref(silent->socket);
        free_peer(silent);
    }
    free(server->peers.items);
    SSL_CTX_free(server->tls);
    *server = (struct kf_server){0};
}
