#include "http/scopes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "http/reports.h"
#include "http/rules.h"
#include "http/scope_list.h"
#include "http/scope_records.h"
#include "http/scripts.h"
#include "model/pattern.h"
#include "relay/clock.h"

enum { MOST_SCOPES = 256, RECHECK_MS = 250, KEPT_MS = 60 * 1000, DEFAULT_TTL_MS = 60 * 60 * 1000 };

/* Members of an earlier test that used the same group are none of this one's clients. */
static void count_clients(const struct kf_model *model, struct kf_scope *scope)
{
    for (size_t i = 0; kf_group_or_readers(model, i); i++)
        if (kf_patterns_match(scope->patterns, kf_group_or_readers(model, i)->id))
            scope->outcome.clients += kf_group_or_readers(model, i)->active.count;
}

static bool is_about(const struct kf_control *control, const struct kf_scope *scope,
                     const struct kf_event *event)
{
    switch (event->type) {
    case KF_EVENT_FAULT:
    case KF_EVENT_HIT:
    case KF_EVENT_FAULT_END:
        return kf_faults_get(control->faults, event->fault.id)->limits.scope == scope->id;
    case KF_EVENT_SCRIPT:
        return kf_scripts_scope_of(control, event->script.id) == scope->id;
    default:
        return event->type == KF_EVENT_PROGRESS || event->type == KF_EVENT_ABORT ||
               event->type == KF_EVENT_STOP;
    }
}

void kf_scopes_on_event(const struct kf_control *control, const struct kf_event *event)
{
    for (size_t i = 0; i < control->scopes.count; i++) {
        struct kf_scope *scope = control->scopes.items[i];
        bool is_own = is_about(control, scope, event);
        if (is_own)
            kf_outcome_on_event(&scope->outcome, event);
        if (is_own || event->type == KF_EVENT_CALL)
            kf_impact_on_event(&scope->outcome.impact, control->model, event);
        if (is_own || kf_event_is_of_workload(event))
            kf_tracker_on_event(&scope->outcome.checks.tracker, control->model, event);
        kf_checks_on_event(&scope->outcome.checks, event);
    }
}

void kf_scopes_on_observation(const struct kf_control *control,
                              const struct kf_observation *observation)
{
    for (size_t i = 0; i < control->scopes.count; i++) {
        struct kf_scope *scope = control->scopes.items[i];
        if (observation->kind == KF_OBSERVED_ADMISSION && !scope->outcome.clients)
            scope->outcome.clients = kf_patterns_match(scope->patterns, observation->group->id);
        kf_checks_on_observation(&scope->outcome.checks, observation);
        const struct kf_group *group = observation->group;
        if (observation->kind != KF_OBSERVED_MEMBER_FORGOTTEN &&
            !kf_map_get(&scope->groups, kf_text_key(group->id)) &&
            kf_patterns_match(scope->patterns, group->id))
            kf_map_put(&scope->groups, kf_text_key(group->id), (void *)kf_group_ref(group));
    }
}

static json_t *scope_json(const struct kf_scope *scope)
{
    return kf_with_expiry(json_pack("{s:I, s:s?, s:s, s:O, s:I}", "id", (json_int_t)scope->id,
                                    "name", scope->name, "run", scope->token, "groups",
                                    scope->patterns, "cursor", (json_int_t)scope->outcome.start_ms),
                          scope->expires_ms);
}

void kf_get_scopes(struct kf_control *control, struct kf_exchange *exchange)
{
    json_t *scopes = json_array();
    for (size_t i = 0; i < control->scopes.count; i++)
        json_array_append_new(scopes, scope_json(control->scopes.items[i]));
    kf_reply(exchange, KF_HTTP_OK, json_pack("{s:o}", "scopes", scopes));
}

static bool read_check_names(struct kf_exchange *exchange, const char *key,
                             enum kf_check_choice choice, struct kf_check_options *options)
{
    json_t *names = NULL;
    struct kf_error error;
    bool is_valid = kf_input_texts(exchange, key, &names);
    for (size_t i = 0; is_valid && i < json_array_size(names); i++)
        is_valid =
            kf_check_choose(options, json_string_value(json_array_get(names, i)), choice, &error) ||
            kf_refuse(exchange, KF_HTTP_BAD_REQUEST, key, "%s", error.message);
    json_decref(names);
    return is_valid;
}

