/*
 * The brokers seen so far, and the proxy's ports that lead to them: one for each broker on each
 * frontend. A broker's port leads to exactly that broker, which Java clients verify, so the
 * bootstrap port is never advertised.
 */
#ifndef KF_RELAY_BROKER_MAP_H
#define KF_RELAY_BROKER_MAP_H

#include "base/map.h"
#include "event/bus.h"
#include "relay/listener.h"
#include "relay/options.h"
#include "wire/endpoints.h"

struct kf_route {
    struct kf_broker_map *broker_map;
    size_t frontend;
    struct kf_broker *broker;     /* NULL for a bootstrap port */
    struct kf_listener *listener; /* NULL while no port could be had */
};

struct kf_broker {
    int64_t id;
    struct kf_address address;
    char *rack;
    int64_t departed_ms;      /* since when Metadata has left it out, or 0 */
    size_t connections;       /* that have one of its routes */
    bool is_unreachable;      /* by the last attempt */
    struct kf_route routes[]; /* by frontend */
};

/* What a frontend's clients are told, where that was learnt only once the proxy was serving. */
struct kf_advertisement {
    char *host;    /* NULL for the frontend's own */
    json_t *ports; /* from a port of the proxy's, as text, to the number told; or NULL */
};

typedef void kf_route_handler(void *context, const struct kf_route *route, int fd,
                              const struct sockaddr_storage *peer);

/* Set the first five fields, and zero the rest. */
struct kf_broker_map {
    struct event_base *base;
    const struct kf_net_options *options;
    const struct kf_event_bus *bus;
    kf_route_handler *handler;
    void *context;

    struct kf_route *bootstrap_routes;       /* by frontend */
    struct kf_advertisement *advertisements; /* likewise */
    struct kf_map brokers_by_id;
    KF_VEC(struct kf_broker *) brokers;
};

/* Takes the bootstrap ports, so that a busy one is found before anything else starts. */
KF_MUST_USE bool kf_broker_map_open(struct kf_broker_map *broker_map, struct kf_error *error);
/* Starts to accept clients on the bootstrap ports. */
void kf_broker_map_serve(struct kf_broker_map *broker_map);
/* Notes the brokers that a response names, and opens ports for new ones in the order of their ids.
 */
KF_MUST_USE bool kf_broker_map_learn(struct kf_broker_map *broker_map,
                                     const struct kf_message *response, struct kf_error *error);
/* The port that a frontend's clients are told for a broker, which must have been learnt. */
int kf_broker_map_port(const struct kf_broker_map *broker_map, size_t frontend, int32_t node);
/* As kf_frontend_host, unless another host has been advertised since. */
const char *kf_broker_map_host(const struct kf_broker_map *broker_map, size_t frontend);
/* The id of the broker that advertises this address, or KF_UNKNOWN. */
int64_t kf_broker_map_broker_at(const struct kf_broker_map *broker_map,
                                const struct kf_address *address);
/* The host that clients of a frontend are told, or NULL where it depends on the connection. */
const char *kf_frontend_host(const struct kf_frontend *frontend);
/* Forgets the brokers that left the cluster an hour ago, and closes their ports. */
void kf_broker_map_forget(struct kf_broker_map *broker_map);

/* Repeatable. It must come before the map is freed. */
void kf_broker_map_close_ports(struct kf_broker_map *broker_map);
void kf_broker_map_free(struct kf_broker_map *broker_map);

#endif
