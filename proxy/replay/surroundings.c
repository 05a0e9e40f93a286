#include "replay/surroundings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "diagnosis/kinds.h"
#include "model/partition.h"
#include "workload/spec.h"

enum {
    LOOK_EVERY_MS = 1000,
    /* More than these are a whole cluster's, and not one application's. */
    MOST_TOPICS = 20,
    HIGHEST_RATE = 10000,
    LARGEST_BACKLOG = 100000,
};

static void look_at_input(struct kf_scan *scan, const struct kf_partition *partition, int64_t at_ms)
{
    if (partition->end < 0 || kf_partition_lag(partition) < 0)
        return;
    struct kf_input_span *span = kf_map_get_or_add(
        &scan->inputs, kf_address_key((const void *const *)&partition), sizeof *span);
    if (!span->first_ms)
        *span =
            (struct kf_input_span){kf_partition_lag(partition), partition->end, .first_ms = at_ms};
    span->last_end = partition->end;
    span->last_ms = at_ms;
}

static void look_at_diagnoses(struct kf_scan *scan, int64_t at_ms)
{
    struct kf_diagnoses diagnoses = kf_diagnose(&scan->analysis);
    scan->diagnosed = scan->diagnosed ? scan->diagnosed : json_object();
    for (size_t i = 0; i < diagnoses.all.count; i++) {
        const struct kf_diagnosis *each = diagnoses.all.items[i];
        const char *group = each->group ? each->group : "";
        if (each->culprit == KF_CLUSTER || kf_diagnosis_ms(each) < scan->from_ms)
            continue;
        if (!json_object_get(scan->diagnosed, group))
            json_object_set_new(scan->diagnosed, group, json_object());
        json_t *kinds = json_object_get(scan->diagnosed, group);
        if (!json_object_get(kinds, each->kind))
            json_object_set_new(kinds, each->kind, json_integer(at_ms));
    }
    kf_diagnoses_free(&diagnoses);
}

void kf_surroundings_look(struct kf_scan *scan, int64_t at_ms)
{
    if (at_ms < scan->looked_ms + LOOK_EVERY_MS || !kf_scan_covers(scan, at_ms))
        return;
    scan->looked_ms = at_ms;
    const kf_groups *groups = &scan->analysis.model.in_use;
    for (size_t g = 0; g < groups->count; g++)
        for (size_t i = 0; i < groups->items[g]->partitions.count; i++)
            look_at_input(scan, groups->items[g]->partitions.items[i], at_ms);
    if (scan->is_unforced)
        look_at_diagnoses(scan, at_ms);
}

int64_t kf_diagnosed_ms(const struct kf_scan *scan, const struct kf_group *group, const char *kind)
{
    return kf_json_number(json_object_get(scan->diagnosed, group->id), kind);
}

/* Kafka and stream processors make their own, with settings of their own. */
static bool is_the_applications(const struct kf_known_topic *topic)
{
    static const char *const marks[] = {"-changelog",  "-repartition",  "-subscription-",
                                        "changelog__", "repartition__", KF_CONNECTOR_PREFIX};
    for (size_t i = 0; i < KF_COUNT(marks); i++)
        if (strstr(topic->name, marks[i]))
            return false;
    return topic->name[0] != '_' && topic->partitions > 0;
}

static void add_topic(void *topics, void *value)
{
    const struct kf_known_topic *topic = value;
    if (is_the_applications(topic))
        json_object_set_new(topics, topic->name, json_integer(topic->partitions));
}

static json_t *list_topics(const struct kf_scan *scan, const kf_groups *groups)
{
    const struct kf_model *model = &scan->analysis.model;
    json_t *topics = json_object();
    bool has_connect = false;
    for (size_t g = 0; g < groups->count; g++) {
        has_connect |= groups->items[g]->is_connect;
        for (size_t i = 0; i < groups->items[g]->partitions.count; i++)
            add_topic(topics, (void *)groups->items[g]->partitions.items[i]->known);
    }
    /* Where it was alone, the other topics that clients asked about are its output. */
    if (model->topics.count <= MOST_TOPICS && !has_connect && model->groups.count <= groups->count)
        kf_map_visit(&model->topics, add_topic, topics);

    json_t *list = json_array();
    const char *name;
    json_t *partitions;
    json_object_foreach (topics, name, partitions)
        json_array_append_new(
            list, json_sprintf("%s:%" JSON_INTEGER_FORMAT, name, json_integer_value(partitions)));
    json_decref(topics);
    return list;
}