static bool read_check_options(struct kf_exchange *exchange, struct kf_check_options *options)
{
    struct kf_given_number *rebalances = &options->limits[KF_CHECK_max_rebalances];
    struct kf_given_number *pause_ms = &options->limits[KF_CHECK_max_pause];
    rebalances->is_given = json_object_get(exchange->input, "max_rebalances");
    pause_ms->is_given = json_object_get(exchange->input, "max_pause");
    options->settle_ms.is_given = json_object_get(exchange->input, "settle");
    return kf_input_flag(exchange, "strict", &options->strict) &&
           kf_input_texts(exchange, "ignore_group", &options->ignored[KF_IGNORED_GROUPS]) &&
           kf_input_texts(exchange, "ignore_topic", &options->ignored[KF_IGNORED_TOPICS]) &&
           kf_input_number(exchange, "max_rebalances", 0, INT32_MAX, &rebalances->value) &&
           kf_input_time(exchange, "max_pause", &pause_ms->value) &&
           kf_input_time(exchange, "settle", &options->settle_ms.value) &&
           read_check_names(exchange, "check", KF_CHECK_REQUIRED, options) &&
           read_check_names(exchange, "no_check", KF_CHECK_OFF, options);
}

static bool holds_any(const json_t *patterns, const json_t *others)
{
    for (size_t i = 0; i < json_array_size(others); i++)
        if (kf_patterns_match(patterns, json_string_value(json_array_get(others, i))))
            return true;
    return false;
}

static bool has_room_for(const struct kf_control *control, struct kf_exchange *exchange,
                         const json_t *patterns)
{
    for (size_t i = 0; i < control->scopes.count; i++) {
        const struct kf_scope *open = control->scopes.items[i];
        if (holds_any(open->patterns, patterns) || holds_any(patterns, open->patterns))
            return kf_refuse(exchange, KF_HTTP_CONFLICT, "groups",
                             "scope %" PRId64 " is open for one of these groups; give each test "
                             "groups of its own",
                             open->id);
    }
    return control->scopes.count < MOST_SCOPES ||
           kf_refuse(exchange, KF_HTTP_TOO_MANY, NULL, "%d scopes are open already", MOST_SCOPES);
}

static void release_group(void *group)
{
    kf_group_unref(group);
}

static void free_scope(struct kf_scope *scope)
{
    kf_workload_free(scope->workload);
    kf_map_free(&scope->groups, release_group);
    kf_outcome_free(&scope->outcome);
    json_decref(scope->patterns);

    free(scope->name);
    free(scope);
}

/* What follows from undoing its faults is no longer the test's. */
static void close_scope(struct kf_control *control, struct kf_scope *scope)
{
    kf_proxy_catch_up(control->setup.proxy);
    kf_checks_end(&scope->outcome.checks);
    kf_scripts_stop(control, scope->id, "its scope was closed");
    for (size_t i = 0; i < control->faults->all.count; i++)
        if (control->faults->all.items[i]->limits.scope == scope->id)
            kf_faults_remove(control->faults, control->faults->all.items[i]);
    kf_checks_judge_records(&scope->outcome.checks, scope->outcome.start_ms);
    scope->outcome.ended = true;
    size_t kept = 0;
    for (size_t i = 0; i < control->scopes.count; i++)
        if (control->scopes.items[i] != scope)
            control->scopes.items[kept++] = control->scopes.items[i];
    control->scopes.count = kept;
}

/* NULL if the request is refused. */
static struct kf_scope *open_scope(struct kf_control *control, struct kf_exchange *exchange)
{
    const char *name = NULL;
    int64_t ttl_ms = DEFAULT_TTL_MS;
    json_t *spec = NULL;
    struct kf_scope *scope = kf_alloc(sizeof *scope);
    scope->outcome.checks = (struct kf_checks){control->model, &control->setup.analysis->grace};
    kf_draw_token(scope->token);
    kf_json_replace_text(json_object_get(exchange->input, "groups"), KF_RUN, scope->token);
    bool is_sound = kf_input_needs(exchange, "groups") &&
                    kf_input_texts(exchange, "groups", &scope->patterns) &&
                    kf_input_text(exchange, "name", &name) &&
                    kf_input_time(exchange, "ttl", &ttl_ms) &&
                    read_check_options(exchange, &scope->outcome.checks.options) &&
                    has_room_for(control, exchange, scope->patterns) &&
                    kf_input_workload(control, exchange, &spec) &&
                    (!spec || kf_scope_start_workload(control, exchange, scope, spec));
    json_decref(spec);
    if (!is_sound) {
        free_scope(scope);
        return NULL;
    }
    scope->id = scope->outcome.checks.tracker.scope = ++control->last_scope;
    scope->name = kf_strdup(name);
    scope->expires_ms = exchange->began_ms + ttl_ms;
    scope->outcome.checks.groups = scope->patterns;
    struct kf_event start = {KF_EVENT_START, exchange->began_ms,
                             .start = {.options = control->setup.analysis->outcome.options}};
    kf_outcome_on_event(&scope->outcome, &start);
    count_clients(control->model, scope);
    kf_checks_on_event(&scope->outcome.checks, &start);
    KF_PUSH(&control->scopes, scope);
    exchange->goal = json_integer(scope->id);
    return scope;
}

