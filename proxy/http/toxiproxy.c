#include "http/toxiproxy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/json.h"
#include "base/nearest.h"
#include "base/text.h"
#include "http/rules.h"

#define PROXY_NAME "kafka"
/* The release whose API this is. Some clients choose their methods by it. */
#define API_VERSION "2.11.0"

static const char *const TYPES[] = {KF_TOXIC_TYPES};

/* Each toxic's attributes, and the keys of a rule that they become. */
static const struct attribute {
    const char *type, *name, *key;
    bool is_ms;
} ATTRIBUTES[] = {
    {"latency", "latency", "delay", true}, {"latency", "jitter", "jitter", true},
    {"bandwidth", "rate", "rate"},         {"slow_close", "delay", "delay", true},
    {"timeout", "timeout", "delay", true}, {"reset_peer", "timeout", "delay", true},
    {"slicer", "average_size", "bytes"},   {"slicer", "size_variation", "variation"},
    {"slicer", "delay", "pause_us"},       {"limit_data", "bytes", "bytes"},
};

static bool is_disabled(const struct kf_control *control)
{
    return control->disabling && !control->disabling->ended;
}

static bool is_deleted(const struct kf_control *control)
{
    return control->is_deleted && is_disabled(control);
}

/* A toxic may also end by its ttl, by /v1/rules or by /v1/reset. */
static void forget_ended(struct kf_control *control)
{
    size_t kept = 0;
    for (size_t i = 0; i < control->toxics.count; i++) {
        struct kf_named_toxic toxic = control->toxics.items[i];
        if (toxic.fault->ended) {
            kf_fault_unref(toxic.fault);
            free(toxic.name);
            json_decref(toxic.attributes);
        } else {
            control->toxics.items[kept++] = toxic;
        }
    }
    control->toxics.count = kept;
}

static void remove_toxics(struct kf_control *control)
{
    for (size_t i = 0; i < control->toxics.count; i++)
        kf_faults_remove(control->faults, control->toxics.items[i].fault);
    forget_ended(control);
}

static json_t *toxic_json(const struct kf_named_toxic *toxic)
{
    const struct kf_rule *rule = &toxic->fault->rule;
    return kf_with_expiry(json_pack("{s:s, s:s, s:s, s:f, s:O}", "name", toxic->name, "type",
                                    TYPES[rule->toxic - 1], "stream",
                                    rule->stream == KF_UPSTREAM ? "upstream" : "downstream",
                                    "toxicity", rule->chance, "attributes", toxic->attributes),
                          toxic->fault->limits.expires_ms);
}

static json_t *toxics_json(struct kf_control *control)
{
    json_t *toxics = json_array();
    forget_ended(control);
    for (size_t i = 0; i < control->toxics.count; i++)
        json_array_append_new(toxics, toxic_json(&control->toxics.items[i]));
    return toxics;
}

static json_t *proxy_json(struct kf_control *control)
{
    const struct kf_proxy *proxy = control->setup.proxy;
    struct kf_address listen = kf_proxy_bootstrap(proxy);
    return kf_with_expiry(json_pack("{s:s, s:s, s:s, s:b, s:o}", "name", PROXY_NAME, "listen",
                                    kf_address_show(&listen).text, "upstream",
                                    kf_address_show(&proxy->options->bootstrap.items[0]).text,
                                    "enabled", !is_disabled(control), "toxics",
                                    toxics_json(control)),
                          is_disabled(control) ? control->disabling->limits.expires_ms : 0);
}

static bool set_enabled(struct kf_control *control, struct kf_exchange *exchange, bool is_enabled)
{
    if (is_enabled && is_disabled(control))
        kf_faults_remove(control->faults, control->disabling);
    control->is_deleted = false;
    if (is_enabled || is_disabled(control))
        return true;
    /* Tests disable and delete proxies to tidy up, when no client may be left to feel it. */
    kf_fault_hold(&control->disabling,
                  kf_arm_for(control, exchange,
                             json_pack("{s:s, s:b}", "outage", "all", "optional", 1), NULL));
    return control->disabling;
}

static bool names_the_proxy(const struct kf_control *control, struct kf_exchange *exchange)
{
    return (strcmp(exchange->names[0], PROXY_NAME) == 0 && !is_deleted(control)) ||
           kf_refuse(exchange, KF_HTTP_NOT_FOUND, "proxy",
                     "proxy not found; kafault has one, named " PROXY_NAME);
}

/* Its upstream is the whole cluster, whichever broker a test names. */
static bool describes_the_proxy(const struct kf_control *control, struct kf_exchange *exchange,
                                const json_t *given)
{
    const struct kf_proxy *proxy = control->setup.proxy;
    const char *listen = kf_nonempty(kf_json_text(given, "listen"));
    const char *colon = listen ? strrchr(listen, ':') : NULL;
    int64_t port = 0;
    bool is_ours =
        !listen || (colon && kf_text_to_integer(colon + 1, 0, UINT16_MAX, &port) && port == 0);
    for (size_t i = 0; i < proxy->options->frontends.count; i++)
        is_ours |= port == kf_listener_port(proxy->broker_map.bootstrap_routes[i].listener);
    if (!kf_text_equal(kf_json_text(given, "name"), PROXY_NAME))
        return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, "name",
                         "kafault has one proxy, which must be named " PROXY_NAME);
    return is_ours ||
           kf_refuse(exchange, KF_HTTP_BAD_REQUEST, "listen",
                     "kafault does not listen on %s; start it with --listen %s", listen, listen);
}

