#include "relay/broker_map.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/text.h"

enum {
    /* Below the ports that systems give to outgoing connections, and Kubernetes to nodes. */
    LOWEST_KEPT_PORT = 20000,
    KEPT_PORTS = 10000,
    /* A broker whose port is busy goes far away, or it would displace the next broker. */
    KEPT_PORT_STEP = 3571,
    FORGET_AFTER_MS = 60 * 60 * 1000,
};

static void on_accept(void *context, int fd, const struct sockaddr_storage *peer)
{
    const struct kf_route *route = context;
    route->broker_map->handler(route->broker_map->context, route, fd, peer);
}

bool kf_broker_map_open(struct kf_broker_map *broker_map, struct kf_error *error)
{
    const struct kf_net_options *options = broker_map->options;

    broker_map->bootstrap_routes = kf_alloc(options->frontends.count * sizeof(struct kf_route));
    broker_map->advertisements =
        kf_alloc(options->frontends.count * sizeof(struct kf_advertisement));
    for (size_t frontend = 0; frontend < options->frontends.count; frontend++) {
        struct kf_listener *listener =
            kf_listener_open(broker_map->base, &options->frontends.items[frontend].listen, error);
        if (!listener)
            return KF_FAIL(error, "%s; choose another with --listen", error->message);
        broker_map->bootstrap_routes[frontend] =
            (struct kf_route){broker_map, frontend, NULL, listener};
    }
    return true;
}

void kf_broker_map_serve(struct kf_broker_map *broker_map)
{
    for (size_t frontend = 0; frontend < broker_map->options->frontends.count; frontend++)
        kf_listener_start(broker_map->bootstrap_routes[frontend].listener, on_accept,
                          &broker_map->bootstrap_routes[frontend]);
}

static void close_route(struct kf_route *route)
{
    kf_listener_close(route->listener);
    route->listener = NULL;
}

/* The system would give the same port again for another address, such as an IPv6 one. */
static bool is_in_use(const struct kf_broker_map *broker_map, int port)
{
    for (size_t i = 0; port && i < broker_map->brokers.count; i++)
        for (size_t frontend = 0; frontend < broker_map->options->frontends.count; frontend++) {
            const struct kf_listener *listener =
                broker_map->brokers.items[i]->routes[frontend].listener;
            if (listener && kf_listener_port(listener) == port)
                return true;
        }
    return false;
}

/* The first free port of `count`, going round from `start` by `step`. */
static struct kf_listener *listen_in_range(const struct kf_route *route, int lowest, int count,
                                           int start, int step, struct kf_error *error)
{
    const struct kf_broker_map *broker_map = route->broker_map;
    const char *host = broker_map->options->frontends.items[route->frontend].listen.host;
    for (int i = 0; i < count; i++) {
        struct kf_address address = kf_address_of(host, lowest + (start + i * step) % count);
        errno = EADDRINUSE;
        if (is_in_use(broker_map, address.port))
            continue;
        struct kf_listener *listener = kf_listener_open(broker_map->base, &address, error);
        if (listener || errno != EADDRINUSE)
            return listener;
    }
    return NULL;
}

/* Of the broker that left the cluster first. False if none that left has one. */
static bool free_departed_port(const struct kf_broker_map *broker_map, size_t frontend)
{
    struct kf_broker *first = NULL;
    for (size_t i = 0; i < broker_map->brokers.count; i++) {
        struct kf_broker *broker = broker_map->brokers.items[i];
        if (broker->departed_ms && broker->routes[frontend].listener &&
            (!first || broker->departed_ms < first->departed_ms))
            first = broker;
    }
    if (first)
        close_route(&first->routes[frontend]);
    return first;
}

