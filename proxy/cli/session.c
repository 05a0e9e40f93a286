#include "cli/session.h"

#include <event2/util.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/console.h"
#include "cli/operation.h"
#include "cli/output.h"
#include "cli/paths.h"
#include "cli/process.h"
#include "net/clock.h"
#include "net/probe.h"

static void on_signal(void *context, int number, bool from_terminal)
{
    struct kf_session *session = context;
    if (session->serving) {
        session->on_signal(session->context, number, from_terminal);
    } else if (number != SIGCHLD && number != SIGUSR1 && number != SIGUSR2) {
        session->interrupted = true;
        event_base_loopbreak(session->base);
    }
}

static void tell_of_trouble(void *context, const struct kf_event *event)
{
    struct kf_session *session = context;
    if (session->writer.failed && !session->recording_failure_told && session->serving) {
        kf_say("%s", session->writer.failure.message);
        session->recording_failure_told = true;
    }
    if (session->flight.has_failed && !session->flight_failure_told)
        kf_say("%s; the flight recorder will try a new piece", session->flight.failure.message);
    session->flight_failure_told = session->flight.has_failed;
    if (event->type != KF_EVENT_SCRIPT || !event->script.message ||
        kf_text_equal(event->script.state, KF_SCRIPT_UNFINISHED) ||
        kf_text_equal(event->script.state, KF_SCRIPT_STOPPED))
        return;
    kf_say_lines(event->script.message);
}

struct kf_script_setup kf_session_script_setup(struct kf_session *session)
{
    const struct kf_options *options = session->options;
    const char *slash = strrchr(options->script, '/');
    return (struct kf_script_setup){
        .name = slash ? slash + 1 : options->script,
        .path = session->script_path,
        .library = session->script_library,
        .arguments = options->arguments,
        .trusted = options->trust_script,
        .base = session->base,
        .stream = &session->stream,
        .faults = &session->faults,
        .story = &session->story,
    };
}

/* Rules from the command line get the first ids. An empty error has been said already. */
static bool arm(struct kf_session *session, struct kf_error *error)
{
    struct kf_options *options = session->options;
    for (size_t i = 0; i < options->rules.count; i++)
        kf_faults_arm(&session->faults, &options->rules.items[i], NULL, NULL);
    session->script_library = kf_data_path(options->program, "scripts");
    if (!options->script)
        return true;
    session->script_path = kf_find_script(options->program, options->script, error);
    if (!session->script_path)
        return false;
    struct kf_script_setup setup = kf_session_script_setup(session);
    session->script = kf_script_load(&setup, error);
    if (!session->script) {
        kf_say_lines(error->message);
        error->message[0] = '\0';
    }
    return session->script;
}

static bool open_files(struct kf_session *session, struct kf_error *error)
{
    const struct kf_options *options = session->options;
    const char *outputs[] = {options->report, options->html, options->junit, options->ready_file};
    for (size_t i = 0; i < KF_COUNT(outputs); i++)
        if (outputs[i] && !kf_check_writable(outputs[i], error))
            return false;
    if (options->record_dir && !kf_flight_open(&session->flight, error))
        return false;
    if (!options->record)
        return true;
    session->records = kf_writer_open(&session->writer, options->record, options->force, error);
    if (!session->records)
        return false;
    for (size_t i = 0; i < KF_COUNT(outputs); i++)
        if (kf_same_file(options->record, outputs[i]))
            return KF_FAIL(error, "%s cannot be the recording and another output too",
                           options->record);
    kf_stream_subscribe(&session->stream, kf_writer_hear, &session->writer);
    return true;
}

static char *show_bootstrap(const struct kf_options *options)
{
    struct kf_buffer list = {0};
    for (size_t i = 0; i < options->net.bootstrap.count; i++)
        kf_buffer_printf(&list, "%s%s", i ? "," : "",
                         kf_address_show(&options->net.bootstrap.items[i]).text);
    return kf_buffer_text(&list);
}

