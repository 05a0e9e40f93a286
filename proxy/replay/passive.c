#include "replay/passive.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/identity.h"
#include "replay/silence.h"
#include "wire/places.h"
#include "wire/uuid.h"

enum {
    SLOW_MS = 1000,
    /* Errors closer than this are one spell. */
    SPELL_GAP_MS = 5000,
    SHORTEST_DOWNTIME_MS = 500,
};

/* Errors that come of a cluster's own trouble. The rest come of what the group did, and recur. */
static bool is_trouble(int64_t code)
{
    static const int16_t codes[] = {
        KF_ERR_NOT_COORDINATOR,
        KF_ERR_COORDINATOR_NOT_AVAILABLE,
        KF_ERR_COORDINATOR_LOAD_IN_PROGRESS,
        KF_ERR_NOT_LEADER_OR_FOLLOWER,
        KF_ERR_LEADER_NOT_AVAILABLE,
        KF_ERR_FENCED_LEADER_EPOCH,
        KF_ERR_UNKNOWN_LEADER_EPOCH,
        KF_ERR_OFFSET_NOT_AVAILABLE,
        KF_ERR_REQUEST_TIMED_OUT,
        KF_ERR_KAFKA_STORAGE_ERROR,
        KF_ERR_UNKNOWN_SERVER_ERROR,
    };
    for (size_t i = 0; i < KF_COUNT(codes); i++)
        if (codes[i] == code)
            return true;
    return false;
}

/* Takes `about`. Returns the spell that this goes on with, or NULL if `step` begins one. */
static struct kf_step *continue_spell(struct kf_scan *scan, char *about, struct kf_step step)
{
    struct kf_step *spell = kf_map_get(&scan->incidents, kf_text_key(about));
    if (spell && !spell->is_dropped && step.at_ms - spell->last_ms <= SPELL_GAP_MS) {
        spell->last_ms = step.at_ms;
        json_decref(step.keys);
    } else {
        step.last_ms = step.at_ms;
        kf_map_put(&scan->incidents, kf_text_key(about), kf_scan_add(scan, step));
        spell = NULL;
    }
    free(about);
    return spell;
}

struct search {
    const struct kf_model *model;
    json_t *keys;
};

static void name_failed_partition(const struct kf_place *place, void *context)
{
    const struct search *search = context;
    const struct kf_known_topic *known =
        place->topic_id ? kf_map_get(&search->model->topics_by_id,
                                     kf_text_key(kf_uuid_show(place->topic_id).text))
                        : NULL;
    const char *topic = known ? known->name : kf_nonempty(place->topic);
    if (topic && place->partition != KF_WHOLE_TOPIC && !json_object_get(search->keys, "topic") &&
        kf_number(kf_get_role(place->entry, KF_ROLE_ERROR), 0))
        json_object_update_new(
            search->keys, json_pack("{s:s, s:i}", "topic", topic, "partition", place->partition));
}

static void on_error(struct kf_scan *scan, const struct kf_call_event *call, struct kf_step step)
{
    const char *name = kf_error_name((int)call->error);
    step.keys = json_pack("{s:s, s:s, s:i}", "api", step.api->name, "error", name, "times", 1);
    if (!kf_api_is(step.api, KF_COORDINATES) && call->messages[KF_ANSWERED])
        kf_places_visit(call->messages[KF_ANSWERED], name_failed_partition,
                        &(struct search){&scan->analysis.model, step.keys});
    struct kf_step *spell = continue_spell(
        scan, kf_format("%p %s %s", (const void *)step.member, step.api->name, name), step);
    if (spell) {
        json_object_del(spell->keys, "times");
        json_object_set_new(spell->keys, "duration",
                            kf_time_json(spell->last_ms - spell->at_ms + 1));
    }
}

/* A broker takes a connection's requests one at a time, and holds joins and syncs on purpose. */
static int64_t slowness_ms(const struct kf_call_event *call, int64_t turn_ms)
{
    const struct kf_message *request = call->messages[KF_RECEIVED];
    int64_t asked_ms = request ? kf_number(kf_get(&request->root, "MaxWaitMs"), 0) : 0;
    if (call->key == KF_API_JOIN_GROUP || call->key == KF_API_SYNC_GROUP)
        return 0;
    return call->stage_ms[KF_ANSWERED] - KF_MAX(call->stage_ms[KF_FORWARDED], turn_ms) - asked_ms;
}

