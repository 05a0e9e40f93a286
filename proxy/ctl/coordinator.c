#include "ctl/coordinator.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/duration.h"
#include "base/json.h"
#include "base/text.h"
#include "check/analysis.h"
#include "ctl/leases.h"
#include "fault/retention.h"
#include "fault/watchdog.h"
#include "lua/script.h"
#include "model/retention.h"
#include "process/paths.h"
#include "process/signals.h"
#include "relay/clock.h"
#include "runner/console.h"

enum {
    TICK_MS = 20,
    FIRST_EVENTS_MS = 300,
    WATCH_MS = 250,
    HISTORY = 1000,
    DEFAULT_TTL_MS = 10 * 60 * 1000
};

struct coordinator {
    struct event_base *base;
    struct kf_event_bus bus;
    struct kf_analysis analysis;
    struct kf_faults faults;
    struct kf_streams streams;
    struct kf_leases leases;
    struct kf_watchdog watchdog;
    struct kf_script *script;
    json_t *only_groups;
    bool has_begun;
    int64_t ttl_ms, expires_ms, renewed_ms, watched_ms;
    char *state, *message; /* the script's */
};

static bool is_running(const struct coordinator *coordinator)
{
    return !coordinator->state || kf_text_equal(coordinator->state, KF_SCRIPT_RUNNING);
}

static void conclude(struct coordinator *coordinator, const char *state, const char *message)
{
    if (!is_running(coordinator))
        return;
    kf_replace(&coordinator->state, state);
    kf_replace(&coordinator->message, message);
}

/* The proxies' safeguards bind the script, and the strictest limit on pauses holds for the whole.
 */
static void take_safeguards(struct coordinator *coordinator, const json_t *options)
{
    int64_t limit_ms = json_integer_value(json_object_get(options, "abort_if_paused_ms"));
    if (limit_ms > 0 &&
        (!coordinator->watchdog.limit_ms || limit_ms < coordinator->watchdog.limit_ms))
        coordinator->watchdog.limit_ms = limit_ms;
    if (!coordinator->only_groups)
        coordinator->only_groups = json_deep_copy(json_object_get(options, "only_groups"));
    coordinator->faults.only_groups = coordinator->only_groups;
}

static bool filter(void *context, size_t proxy, const struct kf_event *event)
{
    struct coordinator *coordinator = context;
    const char *url = coordinator->streams.client->targets.items[proxy].url;
    kf_leases_on_event(&coordinator->leases, proxy, event);
    if (!event) {
        kf_say("%s has stopped answering; the script goes on without it until it is back", url);
        return false;
    }
    if (event->type == KF_EVENT_START) {
        take_safeguards(coordinator, event->start.options);
        if (coordinator->script)
            kf_say("%s is back", url);
        bool is_first = !coordinator->has_begun;
        coordinator->has_begun = true;
        return is_first;
    }
    if (event->type == KF_EVENT_ABORT)
        conclude(coordinator, KF_SCRIPT_FAILED, event->note.text);
    /* What follows these in the list is about one proxy's own run. */
    return event->type <= KF_EVENT_FAULT_END;
}

static void on_event(void *context, const struct kf_event *event)
{
    if (event->type == KF_EVENT_SCRIPT)
        conclude(context, event->script.state, event->script.message);
}

static void on_signal(void *context, int number, bool from_terminal)
{
    (void)from_terminal;
    if (number == SIGINT || number == SIGTERM || number == SIGQUIT || number == SIGHUP)
        conclude(context, KF_SCRIPT_STOPPED, "it was interrupted");
}

static void watch(struct coordinator *coordinator)
{
    char *trouble = kf_watchdog_poll(&coordinator->watchdog, &coordinator->faults);
    if (trouble) {
        conclude(coordinator, KF_SCRIPT_FAILED, trouble);
        kf_answers answers = kf_ctl_ask(coordinator->streams.client, NULL,
                                        (struct kf_ctl_request){"POST", "/v1/reset"});
        kf_answers_free(&answers);
    }
    free(trouble);
}

static void tick(struct coordinator *coordinator)
{
    event_base_loopexit(coordinator->base, &(struct timeval){0, TICK_MS * 1000L});
    event_base_dispatch(coordinator->base);
    kf_streams_poll(&coordinator->streams);
    kf_faults_advance(&coordinator->faults);
    int64_t now_ms = kf_now_ms();
    if (coordinator->leases.has_failed)
        conclude(coordinator, KF_SCRIPT_BROKEN, coordinator->leases.failure.message);
    if (now_ms >= coordinator->expires_ms)
        conclude(coordinator, KF_SCRIPT_UNFINISHED, "it outlived its ttl");
    if (coordinator->watchdog.limit_ms && now_ms >= coordinator->watched_ms + WATCH_MS) {
        coordinator->watched_ms = now_ms;
        watch(coordinator);
    }
    if (now_ms >= coordinator->renewed_ms + KF_RENEW_MS) {
        coordinator->renewed_ms = now_ms;
        kf_leases_renew(&coordinator->leases, KF_LEASE_MS);
        kf_faults_forget(&coordinator->faults, HISTORY);
        kf_outcome_forget(&coordinator->analysis.outcome, HISTORY);
        kf_model_forget(&coordinator->analysis.model, HISTORY);
    }
}