static void emit_start(const struct kf_session *session)
{
    const struct kf_options *options = session->options;
    uint64_t recorder_bits;
    evutil_secure_rng_get_bytes(&recorder_bits, sizeof recorder_bits);
    char *recorder = kf_format("%016" PRIx64, recorder_bits);
    char *bootstrap = show_bootstrap(options);
    json_t *recorded = kf_options_json(options);
    json_object_set_new(recorded, "bootstrap", json_string(bootstrap));
    if (options->fresh_groups)
        json_object_set_new(recorded, "group_suffix", json_string(session->group_suffix));
    if (options->dry_run)
        json_object_set_new(recorded, "dry_run", json_true());
    if (options->only_groups)
        json_object_set(recorded, "only_groups", options->only_groups);
    struct kf_event event = {KF_EVENT_START, .start = {recorder, "kafault " PACKAGE_VERSION,
                                                       kf_monotonic_ms(), recorded}};
    kf_stream_emit(&session->stream, &event);
    json_decref(recorded);
    free(bootstrap);
    free(recorder);
}

static bool announce(struct kf_session *session, struct kf_error *error)
{
    const struct kf_options *options = session->options;
    struct kf_address address = kf_proxy_bootstrap(&session->proxy);
    char *cluster = show_bootstrap(options);
    kf_say("listening on %s for the cluster at %s; seed %" PRId64, kf_address_show(&address).text,
           cluster, options->seed);
    free(cluster);
    if (options->fresh_groups)
        kf_say("the brokers see group ids that end in %s", session->group_suffix);
    if (session->control)
        kf_say("the control port is %s", session->control_url);
    if (options->dry_run)
        kf_say("this is a dry run: faults are counted, and do nothing");
    if (!options->ready_file)
        return true;
    json_t *ready = json_pack("{s:s, s:s?}", "bootstrap", kf_address_show(&address).text, "control",
                              session->control_url);
    char *json = kf_must(json_dumps(ready, 0));
    char *line = kf_format("%s\n", json);
    bool written = kf_write_atomically(options->ready_file, line, error);
    free(line);
    free(json);
    json_decref(ready);
    return written;
}

static bool open_control(struct kf_session *session, struct kf_error *error)
{
    const struct kf_options *options = session->options;
    if (!options->control.address.host[0])
        return true;
    struct kf_control_setup setup = {
        &options->control,   &session->proxy,   &session->story, session->script_library,
        options->record_dir, kf_session_disarm, session,
    };
    session->control = kf_control_open(&setup, error);
    session->control_url = session->control ? kf_control_url(session->control) : NULL;
    return session->control;
}

static bool start(struct kf_session *session, struct kf_error *error)
{
    struct kf_options *options = session->options;
    if (!arm(session, error) || !open_files(session, error) ||
        !kf_signals_catch(session->base, on_signal, session, error) ||
        !kf_proxy_open(&session->proxy, session->base, &options->net, &session->stream,
                       &session->faults, error) ||
        !open_control(session, error))
        return false;
    if (options->local_brokers &&
        !kf_local_cluster_start(&session->cluster, session->base, options, error))
        return false;
    emit_start(session);
    if (session->interrupted || !kf_probe_cluster(&session->proxy, error) || session->interrupted)
        return false;
    if (session->records)
        kf_writer_begin(&session->writer);
    if (options->record_dir)
        kf_flight_begin(&session->flight, kf_now_ms());
    /* A proxy goes on relaying without its recording; a run would only end in exit 2. */
    if (session->writer.failed && options->command != KF_COMMAND_PROXY)
        return KF_FAIL(error, "%s", session->writer.failure.message);

    session->serving = true;
    kf_proxy_serve(&session->proxy);
    if (session->control)
        kf_control_serve(session->control);
    kf_session_watch(session);
    kf_faults_begin(&session->faults);
    if (session->script)
        kf_script_begin(session->script);
    return announce(session, error);
}

