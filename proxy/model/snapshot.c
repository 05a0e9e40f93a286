#include "model/snapshot.h"

#include <stdlib.h>

#include "base/text.h"
#include "model/client_state.h"
#include "model/cluster.h"
#include "model/ownership.h"
#include "model/registration.h"

struct emitter {
    int64_t at_ms;
    kf_event_handler *handler;
    void *context;
};

/* A killed member has no connection, and its event names its client instead. */
static void emit_member(const struct emitter *emitter, const struct kf_registration *registration)
{
    const struct kf_member *member = registration->member;
    const struct kf_group *group = member->group;
    KF_VEC(struct kf_position) topics = {0};
    KF_VEC(struct kf_position) owned = {0};
    for (size_t i = 0; i < member->topics.count; i++)
        KF_PUSH(&topics, (struct kf_position){member->topics.items[i]->name, KF_UNKNOWN, KF_UNKNOWN,
                                              0, KF_UNKNOWN, KF_UNKNOWN});
    for (size_t i = 0; i < member->owned.count; i++) {
        const struct kf_partition *partition = member->owned.items[i];
        KF_PUSH(&owned, (struct kf_position){partition->topic, partition->index,
                                             partition->committed, 0, partition->end, KF_UNKNOWN});
    }
    struct kf_event event = {
        KF_EVENT_MEMBER,
        emitter->at_ms,
        member->connection,
        .member = {.group = group->id,
                   .name = member->name,
                   .id = registration->id,
                   .instance_id = member->instance_id,
                   .protocol = kf_protocol_name(member->protocol),
                   .assignor = group->assignor,
                   .rack = member->rack,
                   .address = member->client->address,
                   .client_id = member->client->client_id,
                   .pid = member->client->pid,
                   .generation = registration->generation,
                   .heard_ms = registration->seen_ms,
                   .session_timeout_ms = member->session_timeout_ms,
                   .rebalance_timeout_ms = member->rebalance_timeout_ms,
                   .heartbeat_interval_ms = group->heartbeat_interval_ms,
                   .leads = group->leader == member,
                   .broker_assigns = group->broker_assigns,
                   .assignment_unseen = member->client_state.assignment_unseen,
                   .topics = {topics.items, topics.count},
                   .assigned = {owned.items, owned.count}},
    };
    emitter->handler(emitter->context, &event);
    free(topics.items);
    free(owned.items);
}

static void emit_fetches(void *context, void *value)
{
    const struct emitter *emitter = context;
    const struct kf_known_connection *connection = value;
    KF_VEC(struct kf_position) positions = {0};
    for (size_t i = 0; i < connection->positions.count; i++) {
        const struct kf_fetch_position *place = connection->positions.items[i];
        if (place->active)
            KF_PUSH(&positions, (struct kf_position){place->topic->name, place->index,
                                                     place->offset, 0, place->end, KF_UNKNOWN});
    }
    if (positions.count)
        emitter->handler(emitter->context,
                         &(struct kf_event){KF_EVENT_FETCH, emitter->at_ms, connection->id,
                                            .fetch = {positions.items, positions.count}});
    free(positions.items);
}

/* Fetches come first: made by no member yet, they are only where each connection stands. */
void kf_snapshot_emit_members(const struct kf_model *model, int64_t at_ms,
                              kf_event_handler *handler, void *context)
{
    struct emitter emitter = {at_ms, handler, context};
    kf_map_visit(&model->connections, emit_fetches, &emitter);
    for (size_t g = 0; g < model->groups.count; g++) {
        const struct kf_group *group = model->groups.items[g];
        for (size_t i = 0; i < group->active.count; i++)
            if (group->active.items[i]->member->client)
                emit_member(&emitter, group->active.items[i]);
    }
}

static enum kf_protocol protocol_named(const char *name)
{
    enum kf_protocol protocol = KF_PROTOCOL_EAGER;
    while (protocol < KF_PROTOCOL_OTHER && !kf_text_equal(kf_protocol_name(protocol), name))
        protocol++;
    return protocol;
}

