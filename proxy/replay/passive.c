#include "replay/passive.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "group/identity.h"
#include "replay/absence.h"
#include "wire/places.h"
#include "wire/uuid.h"

enum {
    SLOW_MS = 1000,
    /* Errors or failures closer than this are one spell. */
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

/* Takes `about`. Returns the spell that this goes on with, or NULL if `moment` begins one. */
static struct kf_moment *continue_spell(struct kf_survey *survey, char *about,
                                        struct kf_moment moment)
{
    struct kf_moment *spell = kf_map_get(&survey->incidents, kf_text_key(about));
    if (spell && !spell->is_dropped && moment.at_ms - spell->last_ms <= SPELL_GAP_MS) {
        spell->last_ms = moment.at_ms;
        json_decref(moment.keys);
    } else {
        moment.last_ms = moment.at_ms;
        kf_map_put(&survey->incidents, kf_text_key(about), kf_survey_add(survey, moment));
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

static void hear_error(struct kf_survey *survey, const struct kf_call_event *call,
                       struct kf_moment moment)
{
    const char *name = kf_error_name((int)call->error);
    moment.keys = json_pack("{s:s, s:s, s:i}", "api", moment.api->name, "error", name, "times", 1);
    if (!kf_api_is(moment.api, KF_COORDINATES) && call->messages[KF_ANSWERED])
        kf_places_visit(call->messages[KF_ANSWERED], name_failed_partition,
                        &(struct search){&survey->story.model, moment.keys});
    struct kf_moment *spell = continue_spell(
        survey, kf_format("%p %s %s", (const void *)moment.member, moment.api->name, name), moment);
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

void kf_passive_hear_call(struct kf_survey *survey, const struct kf_event *event,
                          const struct kf_member *sender)
{
    const struct kf_call_event *call = &event->call;
    const struct kf_api *api = kf_api_by_key((int)call->key);
    if (!sender)
        return;
    kf_absence_hear_call(survey, call, sender);
    if (call->first_new_stage > KF_ANSWERED || !call->stage_ms[KF_ANSWERED])
        return;
    struct kf_habit *habit = kf_habit_of(survey, sender);
    bool is_for_group = kf_api_is(api, KF_COORDINATES);
    int64_t slow_ms = slowness_ms(call, is_for_group ? habit->answered_ms : 0);
    if (is_for_group)
        habit->answered_ms = call->stage_ms[KF_ANSWERED];
    if (call->faults.count || call->key == KF_API_METADATA || !kf_api_is(api, KF_RECORDABLE))
        return;
    /* Which partitions a member reads, and when it looks for a broker, differs by chance. */
    struct kf_moment moment = {KF_MOMENT_FAULT, call->stage_ms[KF_RECEIVED], sender, api,
                               .is_optional = !is_for_group};
    if (is_trouble(call->error)) {
        hear_error(survey, call, moment);
    } else if (slow_ms > SLOW_MS) {
        moment.on_response = true;
        moment.at_ms = call->stage_ms[KF_ANSWERED] - slow_ms;
        moment.keys = json_pack("{s:s, s:s, s:o, s:i}", "api", api->name, "on", "response", "delay",
                                kf_time_json(slow_ms), "times", 1);
        kf_survey_add(survey, moment);
    }
}

static void hear_close(struct kf_survey *survey, const struct kf_event *event)
{
    const struct kf_connection *connection =
        kf_model_connection(&survey->story.model, event->connection);
    if (!connection || connection->broker == KF_UNKNOWN)
        return;
    if (kf_text_equal(event->close.reason, "broker-unreachable"))
        continue_spell(survey, kf_format("%" PRId64, connection->broker),
                       (struct kf_moment){
                           KF_MOMENT_DOWN, event->at_ms,
                           .keys = json_pack("{s:I}", "broker", (json_int_t)connection->broker)});
    if (!kf_text_equal(event->close.reason, "broker-closed") || !connection->client)
        return;
    const struct kf_member *member = connection->beating
                                         ? connection->beating->member
                                         : kf_client_sole_member(connection->client);
    bool is_for_group = member && member->connection == connection->id;
    if (member && (is_for_group || connection->places.count))
        kf_survey_add(survey, (struct kf_moment){
                                  KF_MOMENT_FAULT, event->at_ms, member,
                                  &kf_apis[is_for_group ? KF_API_HEARTBEAT : KF_API_FETCH],
                                  .is_optional = !is_for_group,
                                  .keys = json_pack("{s:s, s:s, s:i}", "api",
                                                    is_for_group ? "heartbeat" : "Fetch,ShareFetch",
                                                    "drop", "close", "times", 1)});
}

void kf_passive_hear(struct kf_survey *survey, const struct kf_event *event)
{
    kf_absence_listen(survey, event->at_ms);
    if (event->type == KF_EVENT_CLOSE)
        hear_close(survey, event);
}

void kf_passive_end(struct kf_survey *survey)
{
    kf_absence_end(survey);
    for (size_t i = 0; i < survey->moments.count; i++) {
        struct kf_moment *moment = survey->moments.items[i];
        if (moment->kind == KF_MOMENT_DOWN)
            moment->last_ms = KF_MAX(moment->last_ms, moment->at_ms + SHORTEST_DOWNTIME_MS);
        /* Beside injected faults, these are the background, and need not recur. */
        if (survey->injected_ms && !moment->is_injected && kf_moment_disturbs(moment) &&
            moment->kind != KF_MOMENT_STARTS)
            moment->is_optional = true;
    }
}
