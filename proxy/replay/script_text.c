#include "replay/script_text.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/duration.h"
#include "base/json.h"
#include "base/text.h"

enum { MOST_TOPICS = 8 };

json_t *kf_time_json(int64_t ms)
{
    return ms % 1000 ? json_sprintf("%" PRId64 "ms", ms) : json_sprintf("%" PRId64 "s", ms / 1000);
}

static void add_string(struct kf_buffer *out, const char *text)
{
    kf_buffer_puts(out, "\"");
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at >= 0x7f)
            kf_buffer_printf(out, "\\%03d", *at);
        else
            kf_buffer_printf(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    }
    kf_buffer_puts(out, "\"");
}

static void add_value(struct kf_buffer *out, const json_t *value);

/* Its "kind" comes first, with no key. */
static void add_table(struct kf_buffer *out, const json_t *table)
{
    const json_t *kind = json_object_get(table, "kind");
    const char *separator = kind ? ", " : " ";
    kf_buffer_puts(out, kind ? "{ " : "{");
    if (kind)
        add_value(out, kind);
    for (size_t i = 0; i < json_array_size(table); i++, separator = ", ") {
        kf_buffer_puts(out, separator);
        add_value(out, json_array_get(table, i));
    }
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)table, key, value) {
        if (value == kind || strcmp(key, "note") == 0)
            continue;
        kf_buffer_printf(out, "%s%s = ", separator, key);
        if (strcmp(key, "patch") != 0)
            add_value(out, value);
        for (size_t i = 0; strcmp(key, "patch") == 0 && i < json_array_size(value); i++) {
            kf_buffer_puts(out, i ? "        " : "{\n        ");
            add_value(out, json_array_get(value, i));
            kf_buffer_puts(out, i + 1 < json_array_size(value) ? ",\n" : ",\n    }");
        }
        separator = ", ";
    }
    kf_buffer_puts(out, *separator == ',' ? " }" : "}");
}

static void add_value(struct kf_buffer *out, const json_t *value)
{
    if (json_is_string(value))
        add_string(out, json_string_value(value));
    else if (json_is_integer(value))
        kf_buffer_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        kf_buffer_printf(out, "%g", json_real_value(value));
    else if (json_is_object(value) || json_is_array(value))
        add_table(out, value);
    else
        kf_buffer_puts(out, json_is_null(value) ? "nil" : json_is_true(value) ? "true" : "false");
}

static void add_comment(struct kf_buffer *out, const char *indent, const char *text)
{
    char *copy = kf_strdup(text);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        kf_buffer_printf(out, "%s--%s", indent, *line ? " " : "");
        kf_text_add_printable(out, line);
        kf_buffer_puts(out, "\n");
    }
    free(copy);
}

static void add_lines(struct kf_buffer *out, const char *key, const json_t *list)
{
    kf_buffer_printf(out, "    %s = {\n", key);
    for (size_t i = 0; i < json_array_size(list); i++) {
        kf_buffer_puts(out, "        ");
        add_value(out, json_array_get(list, i));
        kf_buffer_puts(out, ",\n");
    }
    kf_buffer_puts(out, "    },\n");
}

char *kf_script_text(const char *heading, const json_t *script)
{
    struct kf_buffer out = {0};
    add_comment(&out, "", heading);
    kf_buffer_puts(&out, "\nlocal replay = require \"kafault.replay\"\n\nreplay {\n");
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)script, key, value) {
        bool are_steps = strcmp(key, "steps") == 0;
        if (strcmp(key, "groups") == 0) {
            add_lines(&out, key, value);
            continue;
        }
        for (size_t i = 0; i < (are_steps ? json_array_size(value) : 1); i++) {
            const json_t *item = are_steps ? json_array_get(value, i) : value;
            const char *note = kf_json_text(item, "note");
            if (note)
                add_comment(&out, "    ", note);
            kf_buffer_printf(&out, "    %s%s", are_steps ? "" : key, are_steps ? "" : " = ");
            add_value(&out, item);
            kf_buffer_puts(&out, ",\n");
        }
    }
    kf_buffer_puts(&out, "}\n");
    return kf_buffer_text(&out);
}

static void add_topics(struct kf_buffer *out, const struct kf_group *group)
{
    KF_VEC(const struct kf_known_topic *) topics = {0};
    for (size_t i = 0; i < group->partitions.count; i++) {
        const struct kf_known_topic *topic = group->partitions.items[i]->known;
        bool is_new = topics.count <= MOST_TOPICS;
        for (size_t j = 0; j < topics.count; j++)
            is_new &= topics.items[j] != topic;
        if (is_new)
            KF_PUSH(&topics, topic);
    }
    for (size_t i = 0; i < KF_MIN(topics.count, MOST_TOPICS); i++) {
        kf_buffer_puts(out, "\n  the topic ");
        kf_text_add_printable(out, topics.items[i]->name);
        if (topics.items[i]->partitions > 0)
            kf_buffer_printf(out, ", with %" PRId64 " partition%s", topics.items[i]->partitions,
                             kf_plural(topics.items[i]->partitions));
    }
    if (topics.count > MOST_TOPICS)
        kf_buffer_puts(out, "\n  and more topics");
    free(topics.items);
}

