#include "model/dispatch.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "model/cause.h"
#include "model/classic.h"
#include "model/client_state.h"
#include "model/cluster.h"
#include "model/connect.h"
#include "model/epoch.h"
#include "model/fetching.h"
#include "model/gap.h"
#include "model/invariants.h"
#include "model/margins.h"
#include "model/member_faults.h"
#include "model/offsets.h"
#include "model/ownership.h"
#include "model/pause.h"
#include "model/readers.h"
#include "model/rebalance.h"
#include "model/reconciliation.h"
#include "model/registration.h"
#include "model/retention.h"
#include "model/settle.h"
#include "model/snapshot.h"
#include "model/topic_naming.h"
#include "model/unseen.h"
#include "model/wrong_broker.h"

/* Progress events come much more often while a large group rebalances. */
enum { TICK_MS = 250 };

static bool reconciles(const struct kf_api *api)
{
    return kf_api_is(api, KF_HEARTBEATS) && api->key != KF_API_HEARTBEAT;
}

static bool is_accepted(const struct kf_call_event *call)
{
    if (!kf_call_shows(call, KF_ANSWERED))
        return false;
    int16_t code = kf_message_error(call->messages[KF_ANSWERED]);
    return !code || code == KF_ERR_REBALANCE_IN_PROGRESS;
}

/* Commits alone make no group: assign() users and admin tools send them too. */
static struct kf_group *group_of(struct kf_model *model, const struct kf_call_event *call)
{
    const struct kf_message *request = call->messages[KF_RECEIVED];
    const char *id = kf_request_group(request, 0);
    bool shows_group = reconciles(request->api) || call->key == KF_API_JOIN_GROUP ||
                       (call->key == KF_API_HEARTBEAT && is_accepted(call));
    return id && shows_group ? kf_model_add_group(model, id) : kf_model_group(model, id);
}

static void note_coordinator(struct kf_group *group, int64_t broker, int64_t at_ms)
{
    size_t count = group->coordinators.count;
    const struct kf_coordinator *last = count ? &group->coordinators.items[count - 1] : NULL;
    if (broker != KF_UNKNOWN && (!last || (last->broker != broker && last->from_ms < at_ms)))
        KF_PUSH(&group->coordinators, (struct kf_coordinator){broker, at_ms});
}

static bool is_part_of_rebalance(const struct kf_call_event *call)
{
    const struct kf_message *request = call->messages[KF_RECEIVED];
    const struct kf_message *response = call->messages[KF_DELIVERED];
    if (call->error || call->faults.count)
        return true;
    if (!reconciles(request->api))
        return call->key != KF_API_HEARTBEAT && call->key != KF_API_OFFSET_COMMIT;
    static const char *const changes[] = {"TopicPartitions", "Assignment", "ActiveTasks"};
    int64_t epoch = kf_get_number(&request->root, "MemberEpoch");
    bool has_change =
        epoch <= 0 || (response && kf_get_number(&response->root, "MemberEpoch") != epoch);
    for (size_t i = 0; i < KF_COUNT(changes); i++) {
        const struct kf_value *asked = kf_get(&request->root, changes[i]);
        const struct kf_value *told = response ? kf_get(&response->root, changes[i]) : NULL;
        has_change |= (asked && !asked->is_null) || (told && !told->is_null);
    }
    return has_change;
}

static void on_group_call(struct kf_model *model, struct kf_known_connection *connection,
                          const struct kf_event *event)
{
    const struct kf_call_event *call = &event->call;
    struct kf_group *group = group_of(model, call);
    if (!group || group->protocol == KF_PROTOCOL_ASSIGN)
        return;
    kf_group_use(group);
    if (is_accepted(call) && call->key != KF_API_OFFSET_FETCH)
        note_coordinator(group, connection->broker, call->stage_ms[KF_FORWARDED]);
    struct kf_member *member = reconciles(call->messages[KF_RECEIVED]->api)
                                   ? kf_reconciliation_on_event(group, connection, call)
                                   : kf_classic_on_event(group, connection, call);
    if (member)
        kf_client_state_on_refusal(member, call);
    if (member && call->error == KF_ERR_FENCED_INSTANCE_ID && call->key == KF_API_OFFSET_COMMIT &&
        !call->faults.count)
        kf_rebalance_confirm_takeover(member);
    if (member && group->rebalance && is_part_of_rebalance(call))
        kf_history_add_call(member, event);
    kf_group_settle(group, event->at_ms);
}

/* Clients may learn of a change only after the rebalance that it has brought. */
static void infer_last_cause(const struct kf_group *group)
{
    struct kf_rebalance *last = kf_group_last_rebalance(group);
    if (last && last->end_ms != KF_UNKNOWN)
        kf_cause_infer_from_cluster(group, last);
}

