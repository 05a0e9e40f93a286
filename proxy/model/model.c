#include "model/model.h"

#include <inttypes.h>
#include <stdlib.h>

void kf_observe(struct kf_observation observation)
{
    const struct kf_model *model = observation.group->model;
    if (!observation.event.number)
        observation.event = model->now;
    if (model->observer)
        model->observer(model->observer_context, &observation);
}

struct kf_known_connection *kf_model_connection(const struct kf_model *model, int64_t id)
{
    return kf_map_get(&model->connections, kf_number_key(&id));
}

struct kf_client *kf_model_client(const struct kf_model *model, int64_t connection)
{
    const struct kf_known_connection *found = kf_model_connection(model, connection);
    return found ? found->client : NULL;
}

struct kf_group *kf_model_group(const struct kf_model *model, const char *id)
{
    struct kf_group *group = id ? kf_map_get(&model->groups_by_id, kf_text_key(id)) : NULL;
    return group || !id ? group : kf_map_get(&model->readers_by_id, kf_text_key(id));
}

struct kf_group *kf_model_add_group(struct kf_model *model, const char *id)
{
    struct kf_group *group = kf_map_get(&model->groups_by_id, kf_text_key(id));
    if (!group) {
        group = kf_group_new(model, id);
        kf_map_put(&model->groups_by_id, kf_text_key(id), group);
        KF_PUSH(&model->groups, group);
    }
    return group;
}

struct kf_caller kf_caller_of(const struct kf_known_connection *connection,
                              const struct kf_message *request)
{
    return (struct kf_caller){connection->client, connection->hung_up ? 0 : connection->id,
                              kf_request_member_id(request), kf_request_instance_id(request)};
}

void kf_client_free(void *memory)
{
    struct kf_client *client = memory;
    free(client->members.items);
    free(client->groups.items);

    free(client->client_id);
    free(client->software);
    free(client->group_id);
    free(client->address);
    free(client->key);
    free(client);
}

void kf_known_connection_free(void *memory)
{
    struct kf_known_connection *connection = memory;
    free(connection->open_calls.items);
    kf_map_free(&connection->positions_by_key, free);
    free(connection->positions.items);
    free(connection->rack);
    free(connection->address);
    free(connection);
}

static void unbind_members(const struct kf_known_connection *connection)
{
    const struct kf_client *client = connection->client;
    for (size_t i = 0; client && i < client->members.count; i++)
        if (client->members.items[i]->connection == connection->id)
            client->members.items[i]->connection = 0;
}

static void leave_client(struct kf_model *model, struct kf_known_connection *connection)
{
    struct kf_client *client = connection->client;
    unbind_members(connection);
    connection->client = NULL;
    if (client && client->connections == 1)
        client->disconnected_ms = model->now.at_ms;
    if (client && --client->connections == 0 && !client->members.count && !client->set_aside) {
        kf_map_remove(&model->clients, kf_text_key(client->key));
        kf_client_free(client);
    }
}

void kf_model_connect(struct kf_model *model, const struct kf_event *event)
{
    struct kf_known_connection *connection = kf_alloc(sizeof *connection);
    connection->id = event->connection;
    connection->broker = event->connect.broker;
    connection->address = kf_strdup(event->connect.address ? event->connect.address : "");
    kf_map_put(&model->connections, kf_number_key(&connection->id), connection);
}

struct kf_client *kf_model_add_client(struct kf_model *model, const char *address, int64_t pid,
                                      const char *client_id)
{
    char *key =
        kf_format("%s %" PRId64 " %s", address ? address : "", pid, client_id ? client_id : "");
    struct kf_client *client = kf_map_get(&model->clients, kf_text_key(key));
    if (!client) {
        client = kf_alloc(sizeof *client);
        client->key = kf_strdup(key);
        client->client_id = kf_strdup(client_id);
        client->address = kf_strdup(address);
        client->pid = pid;
        kf_map_put(&model->clients, kf_text_key(key), client);
    }
    free(key);
    return client;
}

void kf_model_identify(struct kf_model *model, struct kf_known_connection *connection,
                       const struct kf_event *event)
{
    struct kf_client *client =
        kf_model_add_client(model, connection->address, event->client.pid, event->client.client_id);
    client->has_ended = false;
    if (event->client.software)
        kf_replace(&client->software, event->client.software);
    if (client != connection->client) {
        leave_client(model, connection);
        connection->client = client;
        client->connections++;
    }
}

void kf_model_hang_up(struct kf_known_connection *connection)
{
    unbind_members(connection);
    connection->hung_up = true;
}

void kf_model_disconnect(struct kf_model *model, struct kf_known_connection *connection)
{
    leave_client(model, connection);
    kf_map_remove(&model->connections, kf_number_key(&connection->id));
    kf_known_connection_free(connection);
}