static bool take_proxy(struct kf_control *control, struct kf_exchange *exchange,
                       const json_t *given)
{
    return describes_the_proxy(control, exchange, given) &&
           set_enabled(control, exchange, !json_is_false(json_object_get(given, "enabled")));
}

void kf_toxiproxy_version(struct kf_control *control, struct kf_exchange *exchange)
{
    (void)control;
    kf_reply(exchange, KF_HTTP_OK, json_pack("{s:s}", "version", API_VERSION));
}

void kf_toxiproxy_reset(struct kf_control *control, struct kf_exchange *exchange)
{
    remove_toxics(control);
    if (set_enabled(control, exchange, true))
        kf_reply(exchange, KF_HTTP_NO_CONTENT, NULL);
}

void kf_toxiproxy_populate(struct kf_control *control, struct kf_exchange *exchange)
{
    const json_t *items = json_object_get(exchange->input, "items");
    if (!json_is_array(items)) {
        kf_reply_error(exchange, KF_HTTP_BAD_REQUEST, NULL, "the body must be a list of proxies");
        return;
    }
    for (size_t i = 0; i < json_array_size(items); i++)
        if (!describes_the_proxy(control, exchange, json_array_get(items, i)))
            return;
    if (!json_array_size(items))
        kf_reply(exchange, KF_HTTP_CREATED, json_pack("{s:[]}", "proxies"));
    else if (take_proxy(control, exchange, json_array_get(items, 0)))
        kf_reply(exchange, KF_HTTP_CREATED, json_pack("{s:[o]}", "proxies", proxy_json(control)));
}

void kf_toxiproxy_list(struct kf_control *control, struct kf_exchange *exchange)
{
    kf_reply(exchange, KF_HTTP_OK,
             is_deleted(control) ? json_object()
                                 : json_pack("{s:o}", PROXY_NAME, proxy_json(control)));
}

void kf_toxiproxy_create(struct kf_control *control, struct kf_exchange *exchange)
{
    if (take_proxy(control, exchange, exchange->input))
        kf_reply(exchange, KF_HTTP_CREATED, proxy_json(control));
}

void kf_toxiproxy_show(struct kf_control *control, struct kf_exchange *exchange)
{
    if (names_the_proxy(control, exchange))
        kf_reply(exchange, KF_HTTP_OK, proxy_json(control));
}

void kf_toxiproxy_update(struct kf_control *control, struct kf_exchange *exchange)
{
    bool is_enabled = !is_disabled(control);
    json_object_set_new(exchange->input, "name", json_string(PROXY_NAME));
    if (names_the_proxy(control, exchange) && kf_input_flag(exchange, "enabled", &is_enabled) &&
        describes_the_proxy(control, exchange, exchange->input) &&
        set_enabled(control, exchange, is_enabled))
        kf_reply(exchange, KF_HTTP_OK, proxy_json(control));
}

void kf_toxiproxy_delete(struct kf_control *control, struct kf_exchange *exchange)
{
    if (!names_the_proxy(control, exchange) || !set_enabled(control, exchange, false))
        return;
    remove_toxics(control);
    control->is_deleted = true;
    kf_reply(exchange, KF_HTTP_NO_CONTENT, NULL);
}

void kf_toxiproxy_list_toxics(struct kf_control *control, struct kf_exchange *exchange)
{
    if (names_the_proxy(control, exchange))
        kf_reply(exchange, KF_HTTP_OK, toxics_json(control));
}

static struct kf_named_toxic *find_toxic(struct kf_control *control, const char *name)
{
    forget_ended(control);
    for (size_t i = 0; i < control->toxics.count; i++)
        if (strcmp(control->toxics.items[i].name, name) == 0)
            return &control->toxics.items[i];
    return NULL;
}

static struct kf_named_toxic *named_toxic(struct kf_control *control, struct kf_exchange *exchange)
{
    if (!names_the_proxy(control, exchange))
        return NULL;
    struct kf_named_toxic *toxic = find_toxic(control, exchange->names[1]);
    if (!toxic)
        kf_reply_error(exchange, KF_HTTP_NOT_FOUND, "toxic", "toxic not found");
    return toxic;
}

static bool is_within(const json_t *value, double most)
{
    return json_is_number(value) && json_number_value(value) >= 0 &&
           json_number_value(value) <= most;
}