static void on_leader_move(const struct kf_client *client, int64_t at_ms)
{
    for (size_t i = 0; i < client->groups.count; i++) {
        client->groups.items[i]->leader_moved_ms = at_ms;
        infer_last_cause(client->groups.items[i]);
    }
}

static void on_call(struct kf_model *model, struct kf_known_connection *connection,
                    const struct kf_event *event)
{
    const struct kf_message *request = event->call.messages[KF_RECEIVED];
    if (!connection->client)
        return;
    kf_trouble_on_call(&model->trouble, connection->client, &event->call, model->now);
    if (event->call.key == KF_API_FETCH && event->call.error == KF_ERR_NOT_LEADER_OR_FOLLOWER &&
        !event->call.faults.count) {
        on_leader_move(connection->client, event->at_ms);
        kf_wrong_broker_on_refusal(model, connection, &event->call);
    }
    if (event->call.key == KF_API_FETCH && event->call.error == KF_ERR_OFFSET_OUT_OF_RANGE &&
        !event->call.faults.count)
        connection->client->out_of_range_ms = event->at_ms;
    if (!request)
        return;
    model->now.what = request->api->name;
    model->now.error = (int16_t)event->call.error;
    kf_producers_on_call(&model->producers, connection->client, &event->call, model->now);
    if (kf_call_shows(&event->call, KF_RECEIVED) && kf_api_is(request->api, KF_COORDINATES)) {
        kf_readers_on_call(model, connection, &event->call);
        kf_fetching_adopt(model, connection->client);
    }
    kf_offsets_on_event(model, connection, &event->call);
    if (kf_api_is(request->api, KF_COORDINATES))
        on_group_call(model, connection, event);
}

static void tick_pauses(struct kf_group *group, int64_t at_ms)
{
    if (!group->model->stop_ms)
        (group->is_connect ? kf_connect_tick : kf_pauses_tick)(group, at_ms);
}

static void tick(struct kf_model *model, int64_t at_ms)
{
    model->ticked_ms = at_ms;
    kf_model_set_idle_aside(model, at_ms);
    for (size_t i = 0; i < model->in_use.count; i++) {
        struct kf_group *group = model->in_use.items[i];
        if (group->broker_assigns)
            kf_epoch_remove_silent(group, at_ms);
        if (group->protocol == KF_PROTOCOL_ASSIGN)
            kf_readers_tick(group, at_ms);
        else
            kf_group_presume_expiry(group, at_ms);
        kf_group_settle(group, at_ms);
        tick_pauses(group, at_ms);
        kf_margins_tick(group, at_ms);
        kf_group_prune_tracked(group, at_ms);
        kf_group_assert_invariants(group);
    }
    kf_history_bound(model);
}

static void on_progress(struct kf_model *model, const struct kf_event *event)
{
    const struct kf_activity *activities = event->progress.connections.items;
    model->now.what = "progress";
    if (event->progress.late_ms)
        model->late_until_ms = event->at_ms;
    for (size_t i = 0; i < event->progress.connections.count; i++) {
        const struct kf_activity *activity = &activities[i];
        struct kf_known_connection *connection = kf_model_connection(model, activity->connection);
        if (!connection)
            continue;
        if (connection->last_heartbeat && activity->heartbeats > 0) {
            kf_registration_alive(connection->last_heartbeat, activity->heartbeat_ms);
            connection->last_heartbeat->stable_ms = activity->heartbeat_ms;
            kf_client_state_on_heartbeats(connection->last_heartbeat->member, connection,
                                          activity->heartbeat_ms);
        }
        if (connection->client)
            kf_trouble_on_activity(&model->trouble, connection->client, activity, model->now);
        kf_fetching_on_activity(model, connection, activity);
    }
    if (event->at_ms >= model->ticked_ms + TICK_MS)
        tick(model, event->at_ms);
}

static void on_fault(struct kf_model *model, const struct kf_event *event)
{
    model->now.what = "fault";
    if (kf_text_equal(event->fault.action, KF_ACTION_RACK))
        kf_cluster_on_rack(model, event);
    const char *signal = kf_json_text(event->fault.rule, "signal");
    if (event->type == KF_EVENT_FAULT &&
        (kf_text_equal(signal, "TERM") || kf_text_equal(signal, "KILL")))
        model->ending_signal = event->fault.id;
    struct kf_client *client =
        event->type == KF_EVENT_HIT ? kf_model_client(model, event->connection) : NULL;
    if (client && !kf_text_equal(event->fault.action, KF_ACTION_COUNT)) {
        client->fault = event->fault.id;
        client->fault_ms = event->at_ms;
    }
    kf_members_on_fault(model, event);
}

