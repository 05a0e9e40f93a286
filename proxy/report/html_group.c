#include "report/html_group.h"

#include <stdlib.h>

#include "report/html_out.h"
#include "report/json.h"
#include "report/sorting.h"

enum { IS_FIRST = 1, PAUSED = 2, AWAITS_FETCH = 4, INFERRED = 8 };

struct writer {
    FILE *out;
    const struct kf_analysis *analysis;
    const struct kf_group *group;
    struct kf_map lanes; /* from a member's or a partition's address to its place in `numbers` */
    int64_t *numbers;
};

static void assign_lane(struct writer *writer, const void *subject, size_t lane)
{
    int64_t address = (int64_t)(intptr_t)subject;
    int64_t *number = &writer->numbers[writer->lanes.count];
    *number = (int64_t)lane;
    kf_map_put(&writer->lanes, kf_number_key(&address), number);
}

/* KF_UNKNOWN for NULL, and for a member that never had an id. */
static int64_t lane_of(const struct writer *writer, const void *subject)
{
    int64_t address = (int64_t)(intptr_t)subject;
    const int64_t *number = kf_map_get(&writer->lanes, kf_number_key(&address));
    return number ? *number : KF_UNKNOWN;
}

/* Takes `item`. */
static void write_item(const struct writer *writer, size_t index, json_t *item)
{
    fputs(index ? ",\n" : "\n", writer->out);
    kf_html_json(writer->out, item);
}

static void write_members(struct writer *writer)
{
    fputs(",\n\"members\":[", writer->out);
    for (size_t i = 0, lane = 0; i < writer->group->members.count; i++) {
        const struct kf_member *member = writer->group->members.items[i];
        if (!kf_member_is_listed(member))
            continue;
        assign_lane(writer, member, lane);
        write_item(writer, lane++, kf_member_json(member));
    }
    fputc(']', writer->out);
}

static int compare_partitions(const void *left, const void *right)
{
    return kf_compare_partitions(*(const struct kf_partition *const *)left,
                                 *(const struct kf_partition *const *)right);
}

