#include "workload/spec.h"

#include <event2/util.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/nearest.h"
#include "base/text.h"
#include "records/tracker.h"

enum { LONGEST_TOPIC = 249, MOST_PARTITIONS = 10000, HIGHEST_RATE = 10000000 };

const char *kf_spec_input(const json_t *spec)
{
    return kf_json_text(spec, json_object_get(spec, "feed") ? "feed" : "source");
}

const char *kf_spec_sink(const json_t *spec, size_t index)
{
    const json_t *sinks = json_object_get(spec, "sink");
    size_t count = json_array_size(sinks);
    return json_string_value(
        index < count ? json_array_get(sinks, index)
                      : json_array_get(json_object_get(spec, "dead_letter"), index - count));
}

const char *kf_sink_as(const char *sink, const char *kind)
{
    size_t length = strlen(kind);
    return sink && strncmp(sink, kind, length) == 0 && sink[length] == ':' ? sink + length + 1
                                                                           : NULL;
}

static bool check_topic(const char *given, bool may_have_size, struct kf_error *error)
{
    char *name = kf_text_replace(given, KF_RUN, "00000000");
    char *size = may_have_size ? strchr(name, ':') : NULL;
    if (size)
        *size++ = '\0';
    int64_t partitions;
    size_t length = strlen(name);
    bool is_name =
        length && length <= LONGEST_TOPIC &&
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-") == length;
    bool is_size = !size || kf_text_to_integer(size, 1, MOST_PARTITIONS, &partitions);
    free(name);
    if (!is_name)
        return KF_FAIL(error,
                       "\"%s\" is no topic's name, which has up to 249 letters, digits, dots, "
                       "hyphens and underscores",
                       given);
    return is_size || KF_FAIL(error, "\"%s\" needs from 1 to %d partitions after its colon", given,
                              MOST_PARTITIONS);
}

static bool check_sink(const json_t *spec, size_t index, struct kf_error *error)
{
    const char *sink = kf_spec_sink(spec, index);
    const char *topic = kf_sink_as(sink, "topic");
    if (index == KF_MOST_SINKS)
        return KF_FAIL(error, "a run has at most %d sinks, dead-letter ones included",
                       KF_MOST_SINKS);
    for (size_t i = 0; i < index; i++)
        if (strcmp(kf_spec_sink(spec, i), sink) == 0)
            return KF_FAIL(error, "one sink is named twice");
    if (topic && kf_text_equal(topic, kf_spec_input(spec)))
        return KF_FAIL(error, "%s is the input, so as a sink it would show every record", topic);
    if (topic)
        return check_topic(topic, false, error);
    return strcmp(sink, "stdout") == 0 || kf_nonempty(kf_sink_as(sink, "file")) ||
           kf_nonempty(kf_sink_as(sink, "command")) ||
           KF_FAIL(error, "\"%s\" is no sink; write stdout, topic:NAME, file:PATH or command:TEXT",
                   sink);
}

static bool has_id(const char *template)
{
    return template &&
           (strstr(template, "{id}") || strstr(template, "{uuid}") || strstr(template, "{number}"));
}

static bool check_input(const json_t *spec, struct kf_error *error)
{
    const char *feed = kf_json_text(spec, "feed");
    const char *source = kf_json_text(spec, "source");
    const char *source_id = kf_json_text(spec, "source_id");
    const char *value = kf_json_text(spec, "feed_value");
    const char *key = kf_json_text(spec, "feed_key");
    const char *rate = kf_json_text(spec, "feed_rate");
    const char *backlog = kf_json_text(spec, "feed_backlog");
    const char *pointer = kf_sink_as(source_id, "json");
    int64_t number;
    if (feed && source)
        return KF_FAIL(error, "--feed and --source exclude each other");
    if (!feed && (value || key || rate || backlog))
        return KF_FAIL(error, "the --feed-... options need --feed TOPIC");
    if (!source && source_id)
        return KF_FAIL(error, "--source-id needs --source TOPIC");
    if (source_id && strcmp(source_id, "key") != 0 &&
        !kf_nonempty(kf_sink_as(source_id, "header")) &&
        !(pointer && (!*pointer || *pointer == '/')))
        return KF_FAIL(error,
                       "\"%s\" is no place of an id; write key, header:NAME, or json:POINTER as in "
                       "json:/order/id",
                       source_id);
    if (rate && !kf_text_to_integer(rate, 1, HIGHEST_RATE, &number))
        return KF_FAIL(error, "--feed-rate takes a whole number from 1 to %d, not \"%s\"",
                       HIGHEST_RATE, rate);
    if (backlog && !kf_text_to_integer(backlog, 0, HIGHEST_RATE, &number))
        return KF_FAIL(error, "--feed-backlog takes a whole number from 0 to %d, not \"%s\"",
                       HIGHEST_RATE, backlog);
    if (value && kf_spec_sink(spec, 0) && !has_id(value) && !has_id(key))
        return KF_FAIL(error, "the records would have no id for a sink to show; put {id}, {uuid} "
                              "or {number} in --feed-value or --feed-key");
    return !kf_spec_input(spec) || check_topic(kf_spec_input(spec), false, error);
}