void kf_passive_on_call(struct kf_scan *scan, const struct kf_event *event,
                        const struct kf_member *sender)
{
    const struct kf_call_event *call = &event->call;
    const struct kf_api *api = kf_api_by_key((int)call->key);
    if (!sender)
        return;
    kf_silence_on_call(scan, call, sender);
    if (call->first_new_stage > KF_ANSWERED || !call->stage_ms[KF_ANSWERED])
        return;
    struct kf_heartbeat_history *history = kf_heartbeat_history_of(scan, sender);
    bool is_for_group = kf_api_is(api, KF_COORDINATES);
    int64_t slow_ms = slowness_ms(call, is_for_group ? history->answered_ms : 0);
    if (is_for_group)
        history->answered_ms = call->stage_ms[KF_ANSWERED];
    if (call->faults.count || call->key == KF_API_METADATA || !kf_api_is(api, KF_RECORDABLE))
        return;
    /* Which partitions a member reads, and when it looks for a broker, differs by chance. */
    struct kf_step step = {KF_STEP_FAULT, call->stage_ms[KF_RECEIVED], sender, api,
                           .is_optional = !is_for_group};
    if (is_trouble(call->error)) {
        on_error(scan, call, step);
    } else if (slow_ms > SLOW_MS) {
        step.on_response = true;
        step.at_ms = call->stage_ms[KF_ANSWERED] - slow_ms;
        step.keys = json_pack("{s:s, s:s, s:o, s:i}", "api", api->name, "on", "response", "delay",
                              kf_time_json(slow_ms), "times", 1);
        kf_scan_add(scan, step);
    }
}

static void on_close(struct kf_scan *scan, const struct kf_event *event)
{
    const struct kf_known_connection *connection =
        kf_model_connection(&scan->analysis.model, event->connection);
    if (!connection || connection->broker == KF_UNKNOWN)
        return;
    if (!kf_text_equal(event->close.reason, "broker-closed") || !connection->client)
        return;
    const struct kf_member *member = connection->last_heartbeat
                                         ? connection->last_heartbeat->member
                                         : kf_client_sole_member(connection->client);
    bool is_for_group = member && member->connection == connection->id;
    if (member && (is_for_group || connection->positions.count))
        kf_scan_add(scan, (struct kf_step){
                              KF_STEP_FAULT, event->at_ms, member,
                              &kf_apis[is_for_group ? KF_API_HEARTBEAT : KF_API_FETCH],
                              .is_optional = !is_for_group,
                              .keys = json_pack("{s:s, s:s, s:i}", "api",
                                                is_for_group ? "heartbeat" : "Fetch,ShareFetch",
                                                "drop", "close", "times", 1)});
}

void kf_passive_on_event(struct kf_scan *scan, const struct kf_event *event)
{
    kf_silence_check(scan, event->at_ms);
    if (event->type == KF_EVENT_CLOSE)
        on_close(scan, event);
}

static int64_t end_of(const struct kf_broker_outage *outage)
{
    return outage->to_ms == KF_UNKNOWN ? outage->last_failure_ms : outage->to_ms;
}

/* The first of the outages that took every broker at once with this one, or NULL. */
static const struct kf_broker_outage *total_outage(const struct kf_model *model,
                                                   const struct kf_broker_outage *outage)
{
    const struct kf_broker_outage *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < model->trouble.outages.count; i++) {
        const struct kf_broker_outage *other = &model->trouble.outages.items[i];
        if (llabs(other->from_ms - outage->from_ms) > SLOW_MS ||
            (other->broker == KF_UNKNOWN && model->brokers.count > 1))
            continue;
        first = first ? first : other;
        count++;
    }
    return model->brokers.count && count >= model->brokers.count ? first : NULL;
}

/* An outage resets connections and draws errors by itself. */
static void add_outage(struct kf_scan *scan, const struct kf_broker_outage *outage)
{
    const struct kf_broker_outage *total = total_outage(&scan->analysis.model, outage);
    int64_t to_ms = end_of(outage);
    for (size_t i = 0; i < scan->steps.count; i++) {
        struct kf_step *step = scan->steps.items[i];
        int64_t lead_ms = json_object_get(step->keys, "drop") ? SLOW_MS : 0;
        step->is_dropped |= step->kind == KF_STEP_FAULT && !step->is_injected &&
                            step->at_ms >= outage->from_ms - lead_ms &&
                            step->at_ms <= to_ms + SPELL_GAP_MS;
    }
    if (total && total != outage)
        return;
    int64_t from_ms =
        to_ms > scan->from_ms ? KF_MAX(outage->from_ms, scan->from_ms) : outage->from_ms;
    kf_scan_add(scan, (struct kf_step){
                          KF_STEP_DOWN, from_ms,
                          .keys = total ? json_pack("{s:s}", "broker", "all")
                                        : json_pack("{s:I}", "broker", (json_int_t)outage->broker),
                          .last_ms = KF_MAX(to_ms, from_ms + SHORTEST_DOWNTIME_MS)});
}

void kf_passive_end(struct kf_scan *scan)
{
    const struct kf_trouble *trouble = &scan->analysis.model.trouble;
    kf_silence_end(scan);
    for (size_t i = 0; !scan->needs_local_cluster && i < trouble->outages.count; i++)
        /* One bootstrap address of several may be dead while the cluster is well. */
        if (trouble->outages.items[i].broker != KF_UNKNOWN ||
            scan->analysis.model.brokers.count == 1)
            add_outage(scan, &trouble->outages.items[i]);
    /* Beside injected faults, errors are their effects, and the rest need not recur. */
    for (size_t i = 0; scan->injected_ms && i < scan->steps.count; i++) {
        struct kf_step *step = scan->steps.items[i];
        step->is_dropped |= step->kind == KF_STEP_FAULT && !step->is_injected && !step->is_inside;
        step->is_optional |= step->kind == KF_STEP_DOWN || step->is_inside;
    }
}
