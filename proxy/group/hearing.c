#include "group/hearing.h"

#include "base/text.h"
#include "group/classic.h"
#include "group/consumer.h"
#include "group/ownership.h"
#include "group/rebalance.h"
#include "wire/places.h"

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
        const struct kf_connection *connection =
            kf_model_connection(model, activities[i].connection);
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
        kf_model_identify(model, connection, event);
        break;
    case KF_EVENT_HANGUP:
        kf_connection_hang_up(connection);
        break;
    case KF_EVENT_CLOSE:
        kf_classic_abandon_calls(connection, event->at_ms);
        kf_model_disconnect(model, connection);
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
    struct kf_connection *connection = kf_model_connection(model, event->connection);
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
        kf_model_connect(model, event);
}
