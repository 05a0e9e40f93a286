#include "runner/startup.h"

#include <errno.h>
#include <event2/util.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/arm.h"
#include "base/json.h"
#include "base/text.h"
#include "fault/group_filter.h"
#include "process/paths.h"
#include "process/private_hosts.h"
#include "process/spawn.h"
#include "relay/clock.h"
#include "relay/probe.h"
#include "runner/console.h"
#include "runner/lifecycle.h"
#include "runner/output.h"

static void on_signal(void *context, int number, bool from_terminal)
{
    struct kf_runtime *runtime = context;
    if (runtime->serving) {
        runtime->on_signal(runtime->context, number, from_terminal);
    } else if (number != SIGCHLD && number != SIGUSR1 && number != SIGUSR2) {
        runtime->interruption = number;
        event_base_loopbreak(runtime->base);
    }
}

static void log_failures(void *context, const struct kf_event *event)
{
    struct kf_runtime *runtime = context;
    if (runtime->writer.failed && !runtime->recording_failure_logged && runtime->serving) {
        kf_say("%s", runtime->writer.failure.message);
        runtime->recording_failure_logged = true;
    }
    if (runtime->writer.gap_since_ms && !runtime->recording_gap_logged)
        kf_say("%d MiB wait to be written to the recording %s, so it has a gap from here until "
               "they are",
               KF_SPOOL_MOST_MIB, runtime->writer.path);
    runtime->recording_gap_logged = runtime->writer.gap_since_ms;
    if (runtime->flight.has_failed && !runtime->flight_failure_logged)
        kf_say("%s; the flight recorder will try a new piece", runtime->flight.failure.message);
    runtime->flight_failure_logged = runtime->flight.has_failed;
    if (event->type != KF_EVENT_SCRIPT || !event->script.message ||
        kf_text_equal(event->script.state, KF_SCRIPT_UNFINISHED) ||
        kf_text_equal(event->script.state, KF_SCRIPT_STOPPED))
        return;
    kf_say_lines(event->script.message);
}

/* So that a rule or a script's argument can name a topic or a group that is the run's own. */
static bool put_token(struct kf_runtime *runtime, struct kf_error *error)
{
    struct kf_options *options = runtime->options;
    const char *input = kf_spec_input(options->workload);
    runtime->input_topic = input ? kf_text_replace(input, KF_RUN, runtime->token) : NULL;
    kf_json_replace_text(options->arguments, KF_RUN, runtime->token);
    bool is_sound = true;
    for (size_t i = 0; is_sound && i < options->rules.count; i++) {
        json_t *keys = json_deep_copy(options->rules.items[i].spelling);
        if (kf_json_replace_text(keys, KF_RUN, runtime->token)) {
            kf_rule_free(&options->rules.items[i]);
            is_sound = kf_rule_parse(keys, &options->rules.items[i], error);
        }
        json_decref(keys);
    }
    return is_sound;
}

/* Rules from the command line get the first ids. */
static bool arm(struct kf_runtime *runtime, struct kf_error *error)
{
    struct kf_options *options = runtime->options;
    runtime->faults.asker = "--fault";
    for (size_t i = 0; i < options->rules.count; i++)
        if (!kf_api_arm(&runtime->faults, &options->rules.items[i], NULL, NULL,
                        (struct kf_fault_limits){0}, error))
            return KF_FAIL(error, "--fault: %s", error->message);
    runtime->faults.asker = NULL;
    runtime->script_library = kf_data_path("scripts");
    if (!options->script)
        return true;
    runtime->script_path = kf_find_script(options->script, error);
    if (!runtime->script_path)
        return false;
    struct kf_script_setup setup = kf_runtime_script_setup(runtime);
    runtime->script = kf_script_load(&setup, error);

    return runtime->script;
}

