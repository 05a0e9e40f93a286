#include "recording/snapshot.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/snapshot.h"
#include "recording/line.h"

static json_t *line_of(const struct kf_event *event)
{
    struct kf_buffer line = {0};
    kf_line_write(event, &line);
    json_t *json = kf_must(json_loadb((const char *)line.data, line.size, 0, NULL));
    kf_buffer_free(&line);
    return json;
}

/* Takes `key`. The event replaces the one of its type. */
static void keep(json_t *snapshot, char *key, const struct kf_event *event)
{
    if (!json_object_get(snapshot, key))
        json_object_set_new_nocheck(snapshot, key, json_object());
    json_t *lines = json_object_get(snapshot, key);
    const char *type = kf_event_type_name(event->type);
    if (event->type != KF_EVENT_HIT || !json_object_get(lines, type))
        json_object_set_new(lines, type, line_of(event));
    free(key);
}

static void forget(json_t *snapshot, char *key)
{
    json_object_del(snapshot, key);
    free(key);
}

static char *key_of(const char *kind, int64_t id)
{
    return kf_format("%s %" PRId64, kind, id);
}

void kf_piece_snapshot_on_event(struct kf_piece_snapshot *snapshot, const struct kf_event *event)
{
    switch (event->type) {
    case KF_EVENT_START:
        *snapshot = (struct kf_piece_snapshot){line_of(event), json_object(), json_object()};
        break;
    case KF_EVENT_BROKER:
        keep(snapshot->surroundings, key_of("broker", event->broker.id), event);
        break;
    case KF_EVENT_TOPIC:
        if (event->topic.partitions)
            keep(snapshot->surroundings, kf_format("topic %s", event->topic.name), event);
        else
            forget(snapshot->surroundings, kf_format("topic %s", event->topic.name));
        break;
    case KF_EVENT_CONNECT:
    case KF_EVENT_CLIENT:
    case KF_EVENT_FETCHER:
    case KF_EVENT_HANGUP:
        keep(snapshot->surroundings, key_of("connection", event->connection), event);
        break;
    case KF_EVENT_CLOSE:
        forget(snapshot->surroundings, key_of("connection", event->connection));
        break;
    case KF_EVENT_FAULT:
    case KF_EVENT_HIT:
        keep(snapshot->doings, key_of("fault", event->fault.id), event);
        break;
    case KF_EVENT_FAULT_END:
        forget(snapshot->doings, key_of("fault", event->fault.id));
        break;
    case KF_EVENT_SCRIPT:
        if (kf_text_equal(event->script.state, KF_SCRIPT_RUNNING))
            keep(snapshot->doings, key_of("script", event->script.id), event);
        else
            forget(snapshot->doings, key_of("script", event->script.id));
        break;
    default:
        break;
    }
}

static void write_line(json_t *line, int64_t at_ms, struct kf_buffer *out)
{
    json_object_set_new(line, "at_ms", json_integer(at_ms));
    char *text = kf_must(json_dumps(line, JSON_COMPACT));
    kf_buffer_printf(out, "%s\n", text);
    free(text);
}

static void write_all(json_t *snapshot, int64_t at_ms, struct kf_buffer *out)
{
    const char *key;
    const char *type;
    json_t *lines;
    json_t *line;
    json_object_foreach (snapshot, key, lines)
        json_object_foreach (lines, type, line)
            write_line(line, at_ms, out);
}

static void write_event(void *out, const struct kf_event *event)
{
    kf_line_write(event, out);
}

void kf_piece_snapshot_write(const struct kf_piece_snapshot *snapshot, const struct kf_model *model,
                             int64_t piece, int64_t at_ms, struct kf_buffer *out)
{
    struct kf_buffer carried = {0};
    write_all(snapshot->surroundings, at_ms, &carried);
    kf_snapshot_emit_members(model, at_ms, write_event, &carried);
    write_all(snapshot->doings, at_ms, &carried);
    json_int_t count = 0;
    for (size_t i = 0; i < carried.size; i++)
        count += carried.data[i] == '\n';

    json_t *start = json_copy(snapshot->start);
    json_int_t elapsed_ms = at_ms - json_integer_value(json_object_get(start, "at_ms"));
    json_int_t monotonic_ms = json_integer_value(json_object_get(start, "monotonic_ms"));
    json_object_update_new(start,
                           json_pack("{s:I, s:I, s:I}", "monotonic_ms", monotonic_ms + elapsed_ms,
                                     "piece", (json_int_t)piece, "carried", count));
    write_line(start, at_ms, out);
    kf_buffer_add(out, carried.data, carried.size);
    kf_buffer_free(&carried);
    json_decref(start);
}

void kf_piece_snapshot_free(struct kf_piece_snapshot *snapshot)
{
    json_decref(snapshot->start);
    json_decref(snapshot->surroundings);
    json_decref(snapshot->doings);
}