void kf_post_scope(struct kf_control *control, struct kf_exchange *exchange)
{
    struct kf_scope *scope = exchange->goal
                                 ? kf_scope_with_id(control, json_integer_value(exchange->goal))
                                 : open_scope(control, exchange);
    const struct kf_workload *workload = scope ? scope->workload : NULL;
    if (!scope && exchange->goal) {
        kf_reply_error(exchange, KF_HTTP_CONFLICT, NULL,
                       "the scope was closed before its topics were ready");
    } else if (workload && workload->state == KF_WORKLOAD_IS_OPENING) {
        exchange->wait_until_ms = kf_now_ms() + RECHECK_MS;
    } else if (workload && workload->state == KF_WORKLOAD_HAS_FAILED) {
        kf_reply_error(exchange, KF_HTTP_CONFLICT, NULL, "%s", workload->failure.message);
        close_scope(control, scope);
        free_scope(scope);
    } else if (scope) {
        kf_reply(exchange, KF_HTTP_CREATED, scope_json(scope));
    }
}

void kf_delete_scope(struct kf_control *control, struct kf_exchange *exchange)
{
    int64_t id;
    enum kf_format format;
    struct kf_scope *scope = kf_text_to_integer(exchange->names[0], 1, INT64_MAX, &id)
                                 ? kf_scope_with_id(control, id)
                                 : NULL;
    if (!scope) {
        kf_reply_error(exchange, KF_HTTP_NOT_FOUND, "id", "scope %s is not open",
                       exchange->names[0]);
    } else if (kf_input_format(exchange, &format)) {
        exchange->wait_until_ms = kf_now_ms() + RECHECK_MS;
        if (!kf_scope_is_drained(scope) ||
            kf_checks_are_pending(&scope->outcome.checks, exchange->began_ms, kf_now_ms()) ||
            !kf_scope_has_read_sinks(scope))
            return;
        close_scope(control, scope);
        kf_reply_report(control, exchange, format, scope->patterns, &scope->outcome,
                        scope->outcome.start_ms - 1);
        kf_workload_free(scope->workload);
        scope->workload = NULL;
        scope->expires_ms = kf_now_ms() + KEPT_MS;
        KF_PUSH(&control->closed_scopes, scope);
    }
}

void kf_scopes_sweep(struct kf_control *control)
{
    for (size_t i = control->closed_scopes.count; i-- > 0;) {
        if (kf_now_ms() >= control->closed_scopes.items[i]->expires_ms) {
            free_scope(control->closed_scopes.items[i]);
            KF_SWAP_REMOVE(&control->closed_scopes, i);
        }
    }
    for (size_t i = control->scopes.count; i-- > 0;) {
        struct kf_scope *scope = control->scopes.items[i];
        if (kf_now_ms() < scope->expires_ms)
            continue;
        /* Its faults have ended by their own limits, and its own topics are deleted last. */
        if (!kf_scope_has_read_sinks(scope))
            continue;
        kf_bus_note(control->faults->bus, "scope %" PRId64 " has outlived its ttl, and is closed",
                    scope->id);
        close_scope(control, scope);
        free_scope(scope);
    }
}

void kf_scopes_free(struct kf_control *control)
{
    for (size_t i = 0; i < control->scopes.count; i++)
        free_scope(control->scopes.items[i]);
    free(control->scopes.items);
    for (size_t i = 0; i < control->closed_scopes.count; i++)
        free_scope(control->closed_scopes.items[i]);
    free(control->closed_scopes.items);
}
