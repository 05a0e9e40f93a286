#include "http/rules.h"

#include <inttypes.h>

#include "api/arm.h"
#include "base/duration.h"
#include "base/text.h"
#include "fault/group_filter.h"
#include "http/advertise.h"
#include "http/scope_list.h"
#include "model/pattern.h"
#include "relay/clock.h"
#include "report/json.h"

enum { MOST_LIVE_FAULTS = 1000 };

/* By how much the host's clock has been set since the start, to the second. */
static int64_t clock_step_ms(void)
{
    int64_t ahead_ms = kf_wall_ms() - kf_now_ms();
    return (ahead_ms + (ahead_ms < 0 ? -500 : 500)) / 1000 * 1000;
}

json_t *kf_with_expiry(json_t *json, int64_t expires_ms)
{
    json_object_set_new(json, "expires_ms", expires_ms ? json_integer(expires_ms) : json_null());
    json_object_set_new(json, "expires_at",
                        expires_ms ? json_string(kf_instant_show(expires_ms + clock_step_ms()).text)
                                   : json_null());
    return json;
}

json_t *kf_fault_json(const struct kf_control *control, const struct kf_fault *fault)
{
    const struct kf_member *member = fault->member;
    const char *state = fault->ended ? "ended" : fault->engaged ? "active" : "armed";
    return kf_with_expiry(
        json_pack("{s:I, s:O, s:s, s:s, s:I, s:s?, s:s?, s:o, s:b, s:I}", "id",
                  (json_int_t)fault->id, "rule", fault->rule.spelling, "action",
                  KF_ACTION_WORDS[kf_rule_action(&fault->rule)], "state", state, "hits",
                  (json_int_t)fault->hits, "group", member ? member->group->id : fault->rule.group,
                  "member", member ? member->name : NULL, "scope",
                  kf_known_number(fault->limits.scope ? fault->limits.scope : KF_UNKNOWN),
                  "dry_run", control->faults->dry_run, "cursor", (json_int_t)fault->armed_ms),
        fault->limits.expires_ms);
}

void kf_reply_undone(struct kf_exchange *exchange, json_t *ids)
{
    kf_reply(exchange, KF_HTTP_OK,
             json_pack("{s:o, s:I}", "undone", ids, "cursor", (json_int_t)exchange->began_ms));
}

bool kf_input_limits(struct kf_control *control, struct kf_exchange *exchange, const char *group,
                     struct kf_fault_limits *limits)
{
    int64_t ttl_ms = control->setup.options->ttl_ms;
    struct kf_scope *scope = kf_scope_of_group(control, group);
    if (!kf_input_time(exchange, "ttl", &ttl_ms) || !kf_input_scope(control, exchange, &scope))
        return false;
    if (ttl_ms <= 0)
        return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, "ttl", "ttl must be more than 0");
    if (control->is_draining)
        return kf_refuse(exchange, KF_HTTP_UNAVAILABLE, NULL, "kafault is shutting down");
    if (control->faults->live.count >= MOST_LIVE_FAULTS)
        return kf_refuse(exchange, KF_HTTP_TOO_MANY, NULL,
                         "%d faults are armed already; remove some, or reset", MOST_LIVE_FAULTS);
    if (group && !kf_group_filter_allows_group(control->faults, NULL, group))
        return kf_refuse(exchange, KF_HTTP_FORBIDDEN, "group",
                         "the group %s is outside --only-group", group);
    if (group && scope && !kf_patterns_match(scope->patterns, group))
        return kf_refuse(exchange, KF_HTTP_FORBIDDEN, "group",
                         "the group %s is outside scope %" PRId64, group, scope->id);
    *limits = (struct kf_fault_limits){kf_now_ms() + ttl_ms, scope ? scope->id : 0,
                                       scope ? scope->patterns : NULL};
    return true;
}

static bool parse(struct kf_exchange *exchange, json_t *keys, struct kf_rule *rule)
{

    static const char *const functions[] = {"edit", "when"};
    struct kf_error error;
    for (size_t i = 0; i < KF_COUNT(functions); i++)
        if (json_object_get(keys, functions[i]))
            return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, functions[i],
                             "%s takes a Lua function; post a script to /v1/scripts", functions[i]);
    return kf_rule_parse(keys, rule, &error) ||
           kf_refuse(exchange, KF_HTTP_BAD_REQUEST, error.key, "%s", error.message);
}

