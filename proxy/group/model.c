#include "group/model.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "group/classic.h"
#include "group/consumer.h"
#include "group/ownership.h"
#include "group/rebalance.h"
#include "wire/places.h"

static struct kf_connection *find_connection(const struct kf_model *model, int64_t id)
{
    return kf_map_get(&model->connections, kf_number_key(&id));
}

struct kf_client *kf_model_client(const struct kf_model *model, int64_t connection)
{
    const struct kf_connection *found = find_connection(model, connection);
    return found ? found->client : NULL;
}

struct kf_group *kf_model_group(const struct kf_model *model, const char *id)
{
    return id ? kf_map_get(&model->groups_by_id, kf_text_key(id)) : NULL;
}

struct kf_group *kf_model_add_group(struct kf_model *model, const char *id)
{
    struct kf_group *group = kf_model_group(model, id);
    if (!group) {
        group = kf_group_new(id);
        kf_map_put(&model->groups_by_id, kf_text_key(id), group);
        KF_PUSH(&model->groups, group);
    }
    return group;
}

struct kf_caller kf_caller_of(const struct kf_connection *connection,
                              const struct kf_message *request)
{
    return (struct kf_caller){connection->client, connection->hung_up ? 0 : connection->id,
                              kf_request_member_id(request), kf_request_instance_id(request)};
}

static void free_client(void *memory)
{
    struct kf_client *client = memory;
    free(client->members.items);
    free(client->client_id);
    free(client->software);
    free(client->key);
    free(client);
}

static void free_connection(void *memory)
{
    struct kf_connection *connection = memory;
    free(connection->open_calls.items);
    free(connection->address);
    free(connection);
}

static void unbind_members(const struct kf_connection *connection)
{
    const struct kf_client *client = connection->client;
    for (size_t i = 0; client && i < client->members.count; i++)
        if (client->members.items[i]->connection == connection->id)
            client->members.items[i]->connection = 0;
}

static void leave_client(struct kf_model *model, struct kf_connection *connection)
{
    struct kf_client *client = connection->client;
    unbind_members(connection);
    connection->client = NULL;
    if (client && --client->connections == 0 && !client->members.count) {
        kf_map_remove(&model->clients, kf_text_key(client->key));
        free_client(client);
    }
}

static void hear_connect(struct kf_model *model, const struct kf_event *event)
{
    struct kf_connection *connection = kf_alloc(sizeof *connection);
    connection->id = event->connection;
    connection->address = kf_strdup(event->connect.address ? event->connect.address : "");
    kf_map_put(&model->connections, kf_number_key(&connection->id), connection);
}

static void hear_client(struct kf_model *model, struct kf_connection *connection,
                        const struct kf_event *event)
{
    const char *client_id = event->client.client_id;
    char *key = kf_format("%s %" PRId64 " %s", connection->address, event->client.pid,
                          client_id ? client_id : "");
    struct kf_client *client = kf_map_get(&model->clients, kf_text_key(key));
    if (!client) {
        client = kf_alloc(sizeof *client);
        client->key = kf_strdup(key);
        client->client_id = kf_strdup(client_id);
        client->pid = event->client.pid;
        kf_map_put(&model->clients, kf_text_key(key), client);
    }
    free(key);
    if (event->client.software)
        kf_replace(&client->software, event->client.software);
    if (client != connection->client) {
        leave_client(model, connection);
        connection->client = client;
        client->connections++;
    }
}

static void hear_close(struct kf_model *model, struct kf_connection *connection, int64_t at_ms)
{
    kf_classic_abandon_calls(connection, at_ms);
    leave_client(model, connection);
    kf_map_remove(&model->connections, kf_number_key(&connection->id));
    free_connection(connection);
}

static void hear_call(struct kf_model *model, struct kf_connection *connection,
                      const struct kf_event *event)
{
    static const enum kf_protocol protocol_of[KF_API_COUNT] = {
        [KF_API_SHARE_GROUP_HEARTBEAT] = KF_PROTOCOL_SHARE,
        [KF_API_STREAMS_GROUP_HEARTBEAT] = KF_PROTOCOL_STREAMS,
    };
    const struct kf_message *request = event->call.messages[KF_RECEIVED];
    if (!request || !connection->client || !kf_api_is(request->api, KF_COORDINATES))
        return;
    const char *group_id = kf_request_group(request, 0);
    enum kf_protocol protocol = protocol_of[request->api->key];
    const struct kf_group *group = kf_model_group(model, group_id);
    bool commits =
        request->api->key == KF_API_OFFSET_COMMIT || request->api->key == KF_API_OFFSET_FETCH;
    /* Outside classic groups a commit says nothing about membership. */
    if (!group_id || (commits && group && group->protocol == KF_PROTOCOL_CONSUMER))
        return;
    if (request->api->key == KF_API_CONSUMER_GROUP_HEARTBEAT)
        kf_consumer_hear(model, connection, group_id, &event->call, event->at_ms);
    else if (protocol)
        kf_model_add_group(model, group_id)->protocol = protocol;
    else
        kf_classic_hear(model, connection, group_id, event);
}

