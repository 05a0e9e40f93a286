#include "recording/line.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "recording/call_json.h"
#include "recording/json_out.h"

/* An unknown NUMBER, a COUNT of zero, a NULL and an empty LIST are left out of the line. */
enum kind { NUMBER, COUNT, TEXT, OBJECT, LIST };

struct column {
    const char *key;
    enum kind kind;
    size_t offset;
    const struct column *item_columns; /* of a LIST; each list of columns ends with a NULL key */
    size_t item_size;
};

#define POSITION(field) offsetof(struct kf_position, field)
static const struct column POSITION_COLUMNS[] = {
    {"topic", TEXT, POSITION(topic)},
    {"partition", NUMBER, POSITION(partition)},
    {"offset", NUMBER, POSITION(offset)},
    {"dropped", COUNT, POSITION(dropped)},
    {"end", NUMBER, POSITION(end)},
    {"reached", NUMBER, POSITION(reached)},
    {0},
};

#define ACTIVITY(field) offsetof(struct kf_activity, field)
static const struct column ACTIVITY_COLUMNS[] = {
    {"connection", COUNT, ACTIVITY(connection)},
    {"heartbeats", COUNT, ACTIVITY(heartbeats)},
    {"heartbeat_ms", COUNT, ACTIVITY(heartbeat_ms)},
    {"fetches", COUNT, ACTIVITY(fetches)},
    {"fetch_ms", COUNT, ACTIVITY(fetch_ms)},
    {"fetched_bytes", COUNT, ACTIVITY(fetched_bytes)},
    {"produces", COUNT, ACTIVITY(produces)},
    {"other_calls", COUNT, ACTIVITY(other_calls)},
    {"throttled_ms", COUNT, ACTIVITY(throttled_ms)},
    {"positions", LIST, ACTIVITY(positions), POSITION_COLUMNS, sizeof(struct kf_position)},
    {0},
};

#define RANGE(field) offsetof(struct kf_offset_range, field)
static const struct column RANGE_COLUMNS[] = {
    {"partition", NUMBER, RANGE(partition)}, {"offset", NUMBER, RANGE(offset)},
    {"count", COUNT, RANGE(count)},          {"sink", COUNT, RANGE(sink)},
    {"at_ms", COUNT, RANGE(at_ms)},          {0},
};

static const struct column SINK_COLUMNS[] = {
    {"name", TEXT, offsetof(struct kf_sink_name, name)},
    {"dead_letter", COUNT, offsetof(struct kf_sink_name, is_dead_letter)},
    {0},
};

#define AT(field) offsetof(struct kf_event, field)
static const struct column COMMON_COLUMNS[] = {
    {"at_ms", NUMBER, AT(at_ms)},
    {"connection", COUNT, AT(connection)},
    {0},
};

/* clang-format off */
#define CLOSE_COLUMNS \
    {"reason", TEXT, AT(close.reason)}, {"detail", TEXT, AT(close.detail)}, \
    {"fault", NUMBER, AT(close.fault)}
#define FAULT_COLUMNS \
    {"id", NUMBER, AT(fault.id)}, {"action", TEXT, AT(fault.action)}, \
    {"group", TEXT, AT(fault.group)}, {"member", TEXT, AT(fault.member)}, \
    {"member_id", TEXT, AT(fault.member_id)}, {"by", TEXT, AT(fault.by)}
#define RANGES {"scope", COUNT, AT(workload.scope)}, \
    {"ranges", LIST, AT(workload.ranges), RANGE_COLUMNS, sizeof(struct kf_offset_range)}
#define POSITIONS(key, field) {key, LIST, AT(field), POSITION_COLUMNS, sizeof(struct kf_position)}