static struct kf_listener *open_broker_listener(const struct kf_route *route,
                                                struct kf_error *error)
{
    const struct kf_net_options *options = route->broker_map->options;
    int bootstrap_port = options->frontends.items[route->frontend].listen.port;
    if (!options->lowest_port && options->keeps_ports && bootstrap_port) {
        uint64_t hash = kf_random_next(&(uint64_t){(uint64_t)bootstrap_port}) % KEPT_PORTS;
        return listen_in_range(route, LOWEST_KEPT_PORT, KEPT_PORTS,
                               (int)((hash + (uint64_t)route->broker->id) % KEPT_PORTS),
                               KEPT_PORT_STEP, error);
    }
    int count = options->highest_port - options->lowest_port + 1;
    do {
        struct kf_listener *listener =
            listen_in_range(route, options->lowest_port, count, 0, 1, error);
        if (listener || errno != EADDRINUSE || !options->lowest_port)
            return listener;
    } while (free_departed_port(route->broker_map, route->frontend));
    kf_error_set(error,
                 "every port of --ports %d-%d is in use; each broker needs one for each --listen",
                 options->lowest_port, options->highest_port);
    return NULL;
}

static struct kf_broker *find_broker(const struct kf_broker_map *broker_map, int64_t id)
{
    return kf_map_get(&broker_map->brokers_by_id, kf_number_key(&id));
}

static struct kf_broker *add_broker(struct kf_broker_map *broker_map, int64_t id)
{
    size_t frontends = broker_map->options->frontends.count;
    struct kf_broker *broker = kf_alloc(sizeof *broker + frontends * sizeof broker->routes[0]);
    broker->id = id;
    for (size_t frontend = 0; frontend < frontends; frontend++)
        broker->routes[frontend] = (struct kf_route){broker_map, frontend, broker, NULL};
    kf_map_put(&broker_map->brokers_by_id, kf_number_key(&id), broker);
    KF_PUSH(&broker_map->brokers, broker);
    return broker;
}

struct discovery {
    struct kf_broker_map *broker_map;
    KF_VEC(struct kf_broker *) without_port;
};

static bool learn_endpoint(const struct kf_endpoint *endpoint, void *context)
{
    struct discovery *discovery = context;
    struct kf_broker_map *broker_map = discovery->broker_map;
    struct kf_broker *broker = find_broker(broker_map, endpoint->node);
    if (!broker)
        broker = add_broker(broker_map, endpoint->node);
    broker->departed_ms = 0;
    for (size_t frontend = 0; frontend < broker_map->options->frontends.count; frontend++)
        if (!broker->routes[frontend].listener)
            KF_PUSH(&discovery->without_port, broker);

    struct kf_address address = kf_address_of(kf_text(endpoint->host), (int)endpoint->port->number);
    const char *rack = endpoint->rack ? kf_text(endpoint->rack) : broker->rack;
    if (kf_address_equal(&address, &broker->address) && kf_text_equal(rack, broker->rack))
        return true;
    broker->address = address;
    kf_replace(&broker->rack, rack);
    struct kf_event event = {KF_EVENT_BROKER,
                             .broker = {broker->id, address.port, address.host, broker->rack}};
    kf_bus_emit(broker_map->bus, &event);
    return true;
}

static int compare_ids(const void *left, const void *right)
{
    return kf_compare((*(struct kf_broker *const *)left)->id,
                      (*(struct kf_broker *const *)right)->id);
}

static bool open_route(struct kf_route *route, struct kf_error *error)
{
    if (route->listener)
        return true;
    route->listener = open_broker_listener(route, error);
    if (!route->listener)
        return KF_FAIL(error, "no port for broker %" PRId64 ": %s", route->broker->id,
                       error->message);
    kf_listener_start(route->listener, on_accept, route);
    return true;
}