struct kf_fault *kf_arm_for(struct kf_control *control, struct kf_exchange *exchange, json_t *keys,
                            const struct kf_member *member)
{
    struct kf_rule rule = {0};
    struct kf_fault_limits limits;
    struct kf_fault *fault = NULL;
    struct kf_error error;
    if (parse(exchange, keys, &rule) && kf_input_limits(control, exchange, rule.group, &limits) &&
        !(fault = kf_api_arm(control->faults, &rule, control, member, limits, &error)))
        kf_reply_error(exchange, error.key ? KF_HTTP_BAD_REQUEST : KF_HTTP_CONFLICT,
                       error.key ? error.key : "member", "%s", error.message);
    kf_rule_free(&rule);
    json_decref(keys);
    return fault;
}

void kf_post_rule(struct kf_control *control, struct kf_exchange *exchange)
{
    json_t *keys = json_copy(exchange->input);
    json_object_del(keys, "ttl");
    json_object_del(keys, "scope");
    if (json_is_null(json_object_get(keys, "rack")))
        json_object_set_new(keys, "rack", json_string("null"));
    const struct kf_fault *fault = kf_arm_for(control, exchange, keys, NULL);
    if (fault)
        kf_reply(exchange, KF_HTTP_CREATED, kf_fault_json(control, fault));
}

void kf_get_rules(struct kf_control *control, struct kf_exchange *exchange)
{
    struct kf_scope *scope = NULL;
    if (!kf_input_scope(control, exchange, &scope))
        return;
    json_t *rules = json_array();
    for (size_t i = 0; i < control->faults->all.count; i++) {
        const struct kf_fault *fault = control->faults->all.items[i];
        if (!fault->ended && (!scope || fault->limits.scope == scope->id))
            json_array_append_new(rules, kf_fault_json(control, fault));
    }
    kf_reply(exchange, KF_HTTP_OK, json_pack("{s:o}", "rules", rules));
}

static struct kf_fault *named_fault(const struct kf_control *control, struct kf_exchange *exchange)
{
    int64_t id;
    struct kf_fault *fault = kf_text_to_integer(exchange->names[0], 1, INT64_MAX, &id)
                                 ? kf_faults_get(control->faults, id)
                                 : NULL;
    if (!fault)
        kf_reply_error(exchange, KF_HTTP_NOT_FOUND, "id", "there is no rule %s",
                       exchange->names[0]);
    return fault;
}

/* Its cursor is that of the change, and not of its arming. */
static void reply_changed(const struct kf_control *control, struct kf_exchange *exchange,
                          const struct kf_fault *fault)
{
    json_t *json = kf_fault_json(control, fault);
    json_object_set_new(json, "cursor", json_integer(exchange->began_ms));
    kf_reply(exchange, KF_HTTP_OK, json);
}

void kf_get_rule(struct kf_control *control, struct kf_exchange *exchange)
{
    const struct kf_fault *fault = named_fault(control, exchange);
    if (fault)
        kf_reply(exchange, KF_HTTP_OK, kf_fault_json(control, fault));
}

void kf_put_rule(struct kf_control *control, struct kf_exchange *exchange)
{
    int64_t ttl_ms = 0;
    struct kf_fault *fault = named_fault(control, exchange);
    if (!fault || !kf_input_needs(exchange, "ttl") || !kf_input_time(exchange, "ttl", &ttl_ms))
        return;
    if (fault->owner != control || fault->ended) {
        kf_reply_error(exchange, KF_HTTP_CONFLICT, "id", "rule %" PRId64 " %s", fault->id,
                       fault->ended ? "has ended" : "was not armed by a request of its own");
        return;
    }
    kf_faults_expire_at(control->faults, fault, kf_now_ms() + ttl_ms);
    kf_reply(exchange, KF_HTTP_OK, kf_fault_json(control, fault));
}