static const struct {
    const char *name;
    struct column columns[21];
} TYPES[KF_EVENT_TYPES] = {
    [KF_EVENT_START] = {"start", {
        {"recorder", TEXT, AT(start.recorder)}, {"program", TEXT, AT(start.program)},
        {"monotonic_ms", NUMBER, AT(start.monotonic_ms)}, {"options", OBJECT, AT(start.options)},
        {"piece", COUNT, AT(start.piece)}, {"carried", COUNT, AT(start.carried)}}},
    [KF_EVENT_BROKER] = {"broker", {
        {"id", NUMBER, AT(broker.id)}, {"host", TEXT, AT(broker.host)},
        {"port", NUMBER, AT(broker.port)}, {"rack", TEXT, AT(broker.rack)}}},
    [KF_EVENT_TOPIC] = {"topic", {
        {"name", TEXT, AT(topic.name)}, {"id", TEXT, AT(topic.id)},
        {"partitions", NUMBER, AT(topic.partitions)}, {"replicas", TEXT, AT(topic.replicas)}}},
    [KF_EVENT_CONNECT] = {"connect", {
        {"address", TEXT, AT(connect.address)}, {"port", NUMBER, AT(connect.port)},
        {"broker", NUMBER, AT(connect.broker)}}},
    [KF_EVENT_CLIENT] = {"client", {
        {"client_id", TEXT, AT(client.client_id)}, {"software", TEXT, AT(client.software)},
        {"pid", NUMBER, AT(client.pid)}}},
    [KF_EVENT_HANGUP] = {"hangup", {CLOSE_COLUMNS}},
    [KF_EVENT_CLOSE] = {"close", {CLOSE_COLUMNS}},
    [KF_EVENT_GONE] = {"gone", {{"pid", NUMBER, AT(gone.pid)}}},
    [KF_EVENT_CALL] = {"call", {
        {"key", NUMBER, AT(call.key)}, {"version", NUMBER, AT(call.version)},
        {"correlation_id", NUMBER, AT(call.correlation_id)},
        {"stages_told", COUNT, AT(call.first_new_stage)},
        {"undecodable", COUNT, AT(call.undecodable)}}},
    [KF_EVENT_FETCHER] = {"fetcher", {
        {"broker", NUMBER, AT(fetcher.broker)}, {"wait_ms", NUMBER, AT(fetcher.wait_ms)},
        {"rack", TEXT, AT(fetcher.rack)}}},
    [KF_EVENT_FETCH] = {"fetch", {POSITIONS("positions", fetch)}},
    [KF_EVENT_PROGRESS] = {"progress", {
        {"connections", LIST, AT(progress.connections), ACTIVITY_COLUMNS, sizeof(struct kf_activity)},
        {"late_ms", COUNT, AT(progress.late_ms)}}},
    [KF_EVENT_MEMBER] = {"member", {
        {"group", TEXT, AT(member.group)}, {"name", TEXT, AT(member.name)},
        {"member_id", TEXT, AT(member.id)}, {"instance_id", TEXT, AT(member.instance_id)},
        {"protocol", TEXT, AT(member.protocol)}, {"assignor", TEXT, AT(member.assignor)},
        {"rack", TEXT, AT(member.rack)}, {"address", TEXT, AT(member.address)},
        {"client_id", TEXT, AT(member.client_id)}, {"pid", NUMBER, AT(member.pid)},
        {"generation", NUMBER, AT(member.generation)}, {"heard_ms", COUNT, AT(member.heard_ms)},
        {"session_timeout_ms", NUMBER, AT(member.session_timeout_ms)},
        {"rebalance_timeout_ms", NUMBER, AT(member.rebalance_timeout_ms)},
        {"heartbeat_interval_ms", COUNT, AT(member.heartbeat_interval_ms)},
        {"leads", COUNT, AT(member.leads)}, {"broker_assigns", COUNT, AT(member.broker_assigns)},
        {"assignment_unseen", COUNT, AT(member.assignment_unseen)},
        POSITIONS("topics", member.topics), POSITIONS("assigned", member.assigned)}},
    [KF_EVENT_UNSEEN] = {"unseen", {
        {"address", TEXT, AT(unseen.address)}, {"client_id", TEXT, AT(unseen.client_id)},
        {"missing", TEXT, AT(unseen.missing)}, {"until_ms", COUNT, AT(unseen.until_ms)}}},
    [KF_EVENT_FAULT] = {"fault", {FAULT_COLUMNS, {"rule", OBJECT, AT(fault.rule)}}},
    [KF_EVENT_HIT] = {"hit", {FAULT_COLUMNS}},
    [KF_EVENT_FAULT_END] = {"fault-end", {FAULT_COLUMNS}},
    [KF_EVENT_NOTE] = {"note", {{"source", TEXT, AT(note.source)}, {"text", TEXT, AT(note.text)}}},
    [KF_EVENT_MARK] = {"mark", {{"text", TEXT, AT(note.text)}}},
    [KF_EVENT_SCRIPT] = {"script", {
        {"name", TEXT, AT(script.name)}, {"state", TEXT, AT(script.state)},
        {"message", TEXT, AT(script.message)}, {"id", COUNT, AT(script.id)},
        {"faults", NUMBER, AT(script.faults)}}},
    [KF_EVENT_ABORT] = {"abort", {{"text", TEXT, AT(note.text)}}},
    [KF_EVENT_STOP] = {"stop", {{"signal", COUNT, AT(stop.signal)}}},
    [KF_EVENT_LAUNCH] = {"launch", {{"instance", NUMBER, AT(exit.instance)}}},
    [KF_EVENT_EXIT] = {"exit", {
        {"instance", NUMBER, AT(exit.instance)}, {"status", NUMBER, AT(exit.status)},
        {"signal", NUMBER, AT(exit.signal)}, {"stopped", COUNT, AT(exit.stopped)}}},
    [KF_EVENT_WORKLOAD] = {"workload", {
        {"scope", COUNT, AT(workload.scope)}, {"topic", TEXT, AT(workload.topic)},
        {"partitions", NUMBER, AT(workload.partitions)}, {"source", COUNT, AT(workload.is_source)},
        {"guarantee", TEXT, AT(workload.guarantee)},
        {"sinks", LIST, AT(workload.sinks), SINK_COLUMNS, sizeof(struct kf_sink_name)}}},
    [KF_EVENT_INPUT] = {"input", {RANGES}},
    [KF_EVENT_OUTPUT] = {"output", {RANGES}},
    [KF_EVENT_ACKNOWLEDGED] = {"acknowledged", {RANGES}},
    [KF_EVENT_WORKLOAD_END] = {"workload-end", {
        {"scope", COUNT, AT(workload.scope)}, {"problem", TEXT, AT(workload.problem)},
        {"killed", COUNT, AT(workload.was_killed)}}},
    [KF_EVENT_GAP] = {"gap", {{"from_ms", COUNT, AT(gap.from_ms)}, {"cause", TEXT, AT(gap.cause)}}},
    [KF_EVENT_END] = {"end", {{"failure", TEXT, AT(end.failure)}, {"events", COUNT, AT(end.events)}}},
};
/* clang-format on */

