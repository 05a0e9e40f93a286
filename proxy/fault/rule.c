#include "fault/rule.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/duration.h"
#include "base/nearest.h"
#include "base/text.h"
#include "event/event.h"
#include "wire/client_rack.h"
#include "wire/failure.h"

enum kind { TEXT, CHOICE, FROM_ZERO, FROM_ONE, TIME, FRACTION, FLAG };
/* The sorts of fault that a key can be part of. */
enum {
    CALLS = 1 << 0,
    KILLS = 1 << 1,
    RACKS = 1 << 2,
    OUTAGES = 1 << 3,
    SIGNALS = 1 << 4,
    TOXICS = 1 << 5,
    AIMED = CALLS | KILLS | OUTAGES | SIGNALS | TOXICS,
    ALL = AIMED | RACKS,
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
    {"kill", AT(kill), CHOICE, KILLS, {"disconnect", "silence", "evict"}},
    {"rack", AT(rack), TEXT, RACKS},
    {"outage", AT(outage), TEXT, OUTAGES},
    {"cut", AT(cut), CHOICE, OUTAGES, {"requests", "responses", "both"}},
    {"signal", AT(signal), CHOICE, SIGNALS, {"STOP", "CONT", "TERM", "KILL"}},
    {"toxic",
     AT(toxic),
     CHOICE,
     TOXICS,
     {"latency", "bandwidth", "slow_close", "timeout", "reset_peer", "slicer", "limit_data"}},
    {"stream", AT(stream), CHOICE, TOXICS, {"downstream", "upstream"}},
    {"rate", AT(rate), FROM_ZERO, TOXICS},
    {"bytes", AT(bytes), FROM_ZERO, TOXICS},
    {"variation", AT(variation), FROM_ZERO, TOXICS},
    {"pause_us", AT(pause_us), FROM_ZERO, TOXICS},
    {"group", AT(group), TEXT, AIMED},
    {"member", AT(member), TEXT, AIMED},
    {"topic", AT(topic), TEXT, CALLS},
    {"partition", AT(partition), FROM_ZERO, CALLS},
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
    {"duration", AT(duration_ms), TIME, ALL},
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
        return KF_FAIL(error, "%s needs a value%s", key->name, single ? "" : ", and only one");
    char *text = json_is_string(given) ? kf_strdup(json_string_value(given))
                                       : kf_must(json_dumps(given, JSON_ENCODE_ANY));
    json_t *typed = read_text(key, text, (char *)rule + key->offset, error);
    free(text);
    if (!typed)
        return KF_FAIL(error, "%s: %s", key->name, error->message);
    json_object_set_new(rule->spelling, key->name, typed);
    return true;
}

/* The key that makes the fault one of another sort than a rule on calls, or NULL. */
static const struct key *leading_key(const json_t *keys)
{
    static const char *const leaders[] = {"kill", "rack", "outage", "cut", "signal", "toxic"};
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
            return false;

    const struct key *leader = leading_key(keys);
    for (size_t i = 0; i < KF_COUNT(KEYS); i++) {
        given = json_object_get(keys, KEYS[i].name);
        if (given && !leader && !(KEYS[i].sorts & CALLS))
            return KF_FAIL(error, "%s goes only with %s", KEYS[i].name,
                           KEYS[i].sorts & KILLS ? "kill" : "toxic");
        if (given && leader && !(KEYS[i].sorts & leader->sorts))
            return KF_FAIL(error, "%s does not go with %s", KEYS[i].name, leader->name);
        if (given && !read_key(&KEYS[i], given, rule, error))
            return false;
    }
    return true;
}

static bool add_api(struct kf_rule *rule, const char *name, struct kf_error *error)
{
    if (strcmp(name, "heartbeat") == 0) {
        for (int key = 0; key < KF_API_COUNT; key++)
            rule->apis[key] |= kf_api_is(kf_api_by_key(key), KF_BEATS);
        return true;
    }
    const struct kf_api *api = kf_api_by_name(name, error);
    if (api)
        rule->apis[api->key] = true;
    return api;
}

static bool read_apis(struct kf_rule *rule, struct kf_error *error)
{
    char *names = kf_strdup(rule->api_names);
    bool read = true;
    for (char *rest = names, *name; read && (name = strsep(&rest, ","));)
        read = add_api(rule, kf_text_trim(name), error);
    free(names);
    return read;
}