static bool check_pattern(const char *pattern, struct kf_error *error)
{
    regex_t compiled;
    char why[128];
    int code = regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);
    if (code)
        regerror(code, &compiled, why, sizeof why);
    else
        regfree(&compiled);
    return !code || KF_FAIL(error, "--sink-match is no regular expression: %s", why);
}

bool kf_spec_check(const json_t *spec, struct kf_error *error)
{
    const json_t *topics = json_object_get(spec, "topic");
    const char *guarantee = kf_json_text(spec, "guarantee");
    const char *pattern = kf_json_text(spec, "sink_match");
    bool has_sink = json_array_size(json_object_get(spec, "sink"));
    if (!has_sink &&
        (guarantee || pattern || kf_spec_sink(spec, 0) || json_object_get(spec, "source")))
        return KF_FAIL(error, "name where handled records show, with --sink");
    if (has_sink && !kf_spec_input(spec))
        return KF_FAIL(error,
                       "a sink needs input to look for; add --feed TOPIC, or --source TOPIC");
    for (size_t i = 0; i < json_array_size(topics); i++)
        if (!check_topic(json_string_value(json_array_get(topics, i)), true, error))
            return false;
    for (size_t i = 0; kf_spec_sink(spec, i); i++)
        if (!check_sink(spec, i, error))
            return false;
    return check_input(spec, error) && (!pattern || check_pattern(pattern, error)) &&
           (!guarantee ||
            kf_choose(guarantee, KF_GUARANTEE_NAMES, KF_GUARANTEES, "guarantee", error) >= 0);
}

void kf_draw_token(char token[KF_TOKEN_SIZE])
{
    uint32_t bits;
    evutil_secure_rng_get_bytes(&bits, sizeof bits);
    snprintf(token, KF_TOKEN_SIZE, "%08x", bits);
}

json_t *kf_spec_to_record(const json_t *spec)
{
    json_t *copy = json_deep_copy(spec);
    for (size_t i = 0; kf_spec_sink(copy, i); i++) {
        size_t sinks = json_array_size(json_object_get(copy, "sink"));
        if (kf_sink_as(kf_spec_sink(copy, i), "command"))
            json_array_set_new(json_object_get(copy, i < sinks ? "sink" : "dead_letter"),
                               i < sinks ? i : i - sinks, json_string("command:..."));
    }
    return copy;
}

static void add_if_own(json_t *own_topics, const char *topic)
{
    if (topic && strstr(topic, KF_RUN))
        json_array_append_new(own_topics, json_stringn(topic, strcspn(topic, ":")));
}

json_t *kf_spec_for_run(const json_t *spec, const char *token)
{
    json_t *copy = kf_must(json_deep_copy(spec));
    json_t *own_topics = json_array();
    const json_t *topics = json_object_get(spec, "topic");
    add_if_own(own_topics, kf_spec_input(spec));
    for (size_t i = 0; i < json_array_size(topics); i++)
        add_if_own(own_topics, json_string_value(json_array_get(topics, i)));
    for (size_t i = 0; kf_spec_sink(spec, i); i++)
        add_if_own(own_topics, kf_sink_as(kf_spec_sink(spec, i), "topic"));
    json_object_set_new(copy, "own_topic", own_topics);
    kf_json_replace_text(copy, KF_RUN, token);
    return copy;
}