/* So that a member is called the same in every piece. */
static void keep_name(struct kf_member *member, const char *name)
{
    struct kf_map *names = &member->group->members_by_name;
    if (!name || kf_map_get(names, kf_text_key(name)))
        return;
    kf_map_remove(names, kf_text_key(member->name));
    kf_replace(&member->name, name);
    kf_map_put(names, kf_text_key(name), member);
}

static void take_partitions(struct kf_member *member, const struct kf_event *event)
{
    const struct kf_position *topics = event->member.topics.items;
    const struct kf_position *assigned = event->member.assigned.items;
    member->subscription = 1;
    member->topics.count = member->claimed.count = 0;
    for (size_t i = 0; i < event->member.topics.count; i++) {
        if (!topics[i].topic)
            continue;
        member->subscription += kf_hash(kf_text_key(topics[i].topic));
        KF_PUSH(&member->topics, kf_cluster_topic(member->group->model, topics[i].topic));
    }
    for (size_t i = 0; i < event->member.assigned.count; i++) {
        member->group->is_connect |= kf_connector_in(assigned[i].topic) != NULL;
        if (!assigned[i].topic || assigned[i].partition < -member->group->is_connect ||
            assigned[i].partition > INT32_MAX)
            continue;
        struct kf_partition *partition = kf_group_add_partition(member->group, assigned[i].topic,
                                                                (int32_t)assigned[i].partition);
        partition->committed = KF_MAX(assigned[i].offset, partition->committed);
        bool is_shared = member->protocol == KF_PROTOCOL_SHARE && partition->was_owned;
        (is_shared ? kf_own_grant : kf_own_discover)(member, partition, event->at_ms);
        struct kf_ownership *ownership = kf_partition_ownership(partition, member);
        if (ownership)
            ownership->acknowledged = true;
        KF_PUSH(&member->claimed, partition);
    }
}

void kf_snapshot_restore_member(struct kf_model *model, struct kf_known_connection *connection,
                                const struct kf_event *event)
{
    if (!event->member.group || !event->member.id)
        return;
    struct kf_group *group = kf_model_add_group(model, event->member.group);
    struct kf_client *client = kf_model_add_client(model, event->member.address, event->member.pid,
                                                   event->member.client_id);
    /* Unless told apart by a connection of its own, it would continue its client's last member. */
    struct kf_caller caller = {NULL, 0, event->member.id, event->member.instance_id};
    bool is_known = kf_member_find(group, &caller);
    struct kf_member *member = kf_member_find_or_add(group, &caller);
    struct kf_registration *registration = kf_member_register(member, event->member.id);
    caller.client = client;
    caller.connection = connection && connection->client == client ? connection->id : 0;
    kf_member_find_or_add(group, &caller);
    if (!is_known)
        keep_name(member, event->member.name);

    member->protocol = protocol_named(event->member.protocol);
    member->session_timeout_ms = event->member.session_timeout_ms;
    member->rebalance_timeout_ms = event->member.rebalance_timeout_ms;
    kf_replace(&member->rack, event->member.rack);
    if (!group->active.count) {
        group->formed_earlier = true;
        group->broker_assigns = event->member.broker_assigns;
        group->protocol = group->broker_assigns && kf_member_is_classic(member)
                              ? KF_PROTOCOL_CONSUMER
                              : member->protocol;
        group->heartbeat_interval_ms = event->member.heartbeat_interval_ms;
        kf_replace(&group->assignor, event->member.assignor);
    }
    group->generation = KF_MAX(group->generation, event->member.generation);
    if (event->member.leads)
        group->leader = member;
    registration->generation = event->member.generation;
    kf_registration_admit(registration, KF_REGISTRATION_ASSIGNED, event->member.heard_ms);
    take_partitions(member, event);
    if (caller.connection) {
        connection->last_heartbeat = registration;
        kf_client_state_on_request(member, connection, event->at_ms);
    }
    kf_client_state_on_assignment(member, event->at_ms);
    if (event->member.assignment_unseen)
        kf_client_state_on_earlier_join(member);
}
