#include "record/facts.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "group/carried.h"
#include "record/line.h"

static json_t *line_of(const struct kf_event *event)
{
    struct kf_buffer line = {0};
    kf_line_write(event, &line);
    json_t *json = kf_must(json_loadb((const char *)line.data, line.size, 0, NULL));
    kf_buffer_free(&line);
    return json;
}

/* Takes `key`. The event replaces the one of its type. */
static void keep(json_t *facts, char *key, const struct kf_event *event)
{
    if (!json_object_get(facts, key))
        json_object_set_new_nocheck(facts, key, json_object());
    json_t *lines = json_object_get(facts, key);
    const char *type = kf_event_type_name(event->type);
    if (event->type != KF_EVENT_HIT || !json_object_get(lines, type))
        json_object_set_new(lines, type, line_of(event));
    free(key);
}

static void forget(json_t *facts, char *key)
{
    json_object_del(facts, key);
    free(key);
}

static char *key_of(const char *kind, int64_t id)
{
    return kf_format("%s %" PRId64, kind, id);
}

void kf_facts_hear(struct kf_facts *facts, const struct kf_event *event)
{
    switch (event->type) {
    case KF_EVENT_START:
        *facts = (struct kf_facts){line_of(event), json_object(), json_object()};
        break;
    case KF_EVENT_BROKER:
        keep(facts->surroundings, key_of("broker", event->broker.id), event);
        break;
    case KF_EVENT_TOPIC:
        if (event->topic.partitions)
            keep(facts->surroundings, kf_format("topic %s", event->topic.name), event);
        else
            forget(facts->surroundings, kf_format("topic %s", event->topic.name));
        break;
    case KF_EVENT_CONNECT:
    case KF_EVENT_CLIENT:
    case KF_EVENT_FETCHER:
    case KF_EVENT_HANGUP:
        keep(facts->surroundings, key_of("connection", event->connection), event);
        break;
    case KF_EVENT_CLOSE:
        forget(facts->surroundings, key_of("connection", event->connection));
        break;
    case KF_EVENT_FAULT:
    case KF_EVENT_HIT:
        keep(facts->doings, key_of("fault", event->fault.id), event);
        break;
    case KF_EVENT_FAULT_END:
        forget(facts->doings, key_of("fault", event->fault.id));
        break;
    case KF_EVENT_SCRIPT:
        if (kf_text_equal(event->script.state, KF_SCRIPT_RUNNING))
            keep(facts->doings, key_of("script", event->script.id), event);
        else
            forget(facts->doings, key_of("script", event->script.id));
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

static void write_all(json_t *facts, int64_t at_ms, struct kf_buffer *out)
{
    const char *key;
    const char *type;
    json_t *lines;
    json_t *line;
    json_object_foreach (facts, key, lines)
        json_object_foreach (lines, type, line)
            write_line(line, at_ms, out);
}

static void write_event(void *out, const struct kf_event *event)
{
    kf_line_write(event, out);
}

void kf_facts_write(const struct kf_facts *facts, const struct kf_model *model, int64_t piece,
                    int64_t at_ms, struct kf_buffer *out)
{
    struct kf_buffer carried = {0};
    write_all(facts->surroundings, at_ms, &carried);
    kf_carried_tell(model, at_ms, write_event, &carried);
    write_all(facts->doings, at_ms, &carried);
    json_int_t count = 0;
    for (size_t i = 0; i < carried.size; i++)
        count += carried.data[i] == '\n';

    json_t *start = json_copy(facts->start);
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

void kf_facts_free(struct kf_facts *facts)
{
    json_decref(facts->start);
    json_decref(facts->surroundings);
    json_decref(facts->doings);
}