void kf_delete_rule(struct kf_control *control, struct kf_exchange *exchange)
{
    struct kf_fault *fault = named_fault(control, exchange);
    if (!fault)
        return;
    kf_faults_remove(control->faults, fault);
    reply_changed(control, exchange, fault);
}

void kf_await_hit(struct kf_control *control, struct kf_exchange *exchange)
{
    int64_t hits = 1;
    const struct kf_fault *fault = named_fault(control, exchange);
    if (!fault || !kf_input_number(exchange, "hits", 1, INT32_MAX, &hits) ||
        !kf_input_within(exchange, KF_DEFAULT_WAIT_MS))
        return;
    if (fault->hits >= hits)
        kf_reply(exchange, KF_HTTP_OK, kf_fault_json(control, fault));
    else if (fault->ended || fault->hits == fault->rule.times)
        kf_reply_error(exchange, KF_HTTP_CONFLICT, "hits",
                       "rule %" PRId64 " will fire no more, after %" PRId64 " hit%s", fault->id,
                       fault->hits, kf_plural(fault->hits));
    else if (!kf_exchange_may_wait(exchange))
        kf_reply_error(exchange, KF_HTTP_TIMEOUT, "within",
                       "rule %" PRId64 " had %" PRId64 " of %" PRId64 " hits in time", fault->id,
                       fault->hits, hits);
}

void kf_post_release(struct kf_control *control, struct kf_exchange *exchange)
{
    struct kf_fault *fault = named_fault(control, exchange);
    if (fault && !fault->rule.hold) {
        kf_reply_error(exchange, KF_HTTP_CONFLICT, "id", "rule %" PRId64 " is no hold", fault->id);
    } else if (fault) {
        kf_faults_release(control->faults, fault);
        reply_changed(control, exchange, fault);
    }
}

static bool read_broker(const struct kf_control *control, struct kf_exchange *exchange,
                        int64_t *broker)
{
    return (kf_text_to_integer(exchange->names[0], 0, INT32_MAX, broker) &&
            kf_map_get(&control->setup.proxy->broker_map.brokers_by_id, kf_number_key(broker))) ||
           kf_refuse(exchange, KF_HTTP_NOT_FOUND, "broker", "the cluster has no broker %s",
                     exchange->names[0]);
}

void kf_put_rack(struct kf_control *control, struct kf_exchange *exchange)
{
    int64_t broker;
    const char *rack = "null";
    if (!read_broker(control, exchange, &broker) || !kf_input_needs(exchange, "rack") ||
        !(json_is_null(json_object_get(exchange->input, "rack")) ||
          kf_input_text(exchange, "rack", &rack)))
        return;
    json_t *keys = json_pack("{s:s, s:I, s:O*}", "rack", rack, "broker", (json_int_t)broker,
                             "duration", json_object_get(exchange->input, "duration"));
    const struct kf_fault *fault = kf_arm_for(control, exchange, keys, NULL);
    if (fault)
        kf_reply(exchange, KF_HTTP_OK, kf_fault_json(control, fault));
}

void kf_delete_rack(struct kf_control *control, struct kf_exchange *exchange)
{
    int64_t broker;
    if (!read_broker(control, exchange, &broker))
        return;
    json_t *ids = json_array();
    for (size_t i = 0; i < control->faults->live.count; i++) {
        struct kf_fault *fault = control->faults->live.items[i];
        if (fault->rule.rack && fault->rule.broker == broker && !fault->ended) {
            kf_faults_remove(control->faults, fault);
            json_array_append_new(ids, json_integer(fault->id));
        }
    }
    kf_reply_undone(exchange, ids);
}

void kf_post_reset(struct kf_control *control, struct kf_exchange *exchange)
{
    json_t *ids = json_array();
    for (size_t i = 0; i < control->faults->live.count; i++)
        if (!control->faults->live.items[i]->ended)
            json_array_append_new(ids, json_integer(control->faults->live.items[i]->id));
    control->setup.disarm(control->setup.context, "the proxy was reset");
    kf_advertisements_reset(control);
    kf_reply_undone(exchange, ids);
}
