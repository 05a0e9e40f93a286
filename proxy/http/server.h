/*
 * The control port's connections, on libevent's HTTP server.
 *
 *   idle --a request--> handled --answered--> idle
 *                        |   ^
 *           no answer yet v   | woken, or its time is up
 *                        waiting      a stream stays so until its reader goes or falls behind
 */
#ifndef KF_HTTP_SERVER_H
#define KF_HTTP_SERVER_H

#include <openssl/ssl.h>

#include "http/exchange.h"
#include "relay/address.h"

/* Answers, starts a stream, or leaves the exchange to wait until its `wait_until_ms`. */
typedef void kf_request_handler(void *context, struct kf_exchange *exchange);

/* Set the first four fields, and zero the rest. */
struct kf_server {
    struct event_base *base;
    kf_request_handler *handler;
    void *context;
    SSL_CTX *tls; /* or NULL; it may be replaced at any time */

    struct evhttp *http;
    struct evconnlistener *listener;
    struct event *tick;
    int port;
    KF_VEC(struct kf_peer *) peers; /* oldest first */
    size_t waiting, streams;        /* the first counts the second too */
};

/* Takes the port. Clients queue until kf_server_serve. */
KF_MUST_USE bool kf_server_open(struct kf_server *server, const struct kf_address *address,
                                struct kf_error *error);
void kf_server_serve(struct kf_server *server);
/* Has each waiting request handled again, once the work at hand is done. */
void kf_server_wake(const struct kf_server *server);
/* How many requests have a job that is still running. */
size_t kf_server_jobs(const struct kf_server *server);
/* Writes to each stream that wants any of `types`. */
void kf_server_broadcast(const struct kf_server *server, uint32_t types, struct kf_bytes line);
void kf_server_free(struct kf_server *server);

#endif
