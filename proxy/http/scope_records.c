#include "http/scope_records.h"

#include <inttypes.h>
#include <string.h>

#include "http/input.h"
#include "relay/subnet.h"

/* Whoever reaches the control port must not gain the proxy's shell, or a way to search its files.
 */
static bool allows_sink(const struct kf_control *control, struct kf_exchange *exchange,
                        const char *sink)
{
    bool is_local = kf_host_is_loopback(control->setup.options->address.host);
    return kf_sink_as(sink, "topic") || (is_local && kf_sink_as(sink, "file")) ||
           kf_refuse(exchange, KF_HTTP_FORBIDDEN, "sink",
                     "a scope's sink is topic:NAME, or file:PATH if the control port is on a "
                     "loopback address");
}

static bool read_fields(struct kf_exchange *exchange, json_t *spec)
{
    static const char *const texts[] = {"feed",      "feed_value", "feed_key", "source",
                                        "source_id", "sink_match", "guarantee"};
    static const char *const lists[] = {"topic", "sink", "dead_letter"};
    for (size_t i = 0; i < KF_COUNT(texts); i++) {
        const char *text = NULL;
        if (!kf_input_text(exchange, texts[i], &text))
            return false;
        if (text)
            json_object_set_new(spec, texts[i], json_string(text));
    }
    for (size_t i = 0; i < KF_COUNT(lists); i++) {
        json_t *list = NULL;
        if (!kf_input_texts(exchange, lists[i], &list))
            return false;
        if (list)
            json_object_set_new(spec, lists[i], list);
    }
    int64_t rate = 0;
    bool anyway = false;
    if (!kf_input_number(exchange, "feed_rate", 1, INT32_MAX, &rate) ||
        !kf_input_flag(exchange, "feed_anyway", &anyway))
        return false;
    if (rate)
        json_object_set_new(spec, "feed_rate", json_sprintf("%" PRId64, rate));
    if (anyway)
        json_object_set_new(spec, "feed_anyway", json_true());
    return true;
}

bool kf_input_workload(const struct kf_control *control, struct kf_exchange *exchange,
                       json_t **spec)
{
    struct kf_error error;
    json_t *given = json_object();
    bool is_sound = read_fields(exchange, given) &&
                    (kf_spec_check(given, &error) ||
                     kf_refuse(exchange, KF_HTTP_BAD_REQUEST, NULL, "%s", error.message));
    for (size_t i = 0; is_sound && kf_spec_sink(given, i); i++)
        is_sound = allows_sink(control, exchange, kf_spec_sink(given, i));
    if (is_sound && json_object_size(given) && (control->faults->dry_run || control->is_draining))
        is_sound = kf_refuse(exchange, KF_HTTP_CONFLICT, NULL,
                             "a proxy that is %s creates and feeds no topic",
                             control->is_draining ? "shutting down" : "in a dry run");
    if (is_sound && json_object_size(given))
        *spec = json_incref(given);
    json_decref(given);
    return is_sound;
}

bool kf_scope_start_workload(const struct kf_control *control, struct kf_exchange *exchange,
                             struct kf_scope *scope, const json_t *spec)
{
    struct kf_error error;
    struct kf_workload_setup setup = {control->setup.proxy,
                                      &scope->outcome.checks.tracker,
                                      spec,
                                      control->setup.login,
                                      scope->token,
                                      control->setup.say};
    scope->workload = kf_workload_start(&setup, &error);
    return scope->workload || kf_refuse(exchange, KF_HTTP_UNAVAILABLE, NULL, "%s", error.message);
}

bool kf_scope_is_drained(const struct kf_scope *scope)
{
    if (!scope->workload)
        return true;
    kf_workload_stop(scope->workload);
    return kf_workload_is_drained(scope->workload,
                                  kf_check_settle_ms(&scope->outcome.checks.options));
}

bool kf_scope_has_read_sinks(const struct kf_scope *scope)
{
    if (!scope->workload)
        return true;
    kf_workload_finish(scope->workload, false);
    return scope->workload->state >= KF_WORKLOAD_IS_FINISHED;
}
