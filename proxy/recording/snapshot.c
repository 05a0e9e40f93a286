#include "recording/snapshot.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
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

struct subject {
    int64_t serial;
    bool names_members;            /* so it comes after them */
    json_t *lines[KF_EVENT_TYPES]; /* the latest of each type, and the first hit */
};

typedef KF_VEC(struct subject *) subject_list;

/* Takes `key`. */
static void keep(struct kf_piece_snapshot *snapshot, char *key, const struct kf_event *event)
{
    struct subject *subject =
        kf_map_get_or_add(&snapshot->subjects, kf_text_key(key), sizeof *subject);
    free(key);
    if (!subject->serial)
        subject->serial = ++snapshot->subjects_made;
    subject->names_members = event->type >= KF_EVENT_FAULT;
    if (event->type == KF_EVENT_HIT && subject->lines[KF_EVENT_HIT])
        return;
    json_decref(subject->lines[event->type]);
    subject->lines[event->type] = line_of(event);
}

static void free_subject(void *memory)
{
    struct subject *subject = memory;
    for (size_t i = 0; subject && i < KF_EVENT_TYPES; i++)
        json_decref(subject->lines[i]);
    free(subject);
}

static void forget(struct kf_piece_snapshot *snapshot, char *key)
{
    free_subject(kf_map_get(&snapshot->subjects, kf_text_key(key)));
    kf_map_remove(&snapshot->subjects, kf_text_key(key));
    free(key);
}

static char *key_of(const char *kind, int64_t id)
{
    return kf_format("%s %" PRId64, kind, id);
}

void kf_piece_snapshot_on_event(void *context, const struct kf_event *event)
{
    struct kf_piece_snapshot *snapshot = context;
    switch (event->type) {
    case KF_EVENT_START:
        snapshot->start = line_of(event);
        break;
    case KF_EVENT_BROKER:
        if (event->broker.port)
            keep(snapshot, key_of("broker", event->broker.id), event);
        else
            forget(snapshot, key_of("broker", event->broker.id));
        break;
    case KF_EVENT_TOPIC:
        if (event->topic.partitions)
            keep(snapshot, kf_format("topic %s", event->topic.name), event);
        else
            forget(snapshot, kf_format("topic %s", event->topic.name));
        break;
    case KF_EVENT_CONNECT:
    case KF_EVENT_CLIENT:
    case KF_EVENT_FETCHER:
    case KF_EVENT_HANGUP:
        keep(snapshot, key_of("connection", event->connection), event);
        break;
    case KF_EVENT_CLOSE:
        forget(snapshot, key_of("connection", event->connection));
        break;
    case KF_EVENT_FAULT:
    case KF_EVENT_HIT:
        keep(snapshot, key_of("fault", event->fault.id), event);
        break;
    case KF_EVENT_FAULT_END:
        forget(snapshot, key_of("fault", event->fault.id));
        break;
    case KF_EVENT_SCRIPT:
        if (kf_text_equal(event->script.state, KF_SCRIPT_RUNNING))
            keep(snapshot, key_of("script", event->script.id), event);
        else
            forget(snapshot, key_of("script", event->script.id));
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

static void list_subject(void *list, void *subject)
{
    KF_PUSH((subject_list *)list, subject);
}

static int compare_serials(const void *left, const void *right)
{
    return kf_compare((*(struct subject *const *)left)->serial,
                      (*(struct subject *const *)right)->serial);
}

static void write_subjects(const subject_list *subjects, bool names_members, int64_t at_ms,
                           struct kf_buffer *out)
{
    for (size_t i = 0; i < subjects->count; i++)
        for (size_t type = 0; type < KF_EVENT_TYPES; type++)
            if (subjects->items[i]->lines[type] &&
                subjects->items[i]->names_members == names_members)
                write_line(subjects->items[i]->lines[type], at_ms, out);
}

static void write_event(void *out, const struct kf_event *event)
{
    kf_line_write(event, out);
}

void kf_piece_snapshot_write_lines(const struct kf_piece_snapshot *snapshot,
                                   const struct kf_model *model, int64_t at_ms,
                                   struct kf_buffer *out)
{
    subject_list subjects = {0};
    kf_map_visit(&snapshot->subjects, list_subject, &subjects);
    if (subjects.count)
        qsort(subjects.items, subjects.count, sizeof *subjects.items, compare_serials);
    write_subjects(&subjects, false, at_ms, out);
    kf_snapshot_emit_members(model, at_ms, write_event, out);
    write_subjects(&subjects, true, at_ms, out);
    free(subjects.items);
}

void kf_piece_snapshot_write_ends(const struct kf_piece_snapshot *snapshot, int64_t at_ms,
                                  struct kf_buffer *out)
{
    subject_list subjects = {0};
    kf_map_visit(&snapshot->subjects, list_subject, &subjects);
    for (size_t i = 0; i < subjects.count; i++) {
        const json_t *connect = subjects.items[i]->lines[KF_EVENT_CONNECT];
        const json_t *fault = subjects.items[i]->lines[KF_EVENT_FAULT];
        if (connect)
            write_event(out, &(struct kf_event){KF_EVENT_CLOSE, at_ms,
                                                kf_json_number(connect, "connection"),
                                                .close = {KF_CLOSED_BY_GAP, NULL, KF_UNKNOWN}});
        if (fault)
            write_event(out, &(struct kf_event){KF_EVENT_FAULT_END, at_ms,
                                                .fault = {kf_json_number(fault, "id"), NULL,
                                                          kf_json_text(fault, "action"),
                                                          kf_json_text(fault, "group"),
                                                          kf_json_text(fault, "member"),
                                                          kf_json_text(fault, "member_id")}});
    }
    free(subjects.items);
}

static bool keep_subject(void *model, struct kf_bytes key, void *subject)
{
    (void)key;
    const char *topic = kf_json_text(((struct subject *)subject)->lines[KF_EVENT_TOPIC], "name");
    bool is_kept =
        !topic || kf_map_get(&((const struct kf_model *)model)->topics, kf_text_key(topic));
    if (!is_kept)
        free_subject(subject);
    return is_kept;
}

void kf_piece_snapshot_forget(struct kf_piece_snapshot *snapshot, const struct kf_model *model)
{
    kf_map_filter(&snapshot->subjects, keep_subject, (void *)model);
}

void kf_piece_snapshot_write(const struct kf_piece_snapshot *snapshot, const struct kf_model *model,
                             int64_t piece, int64_t at_ms, struct kf_buffer *out)
{
    struct kf_buffer carried = {0};
    kf_piece_snapshot_write_lines(snapshot, model, at_ms, &carried);
    json_int_t count = 0;
    for (size_t i = 0; i < carried.size; i++)
        count += carried.data[i] == '\n';

    json_t *start = json_copy(snapshot->start);
    json_int_t elapsed_ms = at_ms - kf_json_number(start, "at_ms");
    json_int_t monotonic_ms = kf_json_number(start, "monotonic_ms");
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
    kf_map_free(&snapshot->subjects, free_subject);
}
