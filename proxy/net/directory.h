/*
 * The brokers seen so far, and the proxy's ports that lead to them: one for each broker on each
 * front. A broker's port leads to exactly that broker, which Java clients verify, so the bootstrap
 * port is never advertised.
 */
#ifndef KF_NET_DIRECTORY_H
#define KF_NET_DIRECTORY_H

#include "base/map.h"
#include "event/stream.h"
#include "net/door.h"
#include "net/options.h"
#include "wire/endpoints.h"

struct kf_route {
    struct kf_directory *directory;
    size_t front;
    const struct kf_broker *broker; /* NULL for a bootstrap port */
    struct kf_door *door;           /* NULL while no port could be had */
};

struct kf_broker {
    int64_t id;
    struct kf_address address;
    char *rack;
    struct kf_route routes[]; /* by front */
};

/* What a front's clients are told, where that was learnt only once the proxy was serving. */
struct kf_advertisement {
    char *host;    /* NULL for the front's own */
    json_t *ports; /* from a port of the proxy's, as text, to the number told; or NULL */
};

typedef void kf_route_visitor(void *context, const struct kf_route *route, int fd,
                              const struct sockaddr_storage *peer);

/* Set the first five fields, and zero the rest. */
struct kf_directory {
    struct event_base *base;
    const struct kf_net_options *options;
    const struct kf_stream *stream;
    kf_route_visitor *visitor;
    void *context;

    struct kf_route *bootstrap_routes;       /* by front */
    struct kf_advertisement *advertisements; /* likewise */
    struct kf_map brokers_by_id;
    KF_VEC(struct kf_broker *) brokers;
    int next_port;
};

/* Takes the bootstrap ports, so that a busy one is found before anything else starts. */
KF_MUST_USE bool kf_directory_open(struct kf_directory *directory, struct kf_error *error);
/* Starts to accept clients on the bootstrap ports. */
void kf_directory_serve(struct kf_directory *directory);
/* Notes the brokers that a response names, and opens ports for new ones in the order of their ids.
 */
KF_MUST_USE bool kf_directory_learn(struct kf_directory *directory,
                                    const struct kf_message *response, struct kf_error *error);
/* The port that a front's clients are told for a broker, which must have been learnt. */
int kf_directory_port(const struct kf_directory *directory, size_t front, int32_t node);
/* As kf_front_host, unless another host has been advertised since. */
const char *kf_directory_host(const struct kf_directory *directory, size_t front);
/* The id of the broker that advertises this address, or KF_UNKNOWN. */
int64_t kf_directory_broker_at(const struct kf_directory *directory,
                               const struct kf_address *address);
/* The host that clients of a front are told, or NULL where it depends on the connection. */
const char *kf_front_host(const struct kf_front *front);
void kf_directory_free(struct kf_directory *directory);

#endif
