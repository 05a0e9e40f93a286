#include "check/kinds.h"

#include "base/nearest.h"
#include "base/text.h"

#define ADDRESS(name) &kf_check_##name,
const struct kf_check_kind *const kf_check_kinds[KF_CHECK_COUNT] = {KF_CHECKS(ADDRESS)};

static const char *const LISTS[] = {[KF_CHECK_REQUIRED] = "check", [KF_CHECK_OFF] = "no_check"};

static const char *const IGNORED[] = {
    [KF_IGNORED_GROUPS] = "ignore_group", [KF_IGNORED_TOPICS] = "ignore_topic"};

bool kf_check_choose(struct kf_check_options *options, const char *name,
                     enum kf_check_choice choice, struct kf_error *error)
{
    const char *names[KF_CHECK_COUNT];
    for (size_t i = 0; i < KF_CHECK_COUNT; i++)
        names[i] = kf_check_kinds[i]->name;
    int index = kf_choose(name, names, KF_CHECK_COUNT, "check", error);
    if (index < 0)
        return false;
    if (options->choices[index] && options->choices[index] != choice)
        return KF_FAIL(error, "%s is named by both --check and --no-check", names[index]);
    options->choices[index] = choice;
    return true;
}

void kf_check_options_inherit(struct kf_check_options *options, const struct kf_check_options *base)
{
    options->strict |= base->strict;
    for (size_t i = 0; i < KF_IGNORED_KINDS; i++)
        if (!options->ignored[i])
            options->ignored[i] = json_incref(base->ignored[i]);
    if (!options->settle_ms.is_given)
        options->settle_ms = base->settle_ms;
    for (size_t i = 0; i < KF_CHECK_COUNT; i++) {
        if (!options->limits[i].is_given)
            options->limits[i] = base->limits[i];
        if (!options->choices[i])
            options->choices[i] = base->choices[i];
    }
}

static struct kf_given_number number_in(const json_t *json, const char *key)
{
    const json_t *value = key ? json_object_get(json, key) : NULL;
    return (struct kf_given_number){json_is_integer(value),
                                    KF_MIN(KF_MAX(json_integer_value(value), 0), KF_LATEST_MS)};
}

struct kf_check_options kf_check_options_from_json(const json_t *json)
{
    struct kf_check_options options = {json_is_true(json_object_get(json, "strict")),
                                       number_in(json, "settle_ms")};
    for (size_t i = 0; i < KF_IGNORED_KINDS; i++)
        options.ignored[i] = json_object_get(json, IGNORED[i]);
    for (size_t i = 0; i < KF_CHECK_COUNT; i++) {
        options.limits[i] = number_in(json, kf_check_kinds[i]->limit_key);
        for (enum kf_check_choice choice = KF_CHECK_REQUIRED; choice <= KF_CHECK_OFF; choice++) {
            const json_t *names = json_object_get(json, LISTS[choice]);
            for (size_t n = 0; n < json_array_size(names); n++)
                if (kf_text_equal(json_string_value(json_array_get(names, n)),
                                  kf_check_kinds[i]->name))
                    options.choices[i] = choice;
        }
    }
    return options;
}

json_t *kf_check_options_json(const struct kf_check_options *options)
{
    json_t *json = json_object();
    if (options->strict)
        json_object_set_new(json, "strict", json_true());
    for (size_t i = 0; i < KF_IGNORED_KINDS; i++)
        if (options->ignored[i])
            json_object_set(json, IGNORED[i], options->ignored[i]);
    if (options->settle_ms.is_given)
        json_object_set_new(json, "settle_ms", json_integer(options->settle_ms.value));
    for (size_t i = 0; i < KF_CHECK_COUNT; i++) {
        const char *list = LISTS[options->choices[i]];
        if (options->limits[i].is_given)
            json_object_set_new(json, kf_check_kinds[i]->limit_key,
                                json_integer(options->limits[i].value));
        if (list && !json_object_get(json, list))
            json_object_set_new(json, list, json_array());
        if (list)
            json_array_append_new(json_object_get(json, list),
                                  json_string(kf_check_kinds[i]->name));
    }
    return json;
}

void kf_check_options_free(struct kf_check_options *options)
{
    for (size_t i = 0; i < KF_IGNORED_KINDS; i++)
        json_decref(options->ignored[i]);
}
