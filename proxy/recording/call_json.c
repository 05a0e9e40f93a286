#include "recording/call_json.h"

#include "recording/json_out.h"
#include "recording/message_json.h"

static const char *const STAGE_NAMES[KF_STAGES] = {"received", "forwarded", "answered",
                                                   "delivered"};
static const char *const MESSAGE_KEYS[KF_STAGES] = {"request", "forwarded_request", "response",
                                                    "delivered_response"};

/* A message that passed unchanged is written once, at the stage where it entered the proxy. */
static bool may_repeat_previous(int stage)
{
    return stage == KF_FORWARDED || stage == KF_DELIVERED;
}

static void write_messages(const struct kf_call_event *call, struct kf_buffer *out)
{
    const struct kf_message *forwarded = call->messages[KF_FORWARDED];
    if (forwarded && forwarded->api->key != call->key) {
        kf_json_key(out, "forwarded_key");
        kf_json_integer(out, forwarded->api->key);
        kf_json_key(out, "forwarded_version");
        kf_json_integer(out, forwarded->version);
    }
    for (int stage = 0; stage < KF_STAGES; stage++) {
        const struct kf_message *message = call->messages[stage];
        if (!message || (may_repeat_previous(stage) && message == call->messages[stage - 1]))
            continue;
        kf_json_key(out, MESSAGE_KEYS[stage]);
        kf_message_to_json(message, out);
    }
}

void kf_call_to_json(const struct kf_event *event, struct kf_buffer *out)
{
    const struct kf_call_event *call = &event->call;
    const struct kf_api *api = kf_api_by_key((int)call->key);
    kf_json_key(out, "api");
    kf_json_string(out, api ? api->name : NULL);
    if (call->error) {
        kf_json_key(out, "error_code");
        kf_json_integer(out, call->error);
        kf_json_key(out, "error");
        kf_json_string(out, kf_error_name((int)call->error));
    }
    if (call->faults.count) {
        kf_json_key(out, "faults");
        kf_buffer_add(out, "[", 1);
        for (size_t i = 0; i < call->faults.count; i++) {
            kf_json_element(out);
            kf_json_integer(out, ((const int64_t *)call->faults.items)[i]);
        }
        kf_buffer_add(out, "]", 1);
    }
    kf_json_key(out, "ago_ms");
    kf_buffer_add(out, "{", 1);
    for (int stage = 0; stage < KF_STAGES; stage++) {
        if (call->stage_ms[stage]) {
            kf_json_key(out, STAGE_NAMES[stage]);
            kf_json_integer(out, event->at_ms - call->stage_ms[stage]);
        }
    }
    kf_buffer_add(out, "}", 1);
    write_messages(call, out);
}

static bool read_stages(const struct kf_json *json, struct kf_event *event, struct kf_error *error)
{
    const struct kf_json *times = kf_json_member(json, "ago_ms");
    for (int stage = 0; stage < KF_STAGES; stage++) {
        const struct kf_json *ago = kf_json_member(times, STAGE_NAMES[stage]);
        int64_t ago_ms = kf_json_as_integer(ago);
        if (ago && (!kf_json_is(ago, JSON_INTEGER) || ago_ms < 0 || ago_ms >= event->at_ms))
            return KF_FAIL(error, "\"%s\" is not a time", STAGE_NAMES[stage]);
        event->call.stage_ms[stage] = ago ? event->at_ms - ago_ms : 0;
    }
    return true;
}

static void read_faults(const struct kf_json *list, struct kf_arena *arena,
                        struct kf_call_event *call)
{
    const struct kf_json *first = kf_json_first(list, JSON_ARRAY);
    int64_t *ids = kf_arena_alloc(arena, first ? list->size * sizeof *ids : 0);
    size_t count = 0;
    for (const struct kf_json *each = first; each; each = each->next)
        ids[count++] = kf_json_as_integer(each);
    call->faults = (struct kf_list){ids, count};
}

static bool read_message(const struct kf_json *json, struct kf_arena *arena,
                         struct kf_call_event *call, int stage, struct kf_error *error)
{
    const struct kf_json *fields = kf_json_member(json, MESSAGE_KEYS[stage]);
    const struct kf_json *other_key = kf_json_member(json, "forwarded_key");
    if (!fields) {
        if (may_repeat_previous(stage) && call->stage_ms[stage] && !other_key)
            call->messages[stage] = call->messages[stage - 1];
        return true;
    }
    bool replaced = other_key && (stage == KF_FORWARDED || stage == KF_ANSWERED);
    int64_t key = replaced ? kf_json_as_integer(other_key) : call->key;
    int64_t version =
        replaced ? kf_json_as_integer(kf_json_member(json, "forwarded_version")) : call->version;
    const struct kf_api *api = key == (int16_t)key ? kf_api_by_key((int)key) : NULL;
    if (!api || version < api->versions.first || version > api->versions.last)
        return true;
    struct kf_message *message = kf_message_new(arena, api, (int)version, stage >= KF_ANSWERED);
    call->messages[stage] = message;
    return kf_message_from_json(message, fields, error);
}

bool kf_call_from_json(const struct kf_json *json, struct kf_arena *arena, struct kf_event *event,
                       struct kf_error *error)
{
    event->call.error = kf_json_as_integer(kf_json_member(json, "error_code"));
    read_faults(kf_json_member(json, "faults"), arena, &event->call);
    if (!read_stages(json, event, error))
        return false;
    for (int stage = 0; stage < KF_STAGES; stage++)
        if (!read_message(json, arena, &event->call, stage, error))
            return false;
    return true;
}