static bool open_files(struct kf_runtime *runtime, struct kf_error *error)
{
    const struct kf_options *options = runtime->options;
    const char *outputs[] = {options->report, options->html, options->junit, options->markdown,
                             options->ready_file};
    for (size_t i = 0; i < KF_COUNT(outputs); i++) {
        if (outputs[i] && !kf_check_writable(outputs[i], error))
            return false;
        for (size_t j = 0; outputs[i] && j < i; j++)
            if (kf_text_equal(outputs[i], outputs[j]) &&
                strncmp(outputs[i], "/dev/", strlen("/dev/")) != 0)
                return KF_FAIL(error, "%s cannot be two outputs at once", outputs[i]);
    }
    if (kf_same_file(options->record, runtime->script_path))
        return KF_FAIL(error, "%s cannot be the script and the recording too", options->record);
    if (options->record_dir && !kf_flight_open(&runtime->flight, error))
        return false;
    if (!options->record)
        return true;
    runtime->records = kf_writer_open(&runtime->writer, options->record, options->force, error);
    if (!runtime->records)
        return false;
    for (size_t i = 0; i < KF_COUNT(outputs); i++)
        if (kf_same_file(options->record, outputs[i]))
            return KF_FAIL(error, "%s cannot be the recording and another output too",
                           options->record);
    kf_bus_subscribe(&runtime->bus, kf_writer_on_event, &runtime->writer);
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

static void emit_start(const struct kf_runtime *runtime)
{
    const struct kf_options *options = runtime->options;
    uint64_t recorder_bits;
    evutil_secure_rng_get_bytes(&recorder_bits, sizeof recorder_bits);
    char *recorder = kf_format("%016" PRIx64, recorder_bits);
    char *bootstrap = show_bootstrap(options);
    json_t *recorded = kf_options_json(options);
    json_object_set_new(recorded, "bootstrap", json_string(bootstrap));
    json_object_set_new(recorded, "run", json_string(runtime->token));
    if (options->fresh_groups)
        json_object_set_new(recorded, "group_suffix", json_string(runtime->group_suffix));
    if (options->command == KF_COMMAND_RUN && options->explore.for_ms)
        json_object_set_new(recorded, "for_ms", json_integer(options->explore.for_ms));
    if (runtime->control)
        json_object_set_new(recorded, "control", json_true());
    if (options->dry_run)
        json_object_set_new(recorded, "dry_run", json_true());
    if (options->abort_if_paused_ms)
        json_object_set_new(recorded, "abort_if_paused_ms",
                            json_integer(options->abort_if_paused_ms));
    if (options->only_groups)
        json_object_set(recorded, "only_groups", options->only_groups);
    struct kf_event event = {KF_EVENT_START, .start = {recorder, "kafault " PACKAGE_VERSION,
                                                       kf_monotonic_ms(), recorded}};
    kf_bus_emit(&runtime->bus, &event);
    json_decref(recorded);
    free(bootstrap);
    free(recorder);
}

static void say_host_aliases(const struct kf_hosts_file *hosts)
{
    struct kf_buffer names = {0};
    for (size_t i = 0; i < hosts->names.count; i++)
        kf_buffer_printf(&names, "%s%s", i ? ", " : "", hosts->names.items[i]);
    kf_say("in Kubernetes, put this in the spec of the application's pods: hostAliases: [{ip: "
           "\"%s\", hostnames: [%s]}]",
           hosts->address, kf_buffer_text(&names));
    kf_buffer_free(&names);
}

static void offer_hosts(struct kf_runtime *runtime)
{
    struct kf_hosts_file *hosts = &runtime->proxy.hosts;
    if (!hosts->names.count)
        kf_say(
            "the cluster is known by IP addresses, so --keep-host-names has no name to keep yet");
    if (runtime->options->command != KF_COMMAND_PROXY) {
        int cause = kf_private_hosts_try(hosts->path);
        runtime->mounts_hosts = !cause;
        setenv("KAFAULT_HOSTS", hosts->path, true);
        if (!cause)
            return;
        kf_say("this system gives the command no /etc/hosts of its own (%s)", strerror(cause));
    }
    kf_say("the brokers' names must lead to the proxy for the application alone: mount %s as its "
           "/etc/hosts, or give Java -Djdk.net.hosts.file=%s",
           hosts->path, hosts->path);
    hosts->on_change = say_host_aliases;
    say_host_aliases(hosts);
}

static bool announce(struct kf_runtime *runtime, struct kf_error *error)
{
    const struct kf_options *options = runtime->options;
    struct kf_address address = kf_proxy_bootstrap(&runtime->proxy);
    char *cluster = show_bootstrap(options);
    kf_say("listening on %s for the cluster at %s; seed %" PRId64, kf_address_show(&address).text,
           cluster, options->seed);
    free(cluster);
    if (options->fresh_groups)
        kf_say("the brokers see group ids that end in %s", runtime->group_suffix);
    if (options->net.keeps_host_names)
        offer_hosts(runtime);
    const char *authority = options->net.tls.clients.own_authority;
    if (authority)
        kf_say("clients must trust %s/ca.pem; for Java, ssl.truststore.location=%s/ca.p12",
               authority, authority);
    if (runtime->control)
        kf_say("the control port is %s", runtime->control_url);
    if (options->dry_run)
        kf_say("this is a dry run: faults are counted, and do nothing");
    kf_console_sync();
    if (!options->ready_file)
        return true;
    json_t *ready = json_pack("{s:s, s:s?}", "bootstrap", kf_address_show(&address).text, "control",
                              runtime->control_url);
    char *json = kf_must(json_dumps(ready, 0));
    char *line = kf_format("%s\n", json);
    bool written = kf_write_atomically(options->ready_file, kf_text_key(line), error);
    free(line);
    free(json);
    json_decref(ready);
    return written;
}

static bool open_control(struct kf_runtime *runtime, struct kf_error *error)
{
    const struct kf_options *options = runtime->options;
    if (!options->control.address.host[0])
        return true;
    struct kf_control_setup setup = {
        &options->control,
        &runtime->proxy,
        &runtime->analysis,
        runtime->script_library,
        &runtime->flight,
        &runtime->writer,
        &runtime->snapshot,
        kf_runtime_disarm,
        runtime,
        options->login,
        kf_say,
    };
    runtime->control = kf_control_open(&setup, error);
    runtime->control_url = runtime->control ? kf_control_url(runtime->control) : NULL;
    return runtime->control;
}

static bool open_workload(struct kf_runtime *runtime, struct kf_error *error)
{
    const struct kf_options *options = runtime->options;
    if (!options->workload)
        return true;
    if (json_object_get(options->workload, "is_guessed") && !options->login &&
        !runtime->proxy.broker_map.brokers.count) {
        kf_say("the cluster demands SASL, so no topic is created or fed; --command-config lets "
               "kafault log in");
        return true;
    }
    struct kf_workload_setup setup = {&runtime->proxy,   &runtime->analysis.outcome.checks.tracker,
                                      options->workload, options->login,
                                      runtime->token,    kf_say};
    struct kf_workload *workload = runtime->workload = kf_workload_start(&setup, error);
    while (workload && workload->state == KF_WORKLOAD_IS_OPENING && !runtime->interruption)
        event_base_loop(runtime->base, EVLOOP_ONCE);
    return workload && (workload->state != KF_WORKLOAD_HAS_FAILED ||
                        KF_FAIL(error, "%s", workload->failure.message));
}

static bool has_needed_brokers(const struct kf_runtime *runtime, struct kf_error *error)
{
    const json_t *needed = runtime->options->replay.brokers;
    const struct kf_broker_map *map = &runtime->proxy.broker_map;
    for (size_t i = 0; map->brokers.count && i < json_array_size(needed); i++) {
        int64_t id = json_integer_value(json_array_get(needed, i));
        if (!kf_map_get(&map->brokers_by_id, kf_number_key(&id)))
            return KF_FAIL(error,
                           "a recorded fault is for broker %" PRId64
                           ", which this cluster lacks; try --local-cluster=%" PRId64,
                           id, id);
    }
    return true;
}

static bool start(struct kf_runtime *runtime, struct kf_error *error)
{
    struct kf_options *options = runtime->options;
    if (!put_token(runtime, error) || !arm(runtime, error) || !open_files(runtime, error) ||
        !kf_signals_catch(runtime->base, on_signal, runtime, error) ||
        !kf_proxy_open(&runtime->proxy, runtime->base, &options->net, &runtime->bus,
                       &runtime->faults, error) ||
        !open_control(runtime, error))
        return false;
    if (!kf_options_start_cluster(options, &runtime->cluster, runtime->base, error))
        return false;
    runtime->broker_control.path = options->local_control;
    emit_start(runtime);
    if (runtime->interruption || !kf_probe_cluster(&runtime->proxy, error) ||
        runtime->interruption || !has_needed_brokers(runtime, error) ||
        !open_workload(runtime, error) || runtime->interruption)
        return false;
    if (runtime->records) {
        kf_writer_begin(&runtime->writer);
        kf_writer_sync(&runtime->writer);
    }
    if (options->record_dir)
        kf_flight_begin(&runtime->flight, kf_now_ms());
    /* A proxy goes on relaying without its recording; a run would only end in exit 2. */
    if (runtime->writer.failed && options->command != KF_COMMAND_PROXY)
        return KF_FAIL(error, "%s", runtime->writer.failure.message);

    runtime->serving = true;
    kf_console_spool();
    kf_proxy_serve(&runtime->proxy);
    if (runtime->control)
        kf_control_serve(runtime->control);
    kf_runtime_watch(runtime);
    kf_faults_begin(&runtime->faults);
    if (runtime->script)
        kf_script_begin(runtime->script);
    return announce(runtime, error);
}

static bool is_in_bounds(const void *faults, const char *group)
{
    return kf_group_filter_allows_group(faults, NULL, group);
}

bool kf_runtime_start(struct kf_runtime *runtime)
{
    struct kf_options *options = runtime->options;
    kf_options_draw_seed(options);
    options->fresh_groups &= !options->dry_run;
    kf_draw_token(runtime->token);
    if (options->fresh_groups) {
        char more[KF_TOKEN_SIZE];
        kf_draw_token(more);
        snprintf(runtime->group_suffix, sizeof runtime->group_suffix, ".kafault-%s%.4s",
                 runtime->token, more);
        runtime->fresh_names =
            (struct kf_fresh_names){runtime->group_suffix, is_in_bounds, &runtime->faults,
                                    .renames_transactions = !options->only_groups};
        options->net.fresh_names = &runtime->fresh_names;
    }
    options->net.keeps_ports = options->command == KF_COMMAND_PROXY;
    kf_process_prepare();
    runtime->base = kf_precise_base();
    runtime->bus.now_ms = kf_now_ms;
    runtime->faults =
        (struct kf_faults){&runtime->bus, &runtime->analysis.model, (uint64_t)options->seed};
    runtime->faults.only_groups = options->only_groups;
    runtime->faults.dry_run = options->dry_run;
    kf_broker_control_open(&runtime->broker_control, runtime->base, &runtime->faults,
                           options->local_brokers);
    runtime->faults.is_shared_cluster =
        options->command == KF_COMMAND_PROXY && !options->local_brokers;
    runtime->flight = (struct kf_flight){options->record_dir, options->record_limit,
                                         &runtime->analysis.model, &runtime->snapshot};
    runtime->writer = (struct kf_writer){&runtime->snapshot, &runtime->analysis.model};
    if (options->record_dir)
        kf_bus_subscribe(&runtime->bus, kf_flight_on_event, &runtime->flight);
    if (options->record_dir || options->record || options->control.address.host[0])
        kf_bus_subscribe(&runtime->bus, kf_piece_snapshot_on_event, &runtime->snapshot);
    kf_bus_subscribe(&runtime->bus, kf_analysis_on_event, &runtime->analysis);
    kf_bus_subscribe(&runtime->bus, kf_console_on_event, NULL);
    kf_bus_subscribe(&runtime->bus, log_failures, runtime);
    if (options->command == KF_COMMAND_PROXY || options->control.address.host[0])
        kf_bus_subscribe(&runtime->bus, kf_console_on_fault, NULL);

    if (start(runtime, &runtime->failure))
        return true;
    if (runtime->interruption)
        kf_error_set(&runtime->failure, "interrupted before the proxy was serving");
    kf_console_keep_failure(&runtime->failure);
    if (runtime->script_path && !runtime->script)
        kf_say_lines(runtime->failure.message);
    else
        kf_fail_with(&runtime->failure);
    return false;
}