static bool read_ttl(struct coordinator *coordinator, const json_t *fields, struct kf_error *error)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)fields, key, value)
        if (strcmp(key, "ttl") != 0 && strcmp(key, "args") != 0 && strcmp(key, "scenario") != 0 &&
            strcmp(key, "source") != 0)
            return KF_FAIL(error, "with several proxies, start takes ttl and -a KEY=VALUE; not %s",
                           key);
    const char *ttl = kf_json_text(fields, "ttl");
    if (ttl && !kf_duration_parse(ttl, &coordinator->ttl_ms, error))
        return KF_FAIL(error, "ttl: %s", error->message);
    coordinator->expires_ms = ttl ? kf_now_ms() + coordinator->ttl_ms : INT64_MAX;
    return true;
}

static bool run(struct coordinator *coordinator, const struct kf_script_setup *setup,
                struct kf_error *error)
{
    if (!kf_streams_open(&coordinator->streams, error) ||
        !kf_signals_catch(coordinator->base, on_signal, coordinator, error))
        return false;
    for (int64_t until_ms = kf_now_ms() + FIRST_EVENTS_MS; kf_now_ms() < until_ms;)
        tick(coordinator);
    coordinator->script = kf_script_load(setup, error);
    if (!coordinator->script)
        return false;
    kf_say("running %s once for %zu proxies; its faults expire if this command ends first",
           setup->name, coordinator->leases.remote.proxies);
    kf_faults_begin(&coordinator->faults);
    kf_script_begin(coordinator->script);
    while (is_running(coordinator))
        tick(coordinator);
    return !coordinator->leases.has_failed ||
           KF_FAIL(error, "%s", coordinator->leases.failure.message);
}

/* As on one proxy, what a script that is done has left armed stays so until its ttl is over. */
static void hand_over(struct coordinator *coordinator)
{
    int64_t ttl_ms = KF_MIN(coordinator->ttl_ms, KF_MAX(coordinator->expires_ms - kf_now_ms(), 1));
    if (kf_leases_renew(&coordinator->leases, ttl_ms))
        kf_say("its faults stay armed for %s; \"kafault ctl reset\" undoes them",
               kf_duration_show(ttl_ms).text);
}

static enum kf_exit tell_result(const struct coordinator *coordinator, const char *name,
                                bool as_json)
{
    const char *state = coordinator->state;
    if (coordinator->message)
        kf_say_lines(coordinator->message);
    if (as_json) {
        char *message = coordinator->message ? kf_text_clean_copy(coordinator->message) : NULL;
        json_t *json =
            json_pack("{s:s, s:s, s:s?}", "name", name, "state", state, "message", message);
        json_dumpf(json, stdout, JSON_ENSURE_ASCII);
        putchar('\n');
        json_decref(json);
        free(message);
    } else {
        puts(state);
    }
    return kf_exit_of_script(state);
}

enum kf_exit kf_exit_of_script(const char *state)
{
    if (kf_text_equal(state, KF_SCRIPT_DONE))
        return KF_EXIT_PASSED;
    if (kf_text_equal(state, KF_SCRIPT_FAILED))
        return KF_EXIT_FAILED;
    return kf_text_equal(state, KF_SCRIPT_BROKEN) ? KF_EXIT_ERROR : KF_EXIT_UNTESTED;
}

static void free_coordinator(struct coordinator *coordinator)
{
    kf_script_free(coordinator->script);
    kf_signals_free();
    kf_leases_free(&coordinator->leases);
    kf_streams_free(&coordinator->streams);
    kf_watchdog_free(&coordinator->watchdog);
    kf_faults_free(&coordinator->faults);
    kf_analysis_free(&coordinator->analysis);
    kf_bus_free(&coordinator->bus);
    event_base_free(coordinator->base);
    json_decref(coordinator->only_groups);
    free(coordinator->state);
    free(coordinator->message);
}

enum kf_exit kf_coordinate(const struct kf_ctl_client *client, struct kf_options *options,
                           const char *name, const json_t *fields)
{
    struct kf_error error;
    struct coordinator own = {kf_precise_base(), {kf_now_ms}, .ttl_ms = DEFAULT_TTL_MS};
    kf_options_draw_seed(options);
    own.faults = (struct kf_faults){&own.bus, &own.analysis.model, (uint64_t)options->seed,
                                    .is_shared_cluster = true};
    own.streams = (struct kf_streams){client, own.base, &own.bus, filter, &own};
    kf_leases_open(&own.leases, &own.streams, &own.faults);
    kf_bus_subscribe(&own.bus, kf_analysis_on_event, &own.analysis);
    kf_bus_subscribe(&own.bus, kf_console_on_event, NULL);
    kf_bus_subscribe(&own.bus, on_event, &own);

    char *path = kf_find_script(name, &error);
    char *library = kf_data_path("scripts");
    struct kf_script_setup setup = {.name = name,
                                    .path = path,
                                    .library = library,
                                    .arguments = options->arguments,
                                    .base = own.base,
                                    .bus = &own.bus,
                                    .faults = &own.faults,
                                    .analysis = &own.analysis};
    bool has_run = path && read_ttl(&own, fields, &error) && run(&own, &setup, &error);
    if (has_run && kf_text_equal(own.state, KF_SCRIPT_DONE))
        hand_over(&own);
    else
        kf_faults_remove_all(&own.faults);
    enum kf_exit status = has_run ? tell_result(&own, name, options->json) : kf_fail_with(&error);
    free_coordinator(&own);
    free(library);
    free(path);
    return status;
}