static void on_connection_event(struct kf_model *model, struct kf_known_connection *connection,
                                const struct kf_event *event)
{
    switch (event->type) {
    case KF_EVENT_CLIENT:
        kf_trouble_on_dial(&model->trouble, connection->broker, true, model->now);
        kf_model_identify(model, connection, event);
        break;
    case KF_EVENT_HANGUP:

        kf_model_hang_up(connection);
        break;
    case KF_EVENT_CLOSE:
        if (kf_text_equal(event->close.reason, "broker-unreachable"))
            kf_trouble_on_dial(&model->trouble, connection->broker, false, model->now);
        if (kf_text_equal(event->close.reason, "client-closed"))
            kf_readers_on_close(connection, event->at_ms);
        kf_classic_abandon_calls(connection, event->at_ms);
        if (kf_text_equal(event->close.reason, KF_CLOSED_BY_GAP) && connection->client)
            kf_gap_lose_client(connection->client, event->at_ms);
        kf_model_disconnect(model, connection);
        break;
    case KF_EVENT_CALL:
        on_call(model, connection, event);
        break;
    case KF_EVENT_FETCHER:
        kf_fetching_on_fetcher(connection, event);
        break;
    case KF_EVENT_FETCH:
        kf_fetching_on_fetch(model, connection, event);
        break;
    default:
        break;
    }
}

static void on_topic(struct kf_model *model, const struct kf_event *event)
{
    const struct kf_known_topic *known =
        event->topic.name ? kf_map_get(&model->topics, kf_text_key(event->topic.name)) : NULL;
    bool is_deleted = known && known->partitions > 0 &&
                      (!event->topic.partitions ||
                       (known->id && event->topic.id && strcmp(known->id, event->topic.id) != 0));
    for (size_t i = 0; is_deleted && kf_group_or_readers(model, i); i++)
        kf_own_forget_topic(kf_group_or_readers(model, i), known, event->at_ms);
    bool names_id = kf_cluster_on_topic(model, event);
    for (size_t i = 0; names_id && kf_group_or_readers(model, i); i++)
        kf_group_name_topic(kf_group_or_readers(model, i), event->topic.id, event->topic.name);
    for (size_t i = 0; i < model->in_use.count; i++)
        infer_last_cause(model->in_use.items[i]);
}

static void on_run_event(struct kf_model *model, const struct kf_event *event)
{
    if (event->type == KF_EVENT_START) {
        const char *command = kf_json_text(event->start.options, "command");
        model->runs_service = command && strcmp(command, "proxy") != 0 &&
                              !json_is_true(json_object_get(event->start.options, "control"));
    } else if (event->type == KF_EVENT_GAP) {
        model->late_until_ms = event->at_ms;
    } else if (event->type == KF_EVENT_LAUNCH) {
        model->launch_ms = event->at_ms;
    } else if ((event->type == KF_EVENT_STOP || event->type == KF_EVENT_END) && !model->stop_ms) {
        for (size_t i = 0; kf_group_or_readers(model, i); i++)
            tick_pauses(kf_group_or_readers(model, i), event->at_ms);
        model->stop_ms = event->at_ms;
    }
}

void kf_model_on_event(void *context, const struct kf_event *event)
{
    struct kf_model *model = context;
    struct kf_known_connection *connection = kf_model_connection(model, event->connection);
    int64_t number = event->type == KF_EVENT_START ? 1 : model->now.number + 1;
    model->now = (struct kf_event_ref){number, event->at_ms, event->connection};
    if (event->type == KF_EVENT_PROGRESS)
        on_progress(model, event);
    else if (event->type == KF_EVENT_FAULT || event->type == KF_EVENT_HIT ||
             event->type == KF_EVENT_FAULT_END)
        on_fault(model, event);
    else if (event->type == KF_EVENT_BROKER)
        kf_cluster_on_broker(model, event);
    else if (event->type == KF_EVENT_TOPIC)
        on_topic(model, event);
    else if (event->type == KF_EVENT_GONE)
        kf_members_on_process_event(model, event, event->gone.pid);
    else if (event->type == KF_EVENT_UNSEEN)
        kf_gaps_on_event(model, event);
    else if (event->type == KF_EVENT_MEMBER)
        kf_snapshot_restore_member(model, connection, event);
    else if (connection)
        on_connection_event(model, connection, event);
    else if (event->type == KF_EVENT_CONNECT)
        kf_model_connect(model, event);
    else
        on_run_event(model, event);
}

void kf_model_free(struct kf_model *model)
{
    kf_offsets_free(model);
    for (size_t i = 0; kf_group_or_readers(model, i); i++)
        kf_group_free(kf_group_or_readers(model, i));
    free(model->groups.items);
    free(model->readers.items);
    free(model->in_use.items);
    kf_map_free(&model->readers_by_id, NULL);
    kf_producers_free(&model->producers);
    kf_map_free(&model->groups_by_id, NULL);
    kf_map_free(&model->gaps, free);
    kf_cluster_free(model);
    kf_trouble_free(&model->trouble);
    kf_map_free(&model->connections, kf_known_connection_free);
    kf_map_free(&model->clients, kf_client_free);
}
