#include "report/json.h"

#include <stdlib.h>

#include "model/partition.h"
#include "report/sorting.h"

enum { LAYOUT = JSON_ENCODE_ANY | JSON_REAL_PRECISION(15) };

/* Takes `item`. */
static void write_item(FILE *out, size_t index, json_t *item)
{
    char *text = kf_must(json_dumps(kf_must(item), LAYOUT));
    fprintf(out, "%s\n      %s", index ? "," : "", text);
    free(text);
    json_decref(item);
}

/* Takes `object`. Each field ends with a comma, and each element of a list has a line. */
static void write_fields(FILE *out, int indent, json_t *object)
{
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        fprintf(out, "\n%*s\"%s\": ", indent, "", key);
        if (json_is_object(json_array_get(value, 0))) {
            fputc('[', out);
            for (size_t i = 0; i < json_array_size(value); i++)
                write_item(out, i, json_incref(json_array_get(value, i)));
            fputc(']', out);
        } else {
            json_dumpf(value, out, LAYOUT);
        }
        fputc(',', out);
    }
    json_decref(object);
}

/* Takes `fields`. */
static json_t *about(const struct kf_partition *partition, json_t *fields)
{
    json_t *json = kf_partition_json(partition);
    json_object_update_new(json, fields);
    return json;
}

static json_t *span_json(const struct kf_ownership_span *span)
{
    return about(span->partition,
                 json_pack("{s:s, s:I, s:o}", "member", span->member->name, "from_ms",
                           (json_int_t)span->from_ms, "to_ms", kf_known_number(span->to_ms)));
}

static json_t *stall_json(const struct kf_stall *stall)
{
    return about(stall->partition,
                 json_pack("{s:s?, s:I, s:I, s:b, s:b, s:o}", "member",
                           stall->member ? stall->member->name : NULL, "from_ms",
                           (json_int_t)stall->from_ms, "ms",
                           (json_int_t)(stall->to_ms - stall->from_ms), "ended", !stall->is_open,
                           "inferred", stall->inferred, "fault", kf_known_number(stall->fault)));
}

static json_t *offsets_json(const struct kf_partition *partition)
{
    return json_pack("{s:s, s:i, s:o, s:o, s:o, s:o}", "topic", partition->topic, "partition",
                     partition->index, "position", kf_known_number(partition->position),
                     "committed", kf_known_number(partition->committed), "end",
                     kf_known_number(partition->end), "lag",
                     kf_known_number(kf_partition_lag(partition)));
}

static json_t *task_json(const struct kf_task *task)
{
    return json_pack("{s:s, s:i, s:s, s:b, s:s, s:I, s:o}", "subtopology", task->subtopology,
                     "partition", task->partition, "role", kf_task_role_name(task->role),
                     "inferred", task->inferred, "member", task->member->name, "from_ms",
                     (json_int_t)task->from_ms, "to_ms", kf_known_number(task->to_ms));
}

static void write_group(FILE *out, const struct kf_analysis *analysis, const struct kf_group *group)
{
    write_fields(out, 4, kf_group_summary_json(analysis, group));
    fputs("\n    \"members\": [", out);
    for (size_t i = 0, written = 0; i < group->members.count; i++)
        if (kf_member_is_listed(group->members.items[i]))
            write_item(out, written++, kf_member_json(group->members.items[i]));
    fputs("],\n    \"ownership\": [", out);
    for (size_t i = 0; i < group->spans.count; i++)
        write_item(out, i, span_json(&group->spans.items[i]));
    fputs("],\n    \"stalls\": [", out);
    kf_stalls stalls = kf_group_stalls(analysis, group);
    for (size_t i = 0; i < stalls.count; i++)
        write_item(out, i, stall_json(&stalls.items[i]));
    free(stalls.items);
    fputs("],\n    \"offsets\": [", out);
    for (size_t i = 0; !group->is_connect && i < group->partitions.count; i++)
        write_item(out, i, offsets_json(group->partitions.items[i]));
    fputs("],\n    \"tasks\": [", out);
    size_t task_count;
    const struct kf_task **tasks = kf_sorted_tasks(group, &task_count);
    for (size_t i = 0; i < task_count; i++)
        write_item(out, i, task_json(tasks[i]));
    free(tasks);
    fputs("],\n    \"rebalances\": [", out);
    for (size_t i = 0, written = 0; i < group->rebalances.count; i++)
        if (group->rebalances.items[i]->confirmed)
            write_item(out, written++, kf_rebalance_json(group->rebalances.items[i]));
    fputc(']', out);
}

static void write_groups(FILE *out, const struct kf_analysis *analysis, const char *key,
                         const kf_groups *groups)
{
    fprintf(out, "\n  \"%s\": [", key);
    for (size_t i = 0, written = 0; i < groups->count; i++) {
        if (!kf_group_is_listed(groups->items[i]))
            continue;
        fputs(written++ ? ", {" : "{", out);
        write_group(out, analysis, groups->items[i]);
        fputs("\n  }", out);
    }
    fputc(']', out);
}

void kf_report_json(const struct kf_analysis *analysis, FILE *out)
{
    fputc('{', out);
    write_fields(out, 2, kf_run_json(analysis));
    write_groups(out, analysis, "groups", &analysis->model.groups);
    fputc(',', out);
    write_groups(out, analysis, "readers", &analysis->model.readers);
    fputs("\n}\n", out);
}