static void hear_fetch(const struct kf_connection *connection, const struct kf_event *event)
{
    const struct kf_client *client = connection->client;
    const struct kf_position *positions = event->fetch.items;
    for (size_t m = 0; client && m < client->members.count; m++)
        for (size_t i = 0; i < event->fetch.count; i++)
            if (positions[i].topic)
                kf_own_fetched(client->members.items[m], &positions[i], event->at_ms);
}

static void hear_progress(const struct kf_model *model, const struct kf_event *event)
{
    const struct kf_activity *activities = event->progress.items;
    for (size_t i = 0; i < event->progress.count; i++) {
        const struct kf_connection *connection = find_connection(model, activities[i].connection);
        if (connection && connection->beating && activities[i].heartbeats > 0)
            kf_seat_alive(connection->beating, activities[i].heartbeat_ms);
    }
    for (size_t i = 0; i < model->groups.count; i++) {
        if (model->groups.items[i]->protocol == KF_PROTOCOL_CONSUMER)
            kf_consumer_tick(model->groups.items[i], event->at_ms);
        kf_group_presume_expiry(model->groups.items[i], event->at_ms);
    }
}

static struct kf_member *member_of_fault(const struct kf_model *model, const struct kf_event *event)
{
    const struct kf_group *group = kf_model_group(model, event->fault.group);
    if (!group || !event->fault.member)
        return NULL;
    return kf_map_get(&group->members_by_name, kf_text_key(event->fault.member));
}

/* A fault event that names a member is a kill taking aim; its first hit is when it lands. */
static void hear_fault(struct kf_model *model, const struct kf_event *event)
{
    bool is_hit = event->type == KF_EVENT_HIT;
    if (is_hit && kf_text_equal(event->fault.action, KF_ACTION_RACK)) {
        if (event->fault.id > model->rack_fault) {
            model->rack_fault = event->fault.id;
            model->rack_fault_ms = event->at_ms;
        }
        return;
    }
    struct kf_member *member = member_of_fault(model, event);
    if (!member || kf_text_equal(event->fault.action, KF_ACTION_COUNT))
        return;
    if (event->type == KF_EVENT_FAULT && kf_text_equal(event->fault.action, KF_ACTION_KILL)) {
        member->kill = event->fault.id;
        return;
    }
    member->last_fault = event->fault.id;
    member->last_fault_ms = event->at_ms;
    if (member->kill != event->fault.id)
        return;
    member->kill_landed = is_hit;
    if (is_hit) {
        kf_own_freeze(member, event->at_ms);
    } else {
        member->kill = 0;
        kf_own_thaw(member);
    }
}

static void hear_on_connection(struct kf_model *model, struct kf_connection *connection,
                               const struct kf_event *event)
{
    switch (event->type) {
    case KF_EVENT_CLIENT:
        hear_client(model, connection, event);
        break;
    case KF_EVENT_HANGUP:
        unbind_members(connection);
        connection->hung_up = true;
        break;
    case KF_EVENT_CLOSE:
        hear_close(model, connection, event->at_ms);
        break;
    case KF_EVENT_CALL:
        hear_call(model, connection, event);
        break;
    case KF_EVENT_FETCH:
        hear_fetch(connection, event);
        break;
    default:
        break;
    }
}

static void hear_broker(struct kf_model *model, const struct kf_event *event)
{
    for (size_t i = 0; i < model->broker_ids.count; i++)
        if (model->broker_ids.items[i] == event->broker.id)
            return;
    KF_PUSH(&model->broker_ids, event->broker.id);
}

static void hear_topic(struct kf_model *model, const struct kf_event *event)
{
    const char *id = event->topic.id;
    if (!event->topic.name || !id || kf_map_get(&model->topic_names, kf_text_key(id)))
        return;
    kf_map_put(&model->topic_names, kf_text_key(id), kf_strdup(event->topic.name));
    for (size_t i = 0; i < model->groups.count; i++)
        if (model->groups.items[i]->protocol == KF_PROTOCOL_CONSUMER)
            kf_group_name_topic(model->groups.items[i], id, event->topic.name);
}

void kf_model_hear(void *model, const struct kf_event *event)
{
    struct kf_connection *connection = find_connection(model, event->connection);
    if (event->type == KF_EVENT_PROGRESS)
        hear_progress(model, event);
    else if (event->type == KF_EVENT_FAULT || event->type == KF_EVENT_HIT ||
             event->type == KF_EVENT_FAULT_END)
        hear_fault(model, event);
    else if (event->type == KF_EVENT_BROKER)
        hear_broker(model, event);
    else if (event->type == KF_EVENT_TOPIC)
        hear_topic(model, event);
    else if (connection)
        hear_on_connection(model, connection, event);
    else if (event->type == KF_EVENT_CONNECT)
        hear_connect(model, event);
}

void kf_model_free(struct kf_model *model)
{
    for (size_t i = 0; i < model->groups.count; i++)
        kf_group_free(model->groups.items[i]);
    free(model->groups.items);
    free(model->broker_ids.items);
    kf_map_free(&model->groups_by_id, NULL);
    kf_map_free(&model->topic_names, free);
    kf_map_free(&model->connections, free_connection);
    kf_map_free(&model->clients, free_client);
}