static bool add_setting(struct kf_rule *rule, const struct kf_api *api, struct kf_error *error)
{
    const char *colon = strchr(rule->set, ':');
    if (!colon)
        return KF_FAIL(error, "write set=FIELD:VALUE, as in set=SessionTimeoutMs:6000");
    rule->set_value = colon + 1;
    char *field = kf_format("%.*s", (int)(colon - rule->set), rule->set);
    const struct kf_field *root = rule->on == KF_ON_RESPONSE ? &api->response : &api->request;
    struct kf_setting setting = {.api = api};
    bool valid = kf_path_parse(root, field, &setting.path, error) &&
                 kf_path_accepts(&setting.path, rule->set_value, error);
    free(field);
    if (valid)
        KF_PUSH(&rule->settings, setting);
    return valid;
}

static bool check_api(const struct kf_rule *rule, const struct kf_api *api, struct kf_error *error)
{
    if ((rule->set || rule->edit || rule->when) && kf_api_is(api, KF_SECRET))
        return KF_FAIL(error, "%s can carry credentials, so its fields are closed to rules",
                       api->name);
    if (rule->error_name && !kf_api_can_fail(api))
        return KF_FAIL(error, "the response to %s has no error code", api->name);
    if (rule->client_rack && !kf_api_has_client_rack(api))
        return KF_FAIL(error, "%s does not carry a client's rack; these do: " KF_CLIENT_RACK_APIS,
                       api->name);
    if (rule->drop == KF_DROP_EMPTY && !kf_api_is(api, KF_FETCHES))
        return KF_FAIL(error, "drop=empty is for Fetch and ShareFetch, not %s", api->name);
    bool names_topics = kf_field_holds_role(&api->request, KF_ROLE_TOPIC) ||
                        kf_field_holds_role(&api->request, KF_ROLE_TOPIC_ID);
    if ((rule->topic || rule->partition >= 0) && !names_topics)
        return KF_FAIL(error, "%s names no topic, so topic and partition cannot match it",
                       api->name);
    return true;
}

static bool check_apis(struct kf_rule *rule, struct kf_error *error)
{
    if (!rule->api_names && rule->drop == KF_DROP_EMPTY)
        rule->api_names = "Fetch,ShareFetch";
    if (!rule->api_names && rule->client_rack)
        rule->api_names = KF_CLIENT_RACK_APIS;
    if (!rule->api_names && rule->when)
        return KF_FAIL(error, "when needs api, to say which calls it is for");
    if (!rule->api_names && (rule->error_name || rule->set || rule->edit))
        return KF_FAIL(error, "%s needs api, to say which calls it is for",
                       KF_ACTION_WORDS[kf_rule_action(rule)]);
    if (!rule->api_names)
        return true;
    if (!read_apis(rule, error))
        return false;
    for (int key = 0; key < KF_API_COUNT; key++) {
        if (rule->apis[key] && !check_api(rule, &kf_apis[key], error))
            return false;
        /* Where several APIs are named, it is enough for one to have the field. */
        if (rule->apis[key] && rule->set)
            add_setting(rule, &kf_apis[key], error);
    }
    return !rule->set || rule->settings.count || KF_FAIL(error, "set: %s", error->message);
}

bool kf_rule_names_owner(const char *member, char **topic, int32_t *partition)
{
    static const char prefix[] = "owner:";
    const char *slash = strrchr(member, '/');
    int64_t number;
    if (strncmp(member, prefix, strlen(prefix)) != 0 || !slash ||
        !kf_text_to_integer(slash + 1, 0, INT32_MAX, &number))
        return false;
    member += strlen(prefix);
    *topic = kf_format("%.*s", (int)(slash - member), member);
    *partition = (int32_t)number;
    return true;
}

static bool check_member(const char *member, struct kf_error *error)
{
    char *topic;
    int32_t partition;
    if (!member || strncmp(member, "owner:", strlen("owner:")) != 0)
        return true;
    if (!kf_rule_names_owner(member, &topic, &partition))
        return KF_FAIL(error, "write member=owner:TOPIC/PARTITION, as in member=owner:orders/0");
    free(topic);
    return true;
}

static bool read_outage(struct kf_rule *rule, struct kf_error *error)
{
    if (rule->cut && !rule->outage)
        rule->outage = "all";
    rule->of_coordinator = kf_text_equal(rule->outage, "coordinator");
    if (!rule->outage || rule->of_coordinator || strcmp(rule->outage, "all") == 0 ||
        kf_text_to_integer(rule->outage, 0, INT32_MAX, &rule->broker))
        return true;
    return KF_FAIL(error, "outage takes a broker's id, coordinator or all, not \"%s\"",
                   rule->outage);
}

