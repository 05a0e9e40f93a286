#include "runner/runtime.h"

#include <stdlib.h>

#include "base/memory.h"
#include "relay/clock.h"
#include "runner/console.h"
#include "runner/fresh_groups.h"
#include "runner/output.h"

struct kf_script_setup kf_runtime_script_setup(struct kf_runtime *runtime)
{
    const struct kf_options *options = runtime->options;
    const char *slash = strrchr(options->script, '/');
    return (struct kf_script_setup){
        .name = slash ? slash + 1 : options->script,
        .path = runtime->script_path,
        .library = runtime->script_library,
        .arguments = options->arguments,
        .trusted = options->trust_script,
        .base = runtime->base,
        .bus = &runtime->bus,
        .faults = &runtime->faults,
        .analysis = &runtime->analysis,
        .tracker = &runtime->analysis.outcome.checks.tracker,
        .input_topic = runtime->input_topic,
        .run_token = runtime->token,
    };
}

void kf_runtime_disarm(void *context, const char *why)
{
    struct kf_runtime *runtime = context;
    const char *asker = runtime->faults.asker;
    char *own = kf_format("kafault, since %s", why);
    runtime->faults.asker = asker ? asker : own;
    if (runtime->script)
        kf_script_stop(runtime->script, KF_SCRIPT_UNFINISHED, why);
    if (runtime->control)
        kf_control_stop_scripts(runtime->control, why);
    kf_faults_remove_all(&runtime->faults);
    runtime->faults.asker = asker;
    free(own);
}

static void do_nothing(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    (void)context;
}

bool kf_runtime_wait(struct kf_runtime *runtime, bool (*done)(void *context), int64_t limit_ms)
{
    struct event *alarm = kf_must(evtimer_new(runtime->base, do_nothing, NULL));
    if (limit_ms)
        kf_timer_set(alarm, limit_ms);
    bool is_done = done(runtime->context);
    while (!is_done && (!limit_ms || evtimer_pending(alarm, NULL))) {
        event_base_loop(runtime->base, EVLOOP_ONCE);
        is_done = done(runtime->context);
    }
    event_free(alarm);
    return is_done;
}

void kf_runtime_stop(struct kf_runtime *runtime)
{
    if (runtime->analysis.outcome.stop_ms)
        return;
    kf_proxy_catch_up(&runtime->proxy);
    kf_bus_emit(&runtime->bus, &(struct kf_event){KF_EVENT_STOP, .stop = {runtime->interruption}});
}

static void close_control(struct kf_runtime *runtime)
{
    kf_control_free(runtime->control);
    runtime->control = NULL;
    if (runtime->watch)
        event_free(runtime->watch);
    if (runtime->tidy)
        event_free(runtime->tidy);
    runtime->watch = runtime->tidy = NULL;
}

enum kf_exit kf_runtime_finish(struct kf_runtime *runtime, const char *failure)
{
    if (runtime->script)
        kf_script_end(runtime->script);
    kf_runtime_stop(runtime);
    if (runtime->control)
        kf_control_stop_scripts(runtime->control, "the run ended");
    close_control(runtime);
    kf_proxy_stop(&runtime->proxy);
    if (!runtime->cluster.launcher)
        kf_fresh_groups_delete(&runtime->proxy);
    kf_writer_sync(&runtime->writer);
    kf_flight_sync(&runtime->flight);
    if (!failure && runtime->workload && runtime->workload->state == KF_WORKLOAD_HAS_FAILED)
        failure = runtime->workload->failure.message;
    if (!failure && runtime->flight.has_failed)
        failure = runtime->flight.failure.message;
    if (!failure && runtime->writer.failed)
        failure = runtime->writer.failure.message;
    kf_bus_emit(
        &runtime->bus,
        &(struct kf_event){KF_EVENT_END, .end = {failure, runtime->analysis.model.now.number}});

    struct kf_error error;
    const char *paths[] = {[KF_FORMAT_JSON] = runtime->options->report,
                           [KF_FORMAT_HTML] = runtime->options->html,
                           [KF_FORMAT_JUNIT] = runtime->options->junit,
                           [KF_FORMAT_MARKDOWN] = runtime->options->markdown};
    kf_say_report(&runtime->analysis);
    /* A run's verdict must reach a slow reader. A signal must end it, and a proxy, whoever reads.
     */
    kf_console_end_spool(runtime->options->command != KF_COMMAND_PROXY && !runtime->interruption);
    bool is_written = true;
    for (enum kf_format format = KF_FORMAT_JSON; format < KF_FORMAT_COUNT; format++) {
        if (!paths[format] ||
            kf_write_report(&runtime->analysis, format, paths[format], NULL, &error))
            continue;
        kf_fail_with(&error);
        is_written = false;
    }
    if (!is_written)
        return KF_EXIT_ERROR;
    if (runtime->writer.failed && !failure)
        return kf_fail_with(&runtime->writer.failure);
    struct kf_verdict verdict = kf_verdict_of(&runtime->analysis);
    kf_verdict_free(&verdict);
    bool judges = runtime->options->command != KF_COMMAND_PROXY;
    return judges || failure ? verdict.exit : KF_EXIT_PASSED;
}

void kf_runtime_free(struct kf_runtime *runtime)
{
    if (runtime->serving)
        kf_remove_output(runtime->options->ready_file);
    close_control(runtime);
    kf_workload_free(runtime->workload);
    kf_proxy_free(&runtime->proxy);
    kf_script_free(runtime->script);
    kf_broker_control_free(&runtime->broker_control);
    kf_map_free(&runtime->fresh_names.applications, NULL);
    kf_map_free(&runtime->fresh_names.topics, NULL);
    kf_local_cluster_stop(&runtime->cluster);
    if (runtime->records)
        kf_writer_close(&runtime->writer);
    kf_flight_close(&runtime->flight);
    kf_piece_snapshot_free(&runtime->snapshot);
    kf_watchdog_free(&runtime->watchdog);
    kf_signals_free();
    kf_faults_free(&runtime->faults);
    kf_analysis_free(&runtime->analysis);
    kf_bus_free(&runtime->bus);
    event_base_free(runtime->base);
    free(runtime->control_url);
    free(runtime->input_topic);
    free(runtime->script_path);
    free(runtime->script_library);
    kf_console_end_spool(false);
}
