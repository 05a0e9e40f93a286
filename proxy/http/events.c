#include "http/events.h"

#include <stdlib.h>

#include "base/nearest.h"
#include "base/text.h"
#include "recording/line.h"
#include "relay/clock.h"
#include "report/json.h"

enum { REBALANCE = KF_EVENT_TYPES, MOST_STREAMS = 32 };
_Static_assert(REBALANCE < 32, "each type is a bit of an exchange's");

static bool read_types(struct kf_exchange *exchange, const char *list, uint32_t *types)
{
    const char *names[KF_EVENT_TYPES + 1] = {[REBALANCE] = "rebalance"};
    for (enum kf_event_type type = 0; type < KF_EVENT_TYPES; type++)
        names[type] = kf_event_type_name(type);
    char *copy = kf_strdup(list);
    *types = 0;
    for (char *rest = copy, *name; exchange->request && (name = strsep(&rest, ","));) {
        struct kf_error error;
        int index = kf_choose(kf_text_trim(name), names, KF_COUNT(names), "type of event", &error);
        if (index < 0)
            kf_reply_error(exchange, KF_HTTP_BAD_REQUEST, "types", "%s", error.message);
        else
            *types |= UINT32_C(1) << index;
    }
    free(copy);
    return exchange->request;
}

static void send_snapshot(const struct kf_control *control, const struct kf_exchange *exchange)
{
    struct kf_buffer lines = {0};
    struct evbuffer *chunk = kf_must(evbuffer_new());
    kf_piece_snapshot_write(control->setup.snapshot, control->model, 1, kf_now_ms(), &lines);
    evbuffer_add(chunk, lines.data, lines.size);
    evhttp_send_reply_chunk(exchange->request, chunk);
    evbuffer_free(chunk);
    kf_buffer_free(&lines);
}

void kf_get_events(struct kf_control *control, struct kf_exchange *exchange)
{
    const char *list = NULL;
    uint32_t types = UINT32_MAX;
    bool wants_snapshot = false;
    if (!kf_input_flag(exchange, "snapshot", &wants_snapshot) ||
        !kf_input_text(exchange, "types", &list) || (list && !read_types(exchange, list, &types)))
        return;
    if (control->server.streams >= MOST_STREAMS) {
        kf_reply_error(exchange, KF_HTTP_TOO_MANY, NULL, "%d streams are open already",
                       MOST_STREAMS);
        return;
    }
    exchange->types = types;
    kf_reply_stream(exchange, "application/x-ndjson");
    if (wants_snapshot)
        send_snapshot(control, exchange);
}

void kf_events_on_event(const struct kf_control *control, const struct kf_event *event)
{
    if (!control->server.streams)
        return;
    struct kf_buffer line = {0};
    kf_line_write(event, &line);
    kf_server_broadcast(&control->server, UINT32_C(1) << event->type, kf_buffer_bytes(&line));
    kf_buffer_free(&line);
}

void kf_events_on_observation(const struct kf_control *control,
                              const struct kf_observation *observation)
{
    if (!control->server.streams || observation->kind != KF_OBSERVED_REBALANCE_END)
        return;
    json_t *json =
        json_pack("{s:s, s:I, s:s}", "type", "rebalance", "at_ms",
                  (json_int_t)control->model->now.at_ms, "group", observation->group->id);
    json_object_update_new(json, kf_rebalance_json(kf_group_last_rebalance(observation->group)));
    char *text = kf_must(json_dumps(json, JSON_COMPACT));
    char *line = kf_format("%s\n", text);
    kf_server_broadcast(&control->server, UINT32_C(1) << REBALANCE, kf_text_key(line));
    free(line);
    free(text);
    json_decref(json);
}
