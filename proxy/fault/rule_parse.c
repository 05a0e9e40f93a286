/* The keys of a rule, each read by itself. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/duration.h"
#include "base/nearest.h"
#include "base/text.h"
#include "fault/rule.h"

enum kind { TEXT, CHOICE, FROM_ZERO, FROM_ONE, TIME, FRACTION, FLAG };
/* The sorts of fault that a key can be part of. */
enum {
    CALLS = 1 << 0,
    KILLS = 1 << 1,
    RACKS = 1 << 2,
    OUTAGES = 1 << 3,
    SIGNALS = 1 << 4,
    TOXICS = 1 << 5,
    STOPS = 1 << 6,
    CRASHES = 1 << 7,
    MOVES = 1 << 8,
    GROWS = 1 << 9,
    AIMED = CALLS | KILLS | OUTAGES | SIGNALS | TOXICS,
    LASTING = AIMED | RACKS | STOPS | CRASHES,
    ALL = LASTING | MOVES | GROWS,
};

struct key {
    const char *name;
    size_t offset;
    enum kind kind;
    unsigned sorts;
    const char *choices[7];
};

#define AT(field) offsetof(struct kf_rule, field)
static const struct key KEYS[] = {
    {"api", AT(api_names), TEXT, CALLS},
    {"on", AT(on), CHOICE, CALLS, {"request", "response"}},
    {"kill", AT(kill), CHOICE, KILLS, {KF_KILL_MODES}},
    {"rack", AT(rack), TEXT, RACKS},
    {"outage", AT(outage), TEXT, OUTAGES},
    {"cut", AT(cut), CHOICE, OUTAGES, {"requests", "responses", "both"}},
    {"signal", AT(signal), CHOICE, SIGNALS, {"STOP", "CONT", "TERM", "KILL"}},
    {"toxic", AT(toxic), CHOICE, TOXICS, {KF_TOXIC_TYPES}},
    {"stop_broker", AT(stop_broker), FROM_ZERO, STOPS},
    {"kill_broker", AT(kill_broker), FROM_ZERO, CRASHES},
    {"move_leader", AT(move_leader), TEXT, MOVES},
    {"add_partition", AT(add_partition), TEXT, GROWS},
    {"stream", AT(stream), CHOICE, TOXICS, {"downstream", "upstream"}},
    {"rate", AT(rate), FROM_ZERO, TOXICS},
    {"bytes", AT(bytes), FROM_ZERO, TOXICS},
    {"variation", AT(variation), FROM_ZERO, TOXICS},
    {"pause_us", AT(pause_us), FROM_ZERO, TOXICS},
    {"group", AT(group), TEXT, AIMED},
    {"member", AT(member), TEXT, AIMED},
    {"topic", AT(topic), TEXT, CALLS},
    {"partition", AT(partition), FROM_ZERO, CALLS | MOVES},
    {"broker", AT(broker), FROM_ZERO, CALLS | RACKS},
    {"state", AT(state), CHOICE, CALLS, {"stable", "rebalancing"}},
    {"when", AT(when), FLAG, CALLS},
    {"delay", AT(delay_ms), TIME, CALLS | TOXICS},
    {"jitter", AT(jitter_ms), TIME, CALLS | TOXICS},
    {"hold", AT(hold), FLAG, CALLS},
    {"drop", AT(drop), CHOICE, CALLS, {"stall", "close", "empty"}},
    {"error", AT(error_name), TEXT, CALLS},
    {"set", AT(set), TEXT, CALLS},
    {"edit", AT(edit), FLAG, CALLS},
    {"client_rack", AT(client_rack), TEXT, CALLS},
    {"reason", AT(reason), TEXT, KILLS},
    {"after", AT(after_ms), TIME, ALL},
    {"skip", AT(skip), FROM_ZERO, CALLS},
    {"every", AT(every), FROM_ONE, CALLS},
    {"chance", AT(chance), FRACTION, CALLS | TOXICS},
    {"times", AT(times), FROM_ONE, CALLS},
    {"duration", AT(duration_ms), TIME, LASTING},
    {"optional", AT(optional), FLAG, ALL},
};

/* Each reader stores the value in `slot` and returns it with its proper type, or NULL. */

static json_t *read_choice(const struct key *key, const char *text, int *slot,
                           struct kf_error *error)
{
    int index = kf_choose(text, key->choices, KF_COUNT(key->choices), "value", error);
    *slot = index + 1;
    return index < 0 ? NULL : json_string(text);
}

static json_t *read_integer(int64_t least, const char *text, int64_t *slot, struct kf_error *error)
{
    if (kf_text_to_integer(text, least, INT32_MAX, slot))
        return json_integer(*slot);
    kf_error_set(error, "\"%s\" is not a whole number of %" PRId64 " or more", text, least);
    return NULL;
}