char *kf_needs_text(const struct kf_group *group, size_t members)
{
    struct kf_buffer out = {0};
    if (group->protocol == KF_PROTOCOL_ASSIGN)
        kf_buffer_printf(&out, "It needs:\n  %zu reader%s with assign()", members,
                         kf_plural((int64_t)members));
    else
        kf_buffer_printf(&out, "It needs:\n  %zu member%s in a %s group", members,
                         kf_plural((int64_t)members), kf_protocol_name(group->protocol));
    kf_buffer_puts(&out, ", recorded as ");
    kf_text_add_printable(&out, group->id);
    const struct kf_member *member = NULL;
    for (size_t i = 0; i < group->members.count; i++)
        member =
            group->members.items[i]->rebalance_timeout_ms > 0 ? group->members.items[i] : member;
    if (member && member->session_timeout_ms > 0)
        kf_buffer_printf(&out, "\n  a session timeout of %s",
                         kf_duration_show(member->session_timeout_ms).text);
    if (member)
        kf_buffer_printf(&out, "\n  a poll interval, or rebalance timeout, of %s",
                         kf_duration_show(member->rebalance_timeout_ms).text);
    add_topics(&out, group);
    return kf_buffer_text(&out);
}

static void add_time_option(struct kf_buffer *out, const char *option, const json_t *ms)
{
    json_t *time = kf_time_json(json_integer_value(ms));
    kf_buffer_printf(out, " %s %s", option, json_string_value(time));
    json_decref(time);
}

/* Quoted for a shell. It takes one text, or a list of them. */
static void add_texts(struct kf_buffer *out, const char *option, const json_t *texts)
{
    for (size_t i = 0; i < (json_is_string(texts) ? 1 : json_array_size(texts)); i++) {
        struct kf_buffer printable = {0};
        const char *text =
            json_string_value(json_is_string(texts) ? texts : json_array_get(texts, i));
        kf_text_add_printable(&printable, text ? text : "");
        kf_buffer_printf(out, " %s '", option);
        for (const char *at = kf_buffer_text(&printable); *at; at++)
            kf_buffer_puts(out, *at == '\'' ? "'\\''" : (char[]){*at, 0});
        kf_buffer_puts(out, "'");
        kf_buffer_free(&printable);
    }
}

static void add_workload(struct kf_buffer *out, const json_t *spec)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)spec, key, value) {
        char *name = kf_text_replace(key, "_", "-");
        char *option = kf_format("--%s", name);
        add_texts(out, option, value);
        free(option);
        free(name);
    }
}

char *kf_run_command_text(const json_t *recorded)
{
    static const char *const lists[][2] = {{"check", "--check"}, {"no_check", "--no-check"}};
    struct kf_buffer out = {0};
    const json_t *checks = json_object_get(recorded, "checks");
    kf_buffer_puts(&out, "kafault run");
    if (kf_json_number(recorded, "local_brokers"))
        kf_buffer_printf(&out, " --local-cluster=%" JSON_INTEGER_FORMAT,
                         kf_json_number(recorded, "local_brokers"));
    else
        kf_buffer_puts(&out, " -b HOST:PORT");
    kf_buffer_puts(&out, " -s FILE --stop-after-script --fresh-groups");
    add_workload(&out, json_object_get(recorded, "workload"));
    if (kf_json_number(recorded, "instances") > 1)
        kf_buffer_printf(&out, " --instances %" JSON_INTEGER_FORMAT,
                         kf_json_number(recorded, "instances"));
    if (kf_json_number(recorded, "session_timeout_ms") > 0)
        add_time_option(&out, "--session-timeout", json_object_get(recorded, "session_timeout_ms"));
    if (json_is_true(json_object_get(checks, "strict")))
        kf_buffer_puts(&out, " --strict");
    if (json_object_get(checks, "settle_ms"))
        add_time_option(&out, "--settle", json_object_get(checks, "settle_ms"));
    if (json_object_get(checks, "max_pause_ms"))
        add_time_option(&out, "--max-pause", json_object_get(checks, "max_pause_ms"));
    if (json_object_get(checks, "max_rebalances"))
        kf_buffer_printf(&out, " --max-rebalances %" JSON_INTEGER_FORMAT,
                         kf_json_number(checks, "max_rebalances"));
    add_texts(&out, "--ignore-group", json_object_get(checks, "ignore_group"));
    add_texts(&out, "--ignore-topic", json_object_get(checks, "ignore_topic"));
    for (size_t l = 0; l < KF_COUNT(lists); l++) {
        const json_t *names = json_object_get(checks, lists[l][0]);
        for (size_t i = 0; i < json_array_size(names); i++) {
            const char *name = json_string_value(json_array_get(names, i));
            kf_buffer_printf(&out, "%s%s%s%s", i ? "," : " ", i ? "" : lists[l][1], i ? "" : " ",
                             name ? name : "");
        }
    }
    kf_buffer_puts(&out, " -- COMMAND");
    return kf_buffer_text(&out);
}
