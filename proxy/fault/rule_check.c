/* How the keys of a rule must go together, and what they mean together. */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "event/event.h"
#include "fault/rule.h"
#include "wire/client_rack.h"
#include "wire/failure.h"

static bool add_api(struct kf_rule *rule, const char *name, struct kf_error *error)
{
    if (strcmp(name, "heartbeat") == 0) {
        for (int key = 0; key < KF_API_COUNT; key++)
            rule->apis[key] |= kf_api_is(kf_api_by_key(key), KF_HEARTBEATS);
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
        return KF_FAIL_KEY(
            error, "api", "%s can carry credentials, so its fields are closed to rules", api->name);
    if (rule->error_name && !kf_api_can_fail(api))
        return KF_FAIL_KEY(error, "error", "the response to %s has no error code", api->name);
    if (rule->client_rack && !kf_api_has_client_rack(api))
        return KF_FAIL_KEY(error, "client_rack",
                           "%s does not carry a client's rack; these do: " KF_CLIENT_RACK_APIS,
                           api->name);
    if (rule->drop == KF_DROP_EMPTY && !kf_api_is(api, KF_FETCHES))
        return KF_FAIL_KEY(error, "drop", "drop=empty is for Fetch and ShareFetch, not %s",
                           api->name);
    bool names_topics = kf_field_has_role(&api->request, KF_ROLE_TOPIC) ||
                        kf_field_has_role(&api->request, KF_ROLE_TOPIC_ID);
    if ((rule->topic || rule->partition >= 0) && !names_topics)
        return KF_FAIL_KEY(error, rule->topic ? "topic" : "partition",
                           "%s names no topic, so topic and partition cannot match it", api->name);
    return true;
}

static bool check_apis(struct kf_rule *rule, struct kf_error *error)
{
    if (!rule->api_names && rule->drop == KF_DROP_EMPTY)
        rule->api_names = "Fetch,ShareFetch";
    if (!rule->api_names && rule->client_rack)
        rule->api_names = KF_CLIENT_RACK_APIS;
    if (!rule->api_names && rule->when)
        return KF_FAIL_KEY(error, "when", "when needs api, to say which calls it is for");
    if (!rule->api_names && (rule->error_name || rule->set || rule->edit))
        return KF_FAIL_KEY(error, KF_ACTION_WORDS[kf_rule_action(rule)],
                           "%s needs api, to say which calls it is for",
                           KF_ACTION_WORDS[kf_rule_action(rule)]);
    if (!rule->api_names)
        return true;
    if (!read_apis(rule, error))
        return KF_FAIL_KEY(error, "api", "%s", error->message);
    for (int key = 0; key < KF_API_COUNT; key++) {
        if (rule->apis[key] && !check_api(rule, &kf_apis[key], error))
            return false;
        /* Where several APIs are named, it is enough for one to have the field. */
        if (rule->apis[key] && rule->set)
            add_setting(rule, &kf_apis[key], error);
    }
    return !rule->set || rule->settings.count ||
           KF_FAIL_KEY(error, "set", "set: %s", error->message);
}

static bool check_member(const char *member, struct kf_error *error)
{
    char *topic;
    int32_t partition;
    if (!member || strncmp(member, "owner:", strlen("owner:")) != 0)
        return true;
    if (!kf_rule_names_owner(member, &topic, &partition))
        return KF_FAIL_KEY(error, "member",
                           "write member=owner:TOPIC/PARTITION, as in member=owner:orders/0");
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
    return KF_FAIL_KEY(error, "outage",
                       "outage takes a broker's id, coordinator or all, not \"%s\"", rule->outage);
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
    const char *name = kf_json_text(rule->spelling, "toxic");
    for (size_t i = 0; i < KF_COUNT(attributes); i++) {
        bool is_own = false;
        for (size_t j = 0; j < KF_COUNT(taken[0]); j++)
            is_own |= kf_text_equal(own[j], attributes[i]);
        if (!is_own && json_object_get(rule->spelling, attributes[i]))
            return KF_FAIL_KEY(error, attributes[i], "%s does not go with toxic=%s", attributes[i],
                               name);
    }
    return json_object_get(rule->spelling, own[0]) ||
           KF_FAIL_KEY(error, "toxic", "toxic=%s needs %s", name, own[0]);
}

bool kf_rule_complete(struct kf_rule *rule, struct kf_error *error)
{
    if (!json_object_size(rule->spelling))
        return KF_FAIL(error, "the rule is empty; write one like 'api=Heartbeat delay=7s'");
    if (rule->error_name && !kf_error_by_name(rule->error_name, &rule->error, error))
        return KF_FAIL_KEY(error, "error", "%s", error->message);
    if (rule->error_name && !rule->error)
        return KF_FAIL_KEY(error, "error", "error=NONE is no error");
    if (rule->error_name && rule->drop)
        return KF_FAIL_KEY(error, "error", "error and drop exclude each other; use two rules");
    if (rule->jitter_ms >= 0 && rule->delay_ms < 0)
        return KF_FAIL_KEY(error, "jitter", "jitter needs delay");
    if ((rule->kill || rule->signal) && !rule->member)
        return KF_FAIL_KEY(error, KF_ACTION_WORDS[kf_rule_action(rule)],
                           "%s needs member: a name, leader, or owner:TOPIC/PARTITION",
                           KF_ACTION_WORDS[kf_rule_action(rule)]);
    if (rule->signal && rule->signal != KF_SIGNAL_STOP && rule->duration_ms >= 0)
        return KF_FAIL_KEY(error, "duration", "of the signals, only STOP has a duration");
    if (rule->client_rack && rule->on == KF_ON_RESPONSE)
        return KF_FAIL_KEY(error, "client_rack",
                           "client_rack is for requests; rack changes a broker's in responses");
    if (rule->reason && rule->kill != KF_KILL_EVICT)
        return KF_FAIL_KEY(error, "reason", "reason goes only with kill=evict");
    if (rule->toxic && !check_toxic(rule, error))
        return false;
    const char *topic = kf_rule_real_topic(rule);
    const char *action = KF_ACTION_WORDS[kf_rule_action(rule)];
    if (topic && topic[strcspn(topic, " \t\r\n")])
        return KF_FAIL_KEY(error, action, "%s takes the name of one topic", action);
    if (rule->rack && rule->broker < 0)
        return KF_FAIL_KEY(error, "rack", "rack needs broker, the id of the broker to move");
    static const char *const sent_keys[] = {"rack", "client_rack", "reason"};
    for (size_t i = 0; i < KF_COUNT(sent_keys); i++)
        if (json_string_length(json_object_get(rule->spelling, sent_keys[i])) > INT16_MAX)
            return KF_FAIL_KEY(error, sent_keys[i], "Kafka takes no text of more than %d bytes",
                               INT16_MAX);
    return read_outage(rule, error) && check_member(rule->member, error) && check_apis(rule, error);
}