static void write_columns(const struct column *columns, const void *record, struct kf_buffer *out);

static void write_list(const struct column *column, const struct kf_list *list,
                       struct kf_buffer *out)
{
    kf_buffer_add(out, "[", 1);
    for (size_t i = 0; i < list->count; i++) {
        kf_json_element(out);
        kf_buffer_add(out, "{", 1);
        write_columns(column->item_columns, (const char *)list->items + i * column->item_size, out);
        kf_buffer_add(out, "}", 1);
    }
    kf_buffer_add(out, "]", 1);
}

static bool is_left_out(enum kind kind, const void *slot)
{
    if (kind == NUMBER || kind == COUNT)
        return *(const int64_t *)slot == (kind == NUMBER ? KF_UNKNOWN : 0);
    return kind == LIST ? !((const struct kf_list *)slot)->count : !*(const void *const *)slot;
}

static void write_columns(const struct column *columns, const void *record, struct kf_buffer *out)
{
    for (const struct column *column = columns; column->key; column++) {
        const void *slot = (const char *)record + column->offset;
        if (is_left_out(column->kind, slot))
            continue;
        kf_json_key(out, column->key);
        if (column->kind == TEXT) {
            kf_json_string(out, *(const char *const *)slot);
        } else if (column->kind == LIST) {
            write_list(column, slot, out);
        } else if (column->kind == OBJECT) {
            char *text = kf_must(json_dumps(*(json_t *const *)slot, JSON_COMPACT));
            kf_buffer_puts(out, text);
            free(text);
        } else {
            kf_json_integer(out, *(const int64_t *)slot);
        }
    }
}