/* Lays the request's attributes and toxicity over `attributes`, and writes all into `keys`. */
static bool read_attributes(struct kf_exchange *exchange, json_t *attributes, json_t *keys)
{
    const char *type = kf_json_text(keys, "toxic");
    json_t *given = json_object_get(exchange->input, "attributes");
    json_t *toxicity = json_object_get(exchange->input, "toxicity");
    if (given && !json_is_object(given))
        return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, "attributes",
                         "bad request body: attributes must be an object");
    /* The Go client's way to say that it is not given. */
    if (json_number_value(toxicity) == -1)
        toxicity = NULL;
    if (toxicity && !is_within(toxicity, 1))
        return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, "toxicity",
                         "bad request body: toxicity must be a number from 0 to 1");
    if (toxicity)
        json_object_set(keys, "chance", toxicity);
    for (const struct attribute *each = ATTRIBUTES; each < ATTRIBUTES + KF_COUNT(ATTRIBUTES);
         each++) {
        if (strcmp(each->type, type) != 0)
            continue;
        const json_t *value = json_object_get(given, each->name);
        value = json_is_null(value) ? NULL : value;
        if (value && !is_within(value, (double)INT64_MAX))
            return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, each->name,
                             "bad request body: %s must be a number of 0 or more", each->name);
        /* Tests pass the largest number that they have for "never" or "no limit". */
        int64_t number = (int64_t)KF_MIN(
            json_number_value(value ? value : json_object_get(attributes, each->name)), INT32_MAX);
        json_object_set_new(attributes, each->name, json_integer(number));
        json_object_set_new(keys, each->key,
                            each->is_ms ? json_sprintf("%" PRId64 "ms", number)
                                        : json_integer(number));
    }
    return true;
}

/* NULL if the request was refused. */
static json_t *read_kind(struct kf_exchange *exchange)
{
    const char *type = kf_json_text(exchange->input, "type");
    const char *stream = kf_nonempty(kf_json_text(exchange->input, "stream"));
    bool is_upstream = stream && strcasecmp(stream, "upstream") == 0;
    struct kf_error error;
    if (stream && !is_upstream && strcasecmp(stream, "downstream") != 0)
        kf_reply_error(exchange, KF_HTTP_BAD_REQUEST, "stream",
                       "stream was invalid: it is upstream or downstream");
    else if (kf_choose(type ? type : "", TYPES, KF_COUNT(TYPES), "type", &error) < 0)
        kf_reply_error(exchange, KF_HTTP_BAD_REQUEST, "type", "invalid toxic type: %s",
                       error.message);
    else
        return json_pack("{s:s, s:s}", "toxic", type, "stream",
                         is_upstream ? "upstream" : "downstream");
    return NULL;
}

void kf_toxic_create(struct kf_control *control, struct kf_exchange *exchange)
{
    json_t *keys = names_the_proxy(control, exchange) ? read_kind(exchange) : NULL;
    if (!keys)
        return;
    const char *name = kf_nonempty(kf_json_text(exchange->input, "name"));
    struct kf_named_toxic toxic = {
        name ? kf_strdup(name)
             : kf_format("%s_%s", kf_json_text(keys, "toxic"), kf_json_text(keys, "stream")),
        .attributes = json_object()};
    if (find_toxic(control, toxic.name))
        kf_reply_error(exchange, KF_HTTP_CONFLICT, "name", "toxic already exists");
    else if (read_attributes(exchange, toxic.attributes, keys))
        toxic.fault = kf_arm_for(control, exchange, json_incref(keys), NULL);
    json_decref(keys);
    if (kf_fault_ref(toxic.fault)) {
        KF_PUSH(&control->toxics, toxic);
        kf_reply(exchange, KF_HTTP_OK, toxic_json(&toxic));
    } else {
        free(toxic.name);
        json_decref(toxic.attributes);
    }
}

void kf_toxic_show(struct kf_control *control, struct kf_exchange *exchange)
{
    const struct kf_named_toxic *toxic = named_toxic(control, exchange);
    if (toxic)
        kf_reply(exchange, KF_HTTP_OK, toxic_json(toxic));
}

void kf_toxic_update(struct kf_control *control, struct kf_exchange *exchange)
{
    const struct kf_named_toxic *toxic = named_toxic(control, exchange);
    if (!toxic)
        return;
    struct kf_rule rule;
    struct kf_error error;
    json_t *keys = json_copy(toxic->fault->rule.spelling);
    json_t *attributes = json_copy(toxic->attributes);
    if (read_attributes(exchange, attributes, keys) &&
        (kf_rule_parse(keys, &rule, &error) ||
         kf_refuse(exchange, KF_HTTP_BAD_REQUEST, "attributes", "%s", error.message))) {
        kf_faults_amend(control->faults, toxic->fault, &rule);
        json_object_update(toxic->attributes, attributes);
        kf_reply(exchange, KF_HTTP_OK, toxic_json(toxic));
    }
    json_decref(attributes);
    json_decref(keys);
}

void kf_toxic_delete(struct kf_control *control, struct kf_exchange *exchange)
{
    const struct kf_named_toxic *toxic = named_toxic(control, exchange);
    if (!toxic)
        return;
    kf_faults_remove(control->faults, toxic->fault);
    kf_reply(exchange, KF_HTTP_NO_CONTENT, NULL);
}

void kf_toxiproxy_free(struct kf_control *control)
{
    for (size_t i = 0; i < control->toxics.count; i++) {
        free(control->toxics.items[i].name);
        json_decref(control->toxics.items[i].attributes);
    }
    free(control->toxics.items);
}