static bool check_toxic(const struct kf_rule *rule, struct kf_error *error)
{
    static const char *const attributes[] = {"delay", "jitter",    "rate",
                                             "bytes", "variation", "pause_us"};
    /* The first is needed. */
    static const char *const taken[][3] = {
        [KF_TOXIC_LATENCY] = {"delay", "jitter"},
        [KF_TOXIC_BANDWIDTH] = {"rate"},
        [KF_TOXIC_SLOW_CLOSE] = {"delay"},
        [KF_TOXIC_TIMEOUT] = {"delay"},
        [KF_TOXIC_RESET_PEER] = {"delay"},
        [KF_TOXIC_SLICER] = {"bytes", "variation", "pause_us"},
        [KF_TOXIC_LIMIT_DATA] = {"bytes"},
    };
    const char *const *own = taken[rule->toxic];
    const char *name = json_string_value(json_object_get(rule->spelling, "toxic"));
    for (size_t i = 0; i < KF_COUNT(attributes); i++) {
        bool is_own = false;
        for (size_t j = 0; j < KF_COUNT(taken[0]); j++)
            is_own |= kf_text_equal(own[j], attributes[i]);
        if (!is_own && json_object_get(rule->spelling, attributes[i]))
            return KF_FAIL(error, "%s does not go with toxic=%s", attributes[i], name);
    }
    return json_object_get(rule->spelling, own[0]) ||
           KF_FAIL(error, "toxic=%s needs %s", name, own[0]);
}

static bool check_together(struct kf_rule *rule, struct kf_error *error)
{
    if (!json_object_size(rule->spelling))
        return KF_FAIL(error, "the rule is empty; write one like 'api=Heartbeat delay=7s'");
    if (rule->error_name && !kf_error_by_name(rule->error_name, &rule->error, error))
        return false;
    if (rule->error_name && !rule->error)
        return KF_FAIL(error, "error=NONE is no error");
    if (rule->error_name && rule->drop)
        return KF_FAIL(error, "error and drop exclude each other; use two rules");
    if (rule->jitter_ms >= 0 && rule->delay_ms < 0)
        return KF_FAIL(error, "jitter needs delay");
    if ((rule->kill || rule->signal) && !rule->member)
        return KF_FAIL(error, "%s needs member: a name, leader, or owner:TOPIC/PARTITION",
                       KF_ACTION_WORDS[kf_rule_action(rule)]);
    if (rule->signal && rule->signal != KF_SIGNAL_STOP && rule->duration_ms >= 0)
        return KF_FAIL(error, "of the signals, only STOP has a duration");
    if (rule->client_rack && rule->on == KF_ON_RESPONSE)
        return KF_FAIL(error, "client_rack is for requests; rack changes a broker's in responses");
    if (rule->reason && rule->kill != KF_KILL_EVICT)
        return KF_FAIL(error, "reason goes only with kill=evict");
    if (rule->toxic && !check_toxic(rule, error))
        return false;
    if (rule->rack && rule->broker < 0)
        return KF_FAIL(error, "rack needs broker, the id of the broker to move");
    const char *sent_texts[] = {rule->rack, rule->client_rack, rule->reason};
    for (size_t i = 0; i < KF_COUNT(sent_texts); i++)
        if (sent_texts[i] && strlen(sent_texts[i]) > INT16_MAX)
            return KF_FAIL(error, "Kafka takes no text of more than %d bytes", INT16_MAX);
    return read_outage(rule, error) && check_member(rule->member, error) && check_apis(rule, error);
}

bool kf_rule_parse(const json_t *keys, struct kf_rule *rule, struct kf_error *error)
{
    *rule = (struct kf_rule){.spelling = json_object(), .chance = 1};
    for (size_t i = 0; i < KF_COUNT(KEYS); i++)
        if (KEYS[i].kind == FROM_ZERO || KEYS[i].kind == FROM_ONE || KEYS[i].kind == TIME)
            *(int64_t *)((char *)rule + KEYS[i].offset) = -1;
    if (read_keys(keys, rule, error) && check_together(rule, error))
        return true;
    kf_rule_free(rule);
    return false;
}

void kf_rule_free(struct kf_rule *rule)
{
    json_decref(rule->spelling);
    free(rule->settings.items);
    *rule = (struct kf_rule){0};
}

bool kf_rule_is_for_calls(const struct kf_rule *rule)
{
    return !rule->kill && !rule->rack && !rule->outage && !rule->signal && !rule->toxic;
}

bool kf_rule_edits(const struct kf_rule *rule)
{
    return rule->set || rule->edit || rule->client_rack;
}

#define WORD(word, applies) word,
const char *const KF_ACTION_WORDS[] = {KF_ACTIONS(WORD)};

size_t kf_rule_action(const struct kf_rule *rule)
{
#define APPLIES(word, applies) (applies),
    const bool applying[] = {KF_ACTIONS(APPLIES)};
    size_t index = 0;
    while (!applying[index])
        index++;
    return index;
}