/* The input is the topic of which the group read most. */
static void guess_input(const struct kf_scan *scan, const struct kf_group *group, json_t *spec)
{
    const struct kf_known_topic *input = NULL;
    int64_t most = -1;
    for (size_t i = 0; i < group->partitions.count; i++) {
        const struct kf_partition *partition = group->partitions.items[i];
        if (is_the_applications(partition->known) && partition->position > most) {
            input = partition->known;
            most = partition->position;
        }
    }
    if (!input || !group->has_read)
        return;
    double rate = 0;
    int64_t backlog = 0;
    for (size_t i = 0; i < group->partitions.count; i++) {
        const struct kf_partition *partition = group->partitions.items[i];
        const struct kf_input_span *span =
            kf_map_get(&scan->inputs, kf_address_key((const void *const *)&partition));
        if (!span || partition->known != input)
            continue;
        backlog = KF_MIN(backlog + KF_MIN(span->backlog, LARGEST_BACKLOG), LARGEST_BACKLOG);
        rate += 1000.0 * (double)KF_MAX(span->last_end - span->first_end, 0) /
                (double)KF_MAX(span->last_ms - span->first_ms, LOOK_EVERY_MS);
    }
    json_object_set_new(spec, "feed", json_string(input->name));
    if (rate > 0 || backlog)
        json_object_set_new(spec, "feed_rate",
                            json_sprintf("%.0f", KF_MIN(KF_MAX(rate, 1), HIGHEST_RATE)));
    if ((double)backlog > rate)
        json_object_set_new(spec, "feed_backlog", json_sprintf("%" PRId64, backlog));
}

static json_t *recorded_workload(const json_t *recorded)
{
    static const char *const texts[] = {"feed",       "feed_rate",  "feed_backlog",
                                        "feed_value", "feed_key",   "source",
                                        "source_id",  "sink_match", "guarantee"};
    static const char *const lists[] = {"sink", "dead_letter"};
    json_t *spec = json_object();
    for (size_t i = 0; i < KF_COUNT(texts); i++)
        if (kf_json_text(recorded, texts[i]))
            json_object_set_new(spec, texts[i], json_string(kf_json_text(recorded, texts[i])));
    for (size_t i = 0; i < KF_COUNT(lists); i++) {
        const json_t *given = json_object_get(recorded, lists[i]);
        json_t *list = json_array();
        for (size_t j = 0; j < json_array_size(given); j++)
            if (json_is_string(json_array_get(given, j)))
                json_array_append(list, json_array_get(given, j));
        if (json_array_size(list))
            json_object_set(spec, lists[i], list);
        json_decref(list);
    }
    return spec;
}

json_t *kf_surroundings_workload(const struct kf_scan *scan, const kf_groups *groups)
{
    /* An application's other groups read its retries and dead letters. */
    const struct kf_group *group = groups->items[0];
    for (size_t i = 1; i < groups->count; i++)
        group = groups->items[i]->fetched_bytes > group->fetched_bytes ? groups->items[i] : group;
    const json_t *recorded = json_object_get(scan->analysis.outcome.options, "workload");
    /* A command that ends by itself is a test suite, which makes what it needs. */
    if (!recorded && scan->exited_ms && !scan->analysis.outcome.commands.items[0].status)
        return NULL;
    json_t *spec = recorded_workload(recorded);
    if (!json_object_get(spec, "feed") && !json_object_get(spec, "source")) {
        guess_input(scan, group, spec);
        json_object_set_new(spec, "is_guessed", json_true());
    }
    json_object_set_new(spec, "topic", list_topics(scan, groups));
    kf_restore_token(scan, spec);
    return spec;
}

void kf_restore_token(const struct kf_scan *scan, json_t *json)
{
    const char *token = kf_json_text(scan->analysis.outcome.options, "run");
    if (token && strlen(token) == KF_TOKEN_SIZE - 1)
        kf_json_replace_text(json, token, KF_RUN);
}