static json_t *read_fraction(const char *text, double *slot, struct kf_error *error)
{
    char *end;
    *slot = strtod(text, &end);
    if (end != text && !*end && *slot >= 0 && *slot <= 1)
        return json_real(*slot);
    kf_error_set(error, "\"%s\" is not a number from 0 to 1, such as 0.25", text);
    return NULL;
}

static json_t *read_flag(const char *text, bool *slot, struct kf_error *error)
{
    *slot = strcmp(text, "true") == 0;
    if (*slot || strcmp(text, "false") == 0)
        return json_boolean(*slot);
    kf_error_set(error, "\"%s\" is neither true nor false", text);
    return NULL;
}

static json_t *read_text(const struct key *key, const char *text, void *slot,
                         struct kf_error *error)
{
    json_t *typed;
    switch (key->kind) {
    case CHOICE:
        return read_choice(key, text, slot, error);
    case FROM_ZERO:
    case FROM_ONE:
        return read_integer(key->kind == FROM_ONE, text, slot, error);
    case TIME:
        return kf_duration_parse(text, slot, error) ? json_string(text) : NULL;
    case FRACTION:
        return read_fraction(text, slot, error);
    case FLAG:
        return read_flag(text, slot, error);
    default:
        typed = json_string(text);
        *(const char **)slot = json_string_value(typed);
        return typed;
    }
}

static bool read_key(const struct key *key, const json_t *given, struct kf_rule *rule,
                     struct kf_error *error)
{
    bool single = json_is_string(given) || json_is_number(given) || json_is_boolean(given);
    bool bare = json_is_boolean(given) && key->kind != FLAG;
    if (!single || bare || (json_is_string(given) && !*json_string_value(given)))
        return KF_FAIL_KEY(error, key->name, "%s needs a value%s", key->name,
                           single ? "" : ", and only one");
    char *text = json_is_string(given) ? kf_strdup(json_string_value(given))
                                       : kf_must(json_dumps(given, JSON_ENCODE_ANY));
    json_t *typed = read_text(key, text, (char *)rule + key->offset, error);
    free(text);
    if (!typed)
        return KF_FAIL_KEY(error, key->name, "%s: %s", key->name, error->message);
    json_object_set_new(rule->spelling, key->name, typed);
    return true;
}

/* The key that makes the fault one of another sort than a rule on calls, or NULL. */
static const struct key *leading_key(const json_t *keys)
{
    static const char *const leaders[] = {
        "kill",  "rack",        "outage",      "cut",         "signal",
        "toxic", "stop_broker", "kill_broker", "move_leader", "add_partition"};
    for (size_t i = 0; i < KF_COUNT(KEYS); i++)
        for (size_t j = 0; j < KF_COUNT(leaders); j++)
            if (strcmp(KEYS[i].name, leaders[j]) == 0 && json_object_get(keys, leaders[j]))
                return &KEYS[i];
    return NULL;
}

static bool read_keys(const json_t *keys, struct kf_rule *rule, struct kf_error *error)
{
    const char *names[KF_COUNT(KEYS)];
    for (size_t i = 0; i < KF_COUNT(KEYS); i++)
        names[i] = KEYS[i].name;
    const char *name;
    json_t *given;
    json_object_foreach ((json_t *)keys, name, given)
        if (kf_choose(name, names, KF_COUNT(names), "key", error) < 0)
            return KF_FAIL_KEY(error, name, "%s", error->message);

    const struct key *leader = leading_key(keys);
    for (size_t i = 0; i < KF_COUNT(KEYS); i++) {
        given = json_object_get(keys, KEYS[i].name);
        if (given && !leader && !(KEYS[i].sorts & CALLS))
            return KF_FAIL_KEY(error, KEYS[i].name, "%s goes only with %s", KEYS[i].name,
                               KEYS[i].sorts & KILLS ? "kill" : "toxic");
        if (given && leader && !(KEYS[i].sorts & leader->sorts))
            return KF_FAIL_KEY(error, KEYS[i].name, "%s does not go with %s", KEYS[i].name,
                               leader->name);
        if (given && !read_key(&KEYS[i], given, rule, error))
            return false;
    }
    return true;
}

bool kf_rule_parse(const json_t *keys, struct kf_rule *rule, struct kf_error *error)
{
    *rule = (struct kf_rule){.spelling = json_object(), .chance = 1};
    for (size_t i = 0; i < KF_COUNT(KEYS); i++)
        if (KEYS[i].kind == FROM_ZERO || KEYS[i].kind == FROM_ONE || KEYS[i].kind == TIME)
            *(int64_t *)((char *)rule + KEYS[i].offset) = -1;
    if (read_keys(keys, rule, error) && kf_rule_complete(rule, error))
        return true;
    kf_rule_free(rule);
    return false;
}
