#include "capture/brokers.h"

#include <stdlib.h>

#include "base/text.h"
#include "wire/endpoints.h"
#include "wire/places.h"

/* Of coordinators and of leaders. They are only hints, so past this they are forgotten. */
enum { MOST_HINTS = 50000 };

struct advertised {
    int64_t id, port;
    char *host, *rack;
};

struct lesson {
    struct kf_brokers *brokers;
    struct kf_server *server;
    const struct kf_topic_table *topics;
    const struct kf_event_bus *bus;
};

static struct kf_bytes key_of(const struct kf_tcp_end *end)
{
    return (struct kf_bytes){(const uint8_t *)end, sizeof *end};
}

struct kf_server *kf_brokers_server(const struct kf_brokers *brokers, const struct kf_tcp_end *end)
{
    return kf_map_get(&brokers->servers, key_of(end));
}

struct kf_server *kf_brokers_add_server(struct kf_brokers *brokers, const struct kf_tcp_end *end)
{
    struct kf_server *server = kf_brokers_server(brokers, end);
    if (!server) {
        server = kf_map_get_or_add(&brokers->servers, key_of(end), sizeof *server);
        *server = (struct kf_server){*end, KF_UNKNOWN};
    }
    return server;
}

static bool learn_endpoint(const struct kf_endpoint *endpoint, void *context)
{
    const struct lesson *lesson = context;
    int64_t id = endpoint->node;
    struct advertised *broker =
        kf_map_get_or_add(&lesson->brokers->advertised, kf_number_key(&id), sizeof *broker);
    const char *host = kf_text(endpoint->host);
    const char *rack = endpoint->rack ? kf_text(endpoint->rack) : broker->rack;
    if (kf_text_equal(host, broker->host) && broker->port == endpoint->port->number &&
        kf_text_equal(rack, broker->rack))
        return true;
    broker->id = id;
    broker->port = endpoint->port->number;
    kf_replace(&broker->host, host);
    if (endpoint->rack)
        kf_replace(&broker->rack, rack);
    kf_bus_emit(lesson->bus, &(struct kf_event){KF_EVENT_BROKER,
                                                .broker = {id, broker->port, host, broker->rack}});
    return true;
}

static void put_hint(struct kf_map *hints, const char *name, int64_t id)
{
    if (hints->count == MOST_HINTS)
        kf_map_free(hints, free);
    if (name && id >= 0)
        *(int64_t *)kf_map_get_or_add(hints, kf_text_key(name), sizeof id) = id;
}

static void take_hint(struct kf_server *server, const struct kf_map *hints, const char *name)
{
    const int64_t *id = name ? kf_map_get(hints, kf_text_key(name)) : NULL;
    if (id && server->inferred_id == KF_UNKNOWN)
        server->inferred_id = *id;
}

static void learn_coordinators(struct kf_brokers *brokers, const struct kf_value *request,
                               const struct kf_value *response)
{
    const struct kf_value *batch = kf_get(response, "Coordinators");
    if (kf_get_number(request, "KeyType") > 0)
        return;
    if (!batch && !kf_get_number(response, "ErrorCode"))
        put_hint(&brokers->coordinators, kf_get_text(request, "Key"),
                 kf_get_number(response, "NodeId"));
    KF_EACH (each, batch)
        if (!kf_get_number(each, "ErrorCode"))
            put_hint(&brokers->coordinators, kf_get_text(each, "Key"),
                     kf_get_number(each, "NodeId"));
}

static void learn_leader(const struct kf_place *place, void *context)
{
    const struct lesson *lesson = context;
    if (!place->topic || place->partition == KF_WHOLE_TOPIC)
        return;
    char *name = kf_format("%s/%d", place->topic, place->partition);
    put_hint(&lesson->brokers->leaders, name, kf_get_number(place->entry, "LeaderId"));
    free(name);
}

static void infer_from_leader(const struct kf_place *place, void *context)
{
    const struct lesson *lesson = context;
    const char *topic =
        place->topic_id ? kf_topic_table_name(lesson->topics, place->topic_id) : place->topic;
    if (!topic || place->partition == KF_WHOLE_TOPIC)
        return;
    char *name = kf_format("%s/%d", topic, place->partition);
    take_hint(lesson->server, &lesson->brokers->leaders, name);
    free(name);
}

/* A consumer that names its rack may be served by a follower. */
static bool needs_leader(const struct kf_message *request)
{
    int key = request->api->key;
    return key == KF_API_PRODUCE || key == KF_API_LIST_OFFSETS ||
           (key == KF_API_FETCH && !kf_nonempty(kf_get_text(&request->root, "RackId")));
}

void kf_brokers_learn(struct kf_brokers *brokers, struct kf_server *server,
                      const struct kf_call *call, const struct kf_topic_table *topics,
                      const struct kf_event_bus *bus)
{
    const struct kf_message *request = call->messages[KF_RECEIVED];
    const struct kf_message *response = call->messages[KF_ANSWERED];
    struct lesson lesson = {brokers, server, topics, bus};
    /* Other responses name only some brokers, which would pass for the whole cluster. */
    if (call->key == KF_API_METADATA) {
        kf_endpoints_visit(response, learn_endpoint, &lesson);
        kf_places_visit(response, learn_leader, &lesson);
    }
    if (request && call->key == KF_API_FIND_COORDINATOR)
        learn_coordinators(brokers, &request->root, &response->root);
    if (!request || server->inferred_id != KF_UNKNOWN || kf_message_error(response))
        return;
    if (kf_api_is(call->api, KF_COORDINATES))
        take_hint(server, &brokers->coordinators, kf_request_group(request, 0));
    else if (brokers->leaders.count && needs_leader(request))
        kf_places_visit(response, infer_from_leader, &lesson);
}

struct search {
    struct kf_ip_text address;
    int64_t port, id;
};

static void match_address(void *context, void *value)
{
    struct search *search = context;
    const struct advertised *broker = value;
    if (broker->port == search->port && kf_text_equal(broker->host, search->address.text))
        search->id = broker->id;
}

int64_t kf_brokers_id_of(const struct kf_brokers *brokers, const struct kf_server *server)
{
    struct search search = {kf_tcp_end_address(&server->end), server->end.port,
                            server->inferred_id};
    kf_map_visit(&brokers->advertised, match_address, &search);
    return search.id;
}

bool kf_brokers_were_all_seen(const struct kf_brokers *brokers)
{
    return brokers->advertised.count &&
           brokers->servers_with_consumers >= brokers->advertised.count;
}

static void free_advertised(void *value)
{
    struct advertised *broker = value;
    free(broker->host);
    free(broker->rack);
    free(broker);
}

void kf_brokers_free(struct kf_brokers *brokers)
{
    kf_map_free(&brokers->servers, free);
    kf_map_free(&brokers->advertised, free_advertised);
    kf_map_free(&brokers->coordinators, free);
    kf_map_free(&brokers->leaders, free);
}