const char *kf_event_type_name(enum kf_event_type type)
{
    return TYPES[type].name;
}

void kf_line_write(const struct kf_event *event, struct kf_buffer *out)
{
    kf_buffer_add(out, "{", 1);
    if (event->type == KF_EVENT_START)
        kf_buffer_printf(out, "\"format\":\"%s\",\"version\":%d", KF_FORMAT_NAME,
                         KF_FORMAT_VERSION);
    kf_json_key(out, "type");
    kf_json_string(out, TYPES[event->type].name);
    write_columns(COMMON_COLUMNS, event, out);
    write_columns(TYPES[event->type].columns, event, out);
    if (event->type == KF_EVENT_CALL)
        kf_call_to_json(event, out);
    kf_buffer_add(out, "}\n", 2);
}

static bool read_columns(const struct column *columns, const struct kf_json *json,
                         struct kf_line *line, void *record, struct kf_error *error);

static bool read_list(const struct column *column, const struct kf_json *json, struct kf_line *line,
                      struct kf_list *list, struct kf_error *error)
{
    list->count = json ? json->size : 0;
    char *item = kf_arena_alloc(&line->arena, list->count * column->item_size);
    list->items = item;
    for (const struct kf_json *each = kf_json_first(json, JSON_ARRAY); each; each = each->next) {
        if (!read_columns(column->item_columns, each, line, item, error))
            return false;
        item += column->item_size;
    }
    return true;
}

static bool read_columns(const struct column *columns, const struct kf_json *json,
                         struct kf_line *line, void *record, struct kf_error *error)
{
    static const json_type expected[] = {
        [NUMBER] = JSON_INTEGER, [COUNT] = JSON_INTEGER, [TEXT] = JSON_STRING,
        [OBJECT] = JSON_OBJECT,  [LIST] = JSON_ARRAY,
    };
    const struct kf_json *likely = kf_json_first(json, JSON_OBJECT);
    for (const struct column *column = columns; column->key; column++) {
        void *slot = (char *)record + column->offset;
        const struct kf_json *value = kf_json_find(json, column->key, &likely);
        int64_t number = kf_json_as_integer(value);
        if (value && value->type != expected[column->kind])
            return KF_FAIL(error, "\"%s\" has the wrong type", column->key);
        if ((number < 0 || number > KF_LATEST_MS) && strstr(column->key, "_ms"))
            return KF_FAIL(error, "\"%s\" is not a time", column->key);
        if (column->kind == TEXT)
            *(const char **)slot = kf_json_as_text(value);
        else if (column->kind == OBJECT)
            *(json_t **)slot = line->object = value ? kf_json_to_jansson(value) : NULL;
        else if (column->kind != LIST)
            *(int64_t *)slot = value || column->kind == COUNT ? number : KF_UNKNOWN;
        else if (!read_list(column, value, line, slot, error))
            return false;
    }
    return true;
}

bool kf_line_read(struct kf_line *line, const struct kf_json *json, struct kf_event *event,
                  struct kf_error *error)
{
    const char *name = kf_json_as_text(kf_json_member(json, "type"));
    if (!name || !kf_json_member(json, "at_ms"))
        return KF_FAIL(error, "an event needs \"type\" and \"at_ms\"");
    memset(event, 0, sizeof *event);
    while (event->type < KF_EVENT_TYPES && strcmp(TYPES[event->type].name, name) != 0)
        event->type++;
    if (event->type == KF_EVENT_TYPES)
        return true;
    return read_columns(COMMON_COLUMNS, json, line, event, error) &&
           read_columns(TYPES[event->type].columns, json, line, event, error) &&
           (event->type != KF_EVENT_CALL || kf_call_from_json(json, &line->arena, event, error));
}

void kf_line_free(struct kf_line *line)
{
    json_decref(line->object);
    line->object = NULL;
    kf_arena_free(&line->arena);
}