bool kf_broker_map_learn(struct kf_broker_map *broker_map, const struct kf_message *response,
                         struct kf_error *error)
{
    struct discovery discovery = {broker_map};
    /* Only Metadata lists them all. */
    for (size_t i = 0; response->api->key == KF_API_METADATA && i < broker_map->brokers.count; i++)
        if (!broker_map->brokers.items[i]->departed_ms)
            broker_map->brokers.items[i]->departed_ms = broker_map->bus->now_ms();
    kf_endpoints_visit(response, learn_endpoint, &discovery);
    if (discovery.without_port.count)
        qsort(discovery.without_port.items, discovery.without_port.count,
              sizeof *discovery.without_port.items, compare_ids);
    bool opened = true;
    for (size_t frontend = 0; frontend < broker_map->options->frontends.count; frontend++)
        for (size_t i = 0; opened && i < discovery.without_port.count; i++)
            opened = open_route(&discovery.without_port.items[i]->routes[frontend], error);
    free(discovery.without_port.items);
    return opened;
}

int kf_broker_map_port(const struct kf_broker_map *broker_map, size_t frontend, int32_t node)
{
    int port = kf_listener_port(find_broker(broker_map, node)->routes[frontend].listener);
    char key[16];
    snprintf(key, sizeof key, "%d", port);
    const json_t *told = json_object_get(broker_map->advertisements[frontend].ports, key);
    return told ? (int)json_integer_value(told) : port;
}

const char *kf_broker_map_host(const struct kf_broker_map *broker_map, size_t frontend)
{
    const char *host = broker_map->advertisements[frontend].host;
    return host ? host : kf_frontend_host(&broker_map->options->frontends.items[frontend]);
}

int64_t kf_broker_map_broker_at(const struct kf_broker_map *broker_map,
                                const struct kf_address *address)
{
    for (size_t i = 0; i < broker_map->brokers.count; i++)
        if (kf_address_equal(&broker_map->brokers.items[i]->address, address))
            return broker_map->brokers.items[i]->id;
    return KF_UNKNOWN;
}

const char *kf_frontend_host(const struct kf_frontend *frontend)
{
    if (frontend->advertised[0])
        return frontend->advertised;
    return kf_host_is_wildcard(frontend->listen.host) ? NULL : frontend->listen.host;
}

void kf_broker_map_forget(struct kf_broker_map *broker_map)
{
    size_t kept = 0;
    for (size_t i = 0; i < broker_map->brokers.count; i++) {
        struct kf_broker *broker = broker_map->brokers.items[i];
        if (!broker->departed_ms || broker->connections ||
            broker_map->bus->now_ms() < broker->departed_ms + FORGET_AFTER_MS) {
            broker_map->brokers.items[kept++] = broker;
            continue;
        }
        kf_bus_emit(
            broker_map->bus,
            &(struct kf_event){KF_EVENT_BROKER, .broker = {broker->id, 0, broker->address.host}});
        for (size_t frontend = 0; frontend < broker_map->options->frontends.count; frontend++)
            close_route(&broker->routes[frontend]);
        kf_map_remove(&broker_map->brokers_by_id, kf_number_key(&broker->id));
        free(broker->rack);
        free(broker);
    }
    broker_map->brokers.count = kept;
}

void kf_broker_map_close_ports(struct kf_broker_map *broker_map)
{
    for (size_t frontend = 0;
         broker_map->bootstrap_routes && frontend < broker_map->options->frontends.count;
         frontend++) {
        close_route(&broker_map->bootstrap_routes[frontend]);
        for (size_t i = 0; i < broker_map->brokers.count; i++)
            close_route(&broker_map->brokers.items[i]->routes[frontend]);
    }
}

void kf_broker_map_free(struct kf_broker_map *broker_map)
{
    for (size_t frontend = 0;
         broker_map->bootstrap_routes && frontend < broker_map->options->frontends.count;
         frontend++) {

        free(broker_map->advertisements[frontend].host);
        json_decref(broker_map->advertisements[frontend].ports);
    }
    for (size_t i = 0; i < broker_map->brokers.count; i++) {
        free(broker_map->brokers.items[i]->rack);
        free(broker_map->brokers.items[i]);
    }
    free(broker_map->brokers.items);
    free(broker_map->bootstrap_routes);
    free(broker_map->advertisements);
    kf_map_free(&broker_map->brokers_by_id, NULL);
}
