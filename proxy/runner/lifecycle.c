#include "runner/lifecycle.h"

#include <stdlib.h>

#include "base/duration.h"
#include "fault/retention.h"
#include "model/retention.h"
#include "model/topic_retention.h"
#include "relay/clock.h"
#include "runner/console.h"

enum {
    WATCH_MS = 250,
    TIDY_MS = 2000,
    LEAST_CLOCK_STEP_MS = 2000,
    /* A client is without connections for a moment between its bootstrap and its brokers. */
    QUIET_MS = 500,
};

static void on_watch(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_runtime *runtime = context;
    char *trouble = kf_watchdog_poll(&runtime->watchdog, &runtime->faults);
    if (trouble) {
        kf_bus_emit(&runtime->bus, &(struct kf_event){KF_EVENT_ABORT, .note = {.text = trouble}});
        kf_runtime_disarm(runtime, "--abort-if-paused stopped it");
    }
    free(trouble);
    kf_timer_set(runtime->watch, WATCH_MS);
}

static void note_clock_step(struct kf_runtime *runtime)
{
    int64_t ahead_ms = kf_wall_ms() - kf_now_ms();
    int64_t step_ms = ahead_ms - runtime->clock_step_ms;
    if (llabs(step_ms) < LEAST_CLOCK_STEP_MS)
        return;
    runtime->clock_step_ms = ahead_ms;
    char *text = kf_format("the host's clock was set %s by %s, and reads %s here; times in "
                           "recordings go on from the old one",
                           step_ms < 0 ? "back" : "forward", kf_duration_show(llabs(step_ms)).text,
                           kf_instant_show(kf_wall_ms()).text);
    kf_say("%s", text);
    kf_bus_emit(&runtime->bus, &(struct kf_event){KF_EVENT_MARK, .note = {.text = text}});
    free(text);
}

static void on_tidy(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_runtime *runtime = context;
    size_t most = (size_t)runtime->options->history;
    if (runtime->control)
        kf_control_forget(runtime->control, most);
    kf_faults_forget(&runtime->faults, most);
    kf_outcome_forget(&runtime->analysis.outcome, most);
    kf_model_forget(&runtime->analysis.model, most);
    kf_broker_map_forget(&runtime->proxy.broker_map);
    kf_sockets_trim(&runtime->proxy.sockets);
    if (kf_model_forget_topics(&runtime->analysis.model, most)) {
        kf_proxy_forget_topics(&runtime->proxy, &runtime->analysis.model.topics);
        kf_piece_snapshot_forget(&runtime->snapshot, &runtime->analysis.model);
    }
    note_clock_step(runtime);
    kf_timer_set(runtime->tidy, TIDY_MS);
}

void kf_runtime_watch(struct kf_runtime *runtime)
{
    if (runtime->options->command == KF_COMMAND_PROXY) {
        runtime->tidy = kf_must(evtimer_new(runtime->base, on_tidy, runtime));
        kf_timer_set(runtime->tidy, TIDY_MS);
    }
    runtime->watchdog.limit_ms = runtime->options->abort_if_paused_ms;
    if (!runtime->watchdog.limit_ms)
        return;
    runtime->watch = kf_must(evtimer_new(runtime->base, on_watch, runtime));
    kf_timer_set(runtime->watch, WATCH_MS);
}

static bool reload_script(struct kf_runtime *runtime, struct kf_error *error)
{
    struct kf_script_setup setup = kf_runtime_script_setup(runtime);
    if (!kf_script_vet(&setup, error))
        return false;
    if (runtime->script)
        kf_script_stop(runtime->script, KF_SCRIPT_STOPPED, "it was reloaded");
    kf_script_free(runtime->script);
    runtime->script = kf_script_load(&setup, error);
    if (runtime->script)
        kf_script_begin(runtime->script);
    else
        kf_bus_emit(&runtime->bus,
                    &(struct kf_event){KF_EVENT_SCRIPT,
                                       .script = {setup.name, KF_SCRIPT_BROKEN, error->message}});
    return true;
}

static bool log_if_kept(const struct kf_runtime *runtime, bool is_reloaded, const char *what,
                        const struct kf_error *error)
{
    if (!is_reloaded)
        kf_bus_note(&runtime->bus, "kept the old %s: %s", what, error->message);
    return is_reloaded;
}

void kf_runtime_reload(struct kf_runtime *runtime)
{
    struct kf_error error;
    bool is_whole =
        log_if_kept(runtime, kf_proxy_load_tls(&runtime->proxy, &error), "certificates", &error);
    if (runtime->control)
        is_whole &= log_if_kept(runtime, kf_control_reload(runtime->control, &error),
                                "token and certificate of the control port", &error);
    if (runtime->script_path)
        is_whole &= log_if_kept(runtime, reload_script(runtime, &error), "script", &error);
    kf_bus_note(&runtime->bus, is_whole ? "reloaded" : "reloaded the rest");
}

/* One that a fault kept out has no connection now, and may still have things to say. */
static bool awaits_return(const struct kf_faults *faults, int64_t since_ms)
{
    for (size_t i = 0; i < faults->all.count; i++) {
        const struct kf_fault *fault = faults->all.items[i];
        const struct kf_member *victim = fault->member;
        if (fault->hits && fault->ended_ms >= since_ms && fault->rule.kill && victim &&
            !kf_member_has_left(victim) && !victim->client->has_ended &&
            victim->client_state.last_request.at_ms < since_ms)
            return true;
    }
    return false;
}

static bool is_never(void *unused)
{
    (void)unused;
    return false;
}

void kf_runtime_drain(struct kf_runtime *runtime, const bool *hurry)
{
    int64_t began_ms = kf_now_ms();
    int64_t limit_ms = runtime->options->drain_ms;
    if (!limit_ms || *hurry)
        return;
    if (runtime->script)
        kf_script_end(runtime->script);
    kf_runtime_stop(runtime);
    if (runtime->control)
        kf_control_drain(runtime->control);
    kf_runtime_disarm(runtime, "kafault was shutting down");
    kf_say("every fault is undone; relaying for up to %s, until the clients have gone",
           kf_duration_show(limit_ms).text);
    int64_t busy_ms = began_ms;
    int64_t last_connection = runtime->proxy.last_connection;
    for (int64_t now_ms = began_ms;
         !*hurry && now_ms < began_ms + limit_ms && now_ms < busy_ms + QUIET_MS;
         now_ms = kf_now_ms()) {
        kf_runtime_wait(runtime, is_never, KF_MIN(QUIET_MS / 5, began_ms + limit_ms - now_ms));
        if (runtime->proxy.open_connections || runtime->proxy.last_connection != last_connection ||
            awaits_return(&runtime->faults, began_ms))
            busy_ms = kf_now_ms();
        last_connection = runtime->proxy.last_connection;
    }
}