static void write_partitions(struct writer *writer)
{
    size_t count = writer->group->partitions.count;
    const struct kf_partition **sorted = kf_alloc(count * sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = writer->group->partitions.items[i];
    qsort(sorted, count, sizeof *sorted, compare_partitions);
    fputs(",\n\"partitions\":[", writer->out);
    for (size_t i = 0; i < count; i++) {
        assign_lane(writer, sorted[i], i);
        write_item(writer, i, json_pack("[s, i]", sorted[i]->topic, sorted[i]->index));
    }
    fputc(']', writer->out);
    free(sorted);
}

static json_t *cause_json(const struct kf_cause *cause)
{
    json_t *json = kf_cause_json(cause);
    char *words = kf_cause_words(cause);
    json_object_set_new(json, "words", json_string(words));
    json_object_set_new(json, "at_ms", json_integer(cause->at_ms));
    free(words);
    return json;
}

static json_t *rebalance_json(const struct writer *writer, size_t index)
{
    const struct kf_rebalance *rebalance = writer->group->rebalances.items[index];
    struct kf_costs costs = KF_NO_COSTS;
    kf_costs_add(&costs, rebalance);
    json_t *also = json_array();
    for (size_t i = 0; i < rebalance->also.count; i++)
        json_array_append_new(also, cause_json(&rebalance->also.items[i]));
    size_t number = writer->group->forgotten + index + 1;
    return json_pack(
        "{s:I, s:I, s:o, s:b, s:o, s:o, s:s?, s:I, s:s, s:o, s:I, s:o, s:I, s:I, s:I, s:I}",
        "number", (json_int_t)number, "start_ms", (json_int_t)rebalance->start_ms, "end_ms",
        kf_known_number(rebalance->end_ms), "is_shutdown",
        kf_rebalance_is_shutdown(writer->analysis, rebalance), "cause",
        cause_json(&rebalance->cause), "also", also, "slowest",
        rebalance->slowest ? rebalance->slowest->name : NULL, "slowest_ms",
        (json_int_t)rebalance->slowest_ms, "protocol", kf_protocol_name(rebalance->protocol),
        "generation", kf_known_number(rebalance->generation), "members",
        (json_int_t)rebalance->members, "costs", kf_costs_json(&costs), "first_assigned",
        (json_int_t)costs.first_assigned, "reassignments",
        (json_int_t)rebalance->reassignments.count, "steps", (json_int_t)rebalance->calls.count,
        "steps_left_out", (json_int_t)rebalance->calls_left_out);
}

static void write_rebalances(const struct writer *writer)
{
    fputs(",\n\"rebalances\":[", writer->out);
    for (size_t i = 0, written = 0; i < writer->group->rebalances.count; i++)
        if (writer->group->rebalances.items[i]->confirmed)
            write_item(writer, written++, rebalance_json(writer, i));
    fputc(']', writer->out);
}

static void write_spans(const struct writer *writer)
{
    struct kf_html_table table =
        kf_html_table_begin(writer->out, "ownershipSpans", "partition member from_ms to_ms");
    for (size_t i = 0; i < writer->group->spans.count; i++) {
        const struct kf_ownership_span *span = &writer->group->spans.items[i];
        kf_html_table_add(&table,
                          (int64_t[]){lane_of(writer, span->partition),
                                      lane_of(writer, span->member), span->from_ms, span->to_ms});
    }
    kf_html_table_end(&table);
}

static void write_stalls(const struct writer *writer)
{
    struct kf_html_table table =
        kf_html_table_begin(writer->out, "stalls", "partition from_ms to_ms flags");
    kf_stalls stalls = kf_group_stalls(writer->analysis, writer->group);
    for (size_t i = 0; i < stalls.count; i++) {
        const struct kf_stall *each = &stalls.items[i];
        kf_html_table_add(&table,
                          (int64_t[]){lane_of(writer, each->partition), each->from_ms, each->to_ms,
                                      each->is_open * AWAITS_FETCH | each->inferred * INFERRED});
    }
    kf_html_table_end(&table);
    free(stalls.items);
}

static void write_reassignments(const struct writer *writer)
{
    struct kf_html_table table =
        kf_html_table_begin(writer->out, "reassignments",
                            "partition from to pause_ms resumed_ms reread overlap_ms flags");
    for (size_t r = 0; r < writer->group->rebalances.count; r++) {
        const struct kf_rebalance *rebalance = writer->group->rebalances.items[r];
        for (size_t i = 0; rebalance->confirmed && i < rebalance->reassignments.count; i++) {
            const struct kf_reassignment *each = &rebalance->reassignments.items[i];
            int flags = each->is_first * IS_FIRST | each->paused * PAUSED |
                        each->awaits_fetch * AWAITS_FETCH | each->inferred * INFERRED;
            kf_html_table_add(
                &table, (int64_t[]){lane_of(writer, each->partition), lane_of(writer, each->from),
                                    lane_of(writer, each->to), each->pause_ms, each->resumed_ms,
                                    each->reread, each->overlap_ms, flags});
        }
    }
    kf_html_table_end(&table);
}

/* Adds a name to an object whose keys are numbers. */
static void add_name(json_t *names, int number, const char *name)
{
    char key[sizeof "-2147483648"];
    snprintf(key, sizeof key, "%d", number);
    if (name && !json_object_get(names, key))
        json_object_set_new(names, key, json_string(name));
}

static void write_steps(const struct writer *writer)
{
    json_t *apis = json_object();
    json_t *errors = json_object();
    struct kf_html_table table = kf_html_table_begin(
        writer->out, "steps", "member asked_ms delivered_ms api error generation fault");
    for (size_t r = 0; r < writer->group->rebalances.count; r++) {
        const struct kf_rebalance *rebalance = writer->group->rebalances.items[r];
        for (size_t i = 0; rebalance->confirmed && i < rebalance->calls.count; i++) {
            const struct kf_rebalance_call *step = &rebalance->calls.items[i];
            const struct kf_api *api = kf_api_by_key(step->key);
            add_name(apis, step->key, api ? api->name : NULL);
            if (step->error)
                add_name(errors, step->error, kf_error_name(step->error));
            kf_html_table_add(&table, (int64_t[]){lane_of(writer, step->member), step->asked_ms,
                                                  step->delivered_ms, step->key, step->error,
                                                  step->generation, step->fault});
        }
    }
    kf_html_table_end(&table);
    fputs(",\n\"names\":", writer->out);
    kf_html_json(writer->out, json_pack("{s:o, s:o}", "apis", apis, "errors", errors));
}

static void write_tasks(const struct writer *writer)
{
    size_t count;
    const struct kf_task **tasks = kf_sorted_tasks(writer->group, &count);
    json_t *numbers = json_object();
    json_t *subtopologies = json_array();
    struct kf_html_table table = kf_html_table_begin(
        writer->out, "tasks", "subtopology partition member role inferred from_ms to_ms");
    for (size_t i = 0; i < count; i++) {
        const struct kf_task *task = tasks[i];
        if (!json_object_get(numbers, task->subtopology)) {
            json_object_set_new(numbers, task->subtopology,
                                json_integer((json_int_t)json_array_size(subtopologies)));
            json_array_append_new(subtopologies, json_string(task->subtopology));
        }
        kf_html_table_add(
            &table, (int64_t[]){json_integer_value(json_object_get(numbers, task->subtopology)),
                                task->partition, lane_of(writer, task->member), task->role,
                                task->inferred, task->from_ms, task->to_ms});
    }
    kf_html_table_end(&table);
    fputs(",\n\"subtopologies\":", writer->out);
    kf_html_json(writer->out, subtopologies);
    json_decref(numbers);
    free(tasks);
}

void kf_html_group(FILE *out, const struct kf_analysis *analysis, const struct kf_group *group)
{
    size_t lanes = group->members.count + group->partitions.count;
    struct writer writer = {out, analysis, group, .numbers = kf_alloc(lanes * sizeof(int64_t))};
    fputs("{\"summary\":", out);
    kf_html_json(out, kf_group_summary_json(analysis, group));
    write_members(&writer);
    write_partitions(&writer);
    write_rebalances(&writer);
    write_spans(&writer);
    write_reassignments(&writer);
    write_stalls(&writer);
    write_steps(&writer);
    write_tasks(&writer);
    fputc('}', out);
    kf_map_free(&writer.lanes, NULL);
    free(writer.numbers);
}
