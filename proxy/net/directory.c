#include "net/directory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

static void on_visit(void *context, int fd, const struct sockaddr_storage *peer)
{
    const struct kf_route *route = context;
    route->directory->visitor(route->directory->context, route, fd, peer);
}

bool kf_directory_open(struct kf_directory *directory, struct kf_error *error)
{
    const struct kf_net_options *options = directory->options;
    directory->next_port = options->lowest_port;
    directory->bootstrap_routes = kf_alloc(options->fronts.count * sizeof(struct kf_route));
    directory->advertisements = kf_alloc(options->fronts.count * sizeof(struct kf_advertisement));
    for (size_t front = 0; front < options->fronts.count; front++) {
        struct kf_door *door =
            kf_door_open(directory->base, &options->fronts.items[front].listen, error);
        if (!door)
            return KF_FAIL(error, "%s; choose another with --listen", error->message);
        directory->bootstrap_routes[front] = (struct kf_route){directory, front, NULL, door};
    }
    return true;
}

void kf_directory_serve(struct kf_directory *directory)
{
    for (size_t front = 0; front < directory->options->fronts.count; front++)
        kf_door_man(directory->bootstrap_routes[front].door, on_visit,
                    &directory->bootstrap_routes[front]);
}

static struct kf_door *open_broker_door(struct kf_directory *directory, size_t front,
                                        struct kf_error *error)
{
    const struct kf_net_options *options = directory->options;
    struct kf_address address = kf_address_of(options->fronts.items[front].listen.host, 0);
    if (!options->lowest_port)
        return kf_door_open(directory->base, &address, error);
    while (directory->next_port <= options->highest_port) {
        address.port = directory->next_port;
        struct kf_door *door = kf_door_open(directory->base, &address, error);
        if (!door && errno != EADDRINUSE)
            return NULL;
        directory->next_port++;
        if (door)
            return door;
    }
    kf_error_set(error,
                 "every port of --ports %d-%d is in use; each broker needs one for each --listen",
                 options->lowest_port, options->highest_port);
    return NULL;
}

static struct kf_broker *find_broker(const struct kf_directory *directory, int64_t id)
{
    return kf_map_get(&directory->brokers_by_id, kf_number_key(&id));
}

static struct kf_broker *add_broker(struct kf_directory *directory, int64_t id)
{
    size_t fronts = directory->options->fronts.count;
    struct kf_broker *broker = kf_alloc(sizeof *broker + fronts * sizeof broker->routes[0]);
    broker->id = id;
    for (size_t front = 0; front < fronts; front++)
        broker->routes[front] = (struct kf_route){directory, front, broker, NULL};
    kf_map_put(&directory->brokers_by_id, kf_number_key(&id), broker);
    KF_PUSH(&directory->brokers, broker);
    return broker;
}

struct lesson {
    struct kf_directory *directory;
    KF_VEC(struct kf_broker *) doorless;
};

static bool learn_endpoint(const struct kf_endpoint *endpoint, void *context)
{
    struct lesson *lesson = context;
    struct kf_directory *directory = lesson->directory;
    struct kf_broker *broker = find_broker(directory, endpoint->node);
    if (!broker)
        broker = add_broker(directory, endpoint->node);
    if (!broker->routes[directory->options->fronts.count - 1].door)
        KF_PUSH(&lesson->doorless, broker);

    struct kf_address address = kf_address_of(kf_text(endpoint->host), (int)endpoint->port->number);
    const char *rack = endpoint->rack ? kf_text(endpoint->rack) : broker->rack;
    if (kf_address_equal(&address, &broker->address) && kf_text_equal(rack, broker->rack))
        return true;
    broker->address = address;
    kf_replace(&broker->rack, rack);
    struct kf_event event = {KF_EVENT_BROKER,
                             .broker = {broker->id, address.port, address.host, broker->rack}};
    kf_stream_emit(directory->stream, &event);
    return true;
}

static int compare_ids(const void *left, const void *right)
{
    return kf_compare((*(struct kf_broker *const *)left)->id,
                      (*(struct kf_broker *const *)right)->id);
}

static bool open_route(struct kf_route *route, struct kf_error *error)
{
    if (route->door)
        return true;
    route->door = open_broker_door(route->directory, route->front, error);
    if (!route->door)
        return KF_FAIL(error, "no port for broker %" PRId64 ": %s", route->broker->id,
                       error->message);
    kf_door_man(route->door, on_visit, route);
    return true;
}

bool kf_directory_learn(struct kf_directory *directory, const struct kf_message *response,
                        struct kf_error *error)
{
    struct lesson lesson = {directory};
    kf_endpoints_visit(response, learn_endpoint, &lesson);
    if (lesson.doorless.count)
        qsort(lesson.doorless.items, lesson.doorless.count, sizeof *lesson.doorless.items,
              compare_ids);
    bool opened = true;
    for (size_t front = 0; front < directory->options->fronts.count; front++)
        for (size_t i = 0; opened && i < lesson.doorless.count; i++)
            opened = open_route(&lesson.doorless.items[i]->routes[front], error);
    free(lesson.doorless.items);
    return opened;
}

int kf_directory_port(const struct kf_directory *directory, size_t front, int32_t node)
{
    int port = kf_door_port(find_broker(directory, node)->routes[front].door);
    char key[16];
    snprintf(key, sizeof key, "%d", port);
    const json_t *told = json_object_get(directory->advertisements[front].ports, key);
    return told ? (int)json_integer_value(told) : port;
}

const char *kf_directory_host(const struct kf_directory *directory, size_t front)
{
    const char *host = directory->advertisements[front].host;
    return host ? host : kf_front_host(&directory->options->fronts.items[front]);
}

int64_t kf_directory_broker_at(const struct kf_directory *directory,
                               const struct kf_address *address)
{
    for (size_t i = 0; i < directory->brokers.count; i++)
        if (kf_address_equal(&directory->brokers.items[i]->address, address))
            return directory->brokers.items[i]->id;
    return KF_UNKNOWN;
}

const char *kf_front_host(const struct kf_front *front)
{
    if (front->advertised[0])
        return front->advertised;
    return kf_host_is_wildcard(front->listen.host) ? NULL : front->listen.host;
}

void kf_directory_free(struct kf_directory *directory)
{
    for (size_t front = 0; directory->bootstrap_routes && front < directory->options->fronts.count;
         front++) {
        kf_door_close(directory->bootstrap_routes[front].door);
        free(directory->advertisements[front].host);
        json_decref(directory->advertisements[front].ports);
        for (size_t i = 0; i < directory->brokers.count; i++)
            kf_door_close(directory->brokers.items[i]->routes[front].door);
    }
    for (size_t i = 0; i < directory->brokers.count; i++) {
        free(directory->brokers.items[i]->rack);
        free(directory->brokers.items[i]);
    }
    free(directory->brokers.items);
    free(directory->bootstrap_routes);
    free(directory->advertisements);
    kf_map_free(&directory->brokers_by_id, NULL);
}