bool kf_session_start(struct kf_session *session)
{
    struct kf_options *options = session->options;
    kf_options_draw_seed(options);
    if (options->fresh_groups) {
        uint32_t bits[2];
        evutil_secure_rng_get_bytes(bits, sizeof bits);
        snprintf(session->group_suffix, sizeof session->group_suffix, ".kafault-%08x%04x", bits[0],
                 bits[1] & 0xffff);
        options->net.group_suffix = session->group_suffix;
    }
    kf_process_prepare();
    session->base = kf_precise_base();
    session->stream.now_ms = kf_now_ms;
    session->faults =
        (struct kf_faults){&session->stream, &session->story.model, (uint64_t)options->seed};
    session->faults.only_groups = options->only_groups;
    session->faults.dry_run = options->dry_run;
    session->flight =
        (struct kf_flight){options->record_dir, options->record_limit, &session->story.model};
    if (options->record_dir)
        kf_stream_subscribe(&session->stream, kf_flight_hear, &session->flight);
    kf_stream_subscribe(&session->stream, kf_story_hear, &session->story);
    kf_stream_subscribe(&session->stream, kf_console_hear, NULL);
    kf_stream_subscribe(&session->stream, tell_of_trouble, session);

    struct kf_error error = {""};
    if (start(session, &error))
        return true;
    if (session->interrupted)
        kf_say("interrupted before the proxy was serving");
    else if (error.message[0])
        kf_give_up(&error);
    return false;
}

static void do_nothing(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    (void)context;
}

bool kf_session_wait(struct kf_session *session, bool (*done)(void *context), int64_t limit_ms)
{
    struct event *alarm = kf_must(evtimer_new(session->base, do_nothing, NULL));
    if (limit_ms)
        kf_timer_set(alarm, limit_ms);
    bool is_done = done(session->context);
    while (!is_done && (!limit_ms || evtimer_pending(alarm, NULL))) {
        event_base_loop(session->base, EVLOOP_ONCE);
        is_done = done(session->context);
    }
    event_free(alarm);
    return is_done;
}

void kf_session_stop(struct kf_session *session)
{
    if (session->story.outcome.stop_ms)
        return;
    kf_proxy_catch_up(&session->proxy);
    kf_stream_emit(&session->stream, &(struct kf_event){KF_EVENT_STOP});
}

static void close_control(struct kf_session *session)
{
    kf_control_free(session->control);
    session->control = NULL;
    if (session->watch)
        event_free(session->watch);
    if (session->tidy)
        event_free(session->tidy);
    session->watch = session->tidy = NULL;
}

enum kf_exit kf_session_finish(struct kf_session *session, const char *failure)
{
    if (session->script)
        kf_script_end(session->script);
    kf_session_stop(session);
    if (session->control)
        kf_control_stop_scripts(session->control, "the run ended");
    close_control(session);
    kf_proxy_free(&session->proxy);
    if (!failure && session->flight.has_failed)
        failure = session->flight.failure.message;
    if (!failure && session->writer.failed)
        failure = session->writer.failure.message;
    kf_stream_emit(&session->stream, &(struct kf_event){KF_EVENT_END, .end = {failure}});

    struct kf_error error;
    const char *paths[] = {[KF_FORMAT_JSON] = session->options->report,
                           [KF_FORMAT_HTML] = session->options->html,
                           [KF_FORMAT_JUNIT] = session->options->junit};
    kf_say_report(&session->story);
    bool is_written = true;
    for (enum kf_format format = KF_FORMAT_JSON; format <= KF_FORMAT_JUNIT; format++) {
        if (!paths[format] || kf_write_report(&session->story, format, paths[format], NULL, &error))
            continue;
        kf_say("%s", error.message);
        is_written = false;
    }
    if (!is_written)
        return KF_EXIT_UNABLE;
    if (session->writer.failed && !failure)
        return kf_give_up(&session->writer.failure);
    struct kf_verdict verdict = kf_judge(&session->story);
    kf_verdict_free(&verdict);
    bool judges = session->options->command != KF_COMMAND_PROXY;
    return judges || failure ? verdict.exit : KF_EXIT_HELD;
}

void kf_session_free(struct kf_session *session)
{
    close_control(session);
    kf_proxy_free(&session->proxy);
    kf_script_free(session->script);
    kf_local_cluster_stop(&session->cluster);
    if (session->records)
        kf_writer_close(&session->writer);
    kf_flight_close(&session->flight);
    kf_watchdog_free(&session->watchdog);
    kf_signals_free();
    kf_faults_free(&session->faults);
    kf_story_free(&session->story);
    kf_stream_free(&session->stream);
    event_base_free(session->base);
    free(session->control_url);
    free(session->script_path);
    free(session->script_library);
}
