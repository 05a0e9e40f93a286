#include "cli/operation.h"

#include <stdlib.h>

#include "base/duration.h"
#include "cli/console.h"
#include "fault/forgetting.h"
#include "group/forgetting.h"
#include "net/clock.h"
#include "net/link.h"

enum {
    WATCH_MS = 250,
    TIDY_MS = 2000,
    /* A client is without connections for a moment between its bootstrap and its brokers. */
    QUIET_MS = 500,
};

void kf_session_disarm(void *context, const char *why)
{
    struct kf_session *session = context;
    if (session->script)
        kf_script_stop(session->script, KF_SCRIPT_UNFINISHED, why);
    if (session->control)
        kf_control_stop_scripts(session->control, why);
    kf_faults_remove_all(&session->faults);
}

static void on_watch(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_session *session = context;
    char *trouble = kf_watchdog_look(&session->watchdog, &session->faults);
    if (trouble) {
        kf_stream_emit(&session->stream,
                       &(struct kf_event){KF_EVENT_ABORT, .note = {.text = trouble}});
        kf_session_disarm(session, "--abort-if-paused stopped it");
    }
    free(trouble);
    kf_timer_set(session->watch, WATCH_MS);
}

/* Each part says what it still points to before the one that owns it forgets. */
static void on_tidy(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_session *session = context;
    size_t most = (size_t)session->options->history;
    struct kf_set used = {0};
    if (session->control)
        kf_control_forget(session->control, most, &used);
    for (const struct kf_link *link = session->proxy.links; link; link = link->next)
        kf_link_note_used(link, &used);
    kf_faults_forget(&session->faults, most, &used);
    kf_outcome_forget(&session->story.outcome, most);
    kf_checks_note_used(&session->story.outcome.checks, &used);
    kf_model_forget(&session->story.model, most, &used);
    kf_set_free(&used);
    kf_timer_set(session->tidy, TIDY_MS);
}

void kf_session_watch(struct kf_session *session)
{
    if (session->options->command == KF_COMMAND_PROXY) {
        session->tidy = kf_must(evtimer_new(session->base, on_tidy, session));
        kf_timer_set(session->tidy, TIDY_MS);
    }
    session->watchdog.limit_ms = session->options->abort_if_paused_ms;
    if (!session->watchdog.limit_ms)
        return;
    session->watch = kf_must(evtimer_new(session->base, on_watch, session));
    kf_timer_set(session->watch, WATCH_MS);
}

/* A connection keeps the context that it was opened with for as long as it needs it. */
static bool reload_certificates(struct kf_session *session, struct kf_error *error)
{
    struct kf_tls fresh = {0};
    bool is_sound = kf_tls_open(&fresh, &session->options->net.tls, error);
    kf_tls_free(is_sound ? &session->proxy.tls : &fresh);
    if (is_sound)
        session->proxy.tls = fresh;
    return is_sound;
}

static bool reload_script(struct kf_session *session, struct kf_error *error)
{
    struct kf_script_setup setup = kf_session_script_setup(session);
    if (!kf_script_vet(&setup, error))
        return false;
    if (session->script)
        kf_script_stop(session->script, KF_SCRIPT_STOPPED, "it was reloaded");
    kf_script_free(session->script);
    session->script = kf_script_load(&setup, error);
    if (session->script)
        kf_script_begin(session->script);
    else
        kf_stream_emit(&session->stream,
                       &(struct kf_event){KF_EVENT_SCRIPT, .script = {setup.name, KF_SCRIPT_BROKEN,
                                                                      error->message}});
    return true;
}

static bool tell_if_kept(const struct kf_session *session, bool is_reloaded, const char *what,
                         const struct kf_error *error)
{
    if (!is_reloaded)
        kf_stream_note(&session->stream, "kept the old %s: %s", what, error->message);
    return is_reloaded;
}

void kf_session_reload(struct kf_session *session)
{
    struct kf_error error;
    bool is_whole =
        tell_if_kept(session, reload_certificates(session, &error), "certificates", &error);
    if (session->control)
        is_whole &= tell_if_kept(session, kf_control_reload(session->control, &error),
                                 "token and certificate of the control port", &error);
    if (session->script_path)
        is_whole &= tell_if_kept(session, reload_script(session, &error), "script", &error);
    kf_stream_note(&session->stream, is_whole ? "reloaded" : "reloaded the rest");
}

/* One that a fault kept out has no connection now, and may still have things to say. */
static bool awaits_return(const struct kf_faults *faults, int64_t since_ms)
{
    for (size_t i = 0; i < faults->all.count; i++) {
        const struct kf_fault *fault = faults->all.items[i];
        const struct kf_member *victim = fault->member;
        if (fault->hits && fault->ended_ms >= since_ms && fault->rule.kill && victim &&
            !victim->conduct.left && !victim->client->has_ended &&
            victim->conduct.spoke.at_ms < since_ms)
            return true;
    }
    return false;
}

static bool is_never(void *unused)
{
    (void)unused;
    return false;
}

void kf_session_drain(struct kf_session *session, const bool *hurry)
{
    int64_t began_ms = kf_now_ms();
    int64_t limit_ms = session->options->drain_ms;
    if (!limit_ms || *hurry)
        return;
    if (session->script)
        kf_script_end(session->script);
    kf_session_stop(session);
    if (session->control)
        kf_control_drain(session->control);
    kf_session_disarm(session, "kafault was shutting down");
    kf_say("every fault is undone; relaying for up to %s, until the clients have gone",
           kf_duration_show(limit_ms).text);
    int64_t busy_ms = began_ms;
    int64_t last_connection = session->proxy.last_connection;
    for (int64_t now_ms = began_ms;
         !*hurry && now_ms < began_ms + limit_ms && now_ms < busy_ms + QUIET_MS;
         now_ms = kf_now_ms()) {
        kf_session_wait(session, is_never, KF_MIN(QUIET_MS / 5, began_ms + limit_ms - now_ms));
        if (session->proxy.open_links || session->proxy.last_connection != last_connection ||
            awaits_return(&session->faults, began_ms))
            busy_ms = kf_now_ms();
        last_connection = session->proxy.last_connection;
    }
}
