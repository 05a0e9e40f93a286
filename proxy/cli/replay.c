/* kafault replay: writes the script that would make a recording happen again, and runs it. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "replay/plan.h"
#include "replay/scan.h"
#include "replay/script_text.h"
#include "replay/surroundings.h"
#include "runner/console.h"
#include "runner/input.h"
#include "runner/output.h"
#include "workload/spec.h"

struct reading {
    const struct kf_options *options;
    struct kf_scan *scan;
};

/* The window can be placed only once the recording's start is known. */
static void on_event(void *context, const struct kf_event *event)
{
    const struct reading *reading = context;
    if (!reading->scan->analysis.outcome.last_ms) {
        reading->scan->from_ms =
            kf_moment_place(reading->options->from, event->at_ms, event->at_ms);
        reading->scan->to_ms = kf_moment_place(reading->options->to, event->at_ms, KF_UNKNOWN);
    }
    kf_scan_on_event(reading->scan, event);
}

static bool scan_recordings(const struct kf_options *options, struct kf_scan *scan,
                            struct kf_error *error)
{
    const char *outputs[] = {options->record, options->report, options->html, options->junit,
                             options->markdown};
    kf_check_options_inherit(&scan->analysis.outcome.checks.options, &options->checks);
    for (size_t i = 0; i < options->replay.recordings.count; i++) {
        const char *path = options->replay.recordings.items[i];
        for (size_t j = 0; j < KF_COUNT(outputs); j++)
            if (kf_same_file(path, outputs[j]))
                return KF_FAIL(error, "the replay would overwrite its recording, %s", path);
    }
    if (!kf_read_events(options->replay.recordings.items, options->replay.recordings.count,
                        on_event, &(struct reading){options, scan}, error))
        return false;
    kf_scan_end(scan);
    return scan->to_ms == KF_UNKNOWN || scan->to_ms > scan->from_ms ||
           KF_FAIL(error, "--to must be later than --from");
}

static int64_t recorded_number(const json_t *recorded, const char *key, int64_t least, int64_t most)
{
    return KF_MIN(KF_MAX(kf_json_number(recorded, key), least), most);
}

/* A recording may be anyone's, so no command in it is ever run. */
static bool has_command(const json_t *sinks)
{
    for (size_t i = 0; i < json_array_size(sinks); i++)
        if (kf_sink_as(json_string_value(json_array_get(sinks, i)), "command"))
            return true;
    return false;
}

/* What the user gives goes before what was recorded. Takes `spec`, which may be NULL. */
static bool inherit_workload(struct kf_options *options, json_t *spec, struct kf_error *error)
{
    json_t *given = options->workload;
    const char *missing = NULL;
    spec = spec ? spec : json_object();
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(spec, next, key, value)
    {
        bool is_replaced =
            json_object_get(given, key) || (kf_spec_input(given) && strcmp(key, "topic") != 0);
        if (is_replaced || (strcmp(key, "is_guessed") == 0 && json_object_size(given)))
            json_object_del(spec, key);
        else if (has_command(value) && !options->replay.emit)
            missing = strcmp(key, "sink") == 0 ? "--sink" : "--dead-letter";
    }
    json_object_update_new(spec, given ? given : json_object());
    options->workload = spec;
    if (!kf_spec_input(spec) && !kf_spec_sink(spec, 0) &&
        !json_array_size(json_object_get(spec, "topic"))) {
        json_decref(spec);
        options->workload = NULL;
    }
    if (missing)
        return KF_FAIL(error,
                       "the recorded run read its output with a command, which a recording does "
                       "not keep; give %s command:TEXT again",
                       missing);
    return !options->workload || options->replay.emit || kf_spec_check(spec, error);
}

static void inherit_options(struct kf_options *options, const struct kf_scan *scan)
{
    const json_t *recorded = scan->analysis.outcome.options;
    struct kf_check_options checks =
        kf_check_options_from_json(json_object_get(recorded, "checks"));
    kf_check_options_inherit(&options->checks, &checks);
    if (options->seed < 0)
        options->seed = recorded_number(recorded, "seed", 0, INT64_MAX);
    if (!options->instances)
        options->instances = !kf_scan_has_launches(scan)
                                 ? KF_MIN(KF_MAX((int64_t)scan->instances, 1), KF_MOST_INSTANCES)
                                 : recorded_number(recorded, "instances", 1, KF_MOST_INSTANCES);
    if (options->replay.emit && scan->needs_local_cluster)
        options->local_brokers = recorded_number(recorded, "local_brokers", 1, INT32_MAX);
    if (!options->net.session_timeout_ms)
        options->net.session_timeout_ms =
            recorded_number(recorded, "session_timeout_ms", 0, INT32_MAX);
}

static char *write_script(const struct kf_options *options, const struct kf_plan *plan,
                          const char *needs)
{
    json_t *as_recorded = kf_options_json(options);
    char *command = kf_run_command_text(as_recorded);
    const char *path = options->replay.recordings.items[0];
    struct kf_buffer heading = {0};
    kf_buffer_puts(&heading, "Makes ");
    kf_text_add_printable(&heading, strrchr(path, '/') ? strrchr(path, '/') + 1 : path);
    kf_buffer_printf(&heading, " happen again.\n\n%s\n\n%s", needs, command);
    char *text = kf_script_text(kf_buffer_text(&heading), plan->script);
    kf_buffer_free(&heading);
    free(command);
    json_decref(as_recorded);
    return text;
}

static void announce(const struct kf_options *options, const struct kf_scan *scan,
                     const struct kf_plan *plan, const char *needs)
{
    const json_t *steps = json_object_get(plan->script, "steps");
    kf_say("replaying %zu step%s", json_array_size(steps),
           kf_plural((int64_t)json_array_size(steps)));
    kf_say_lines(needs);
    if (scan->analysis.model.groups.count > plan->groups.count)
        kf_say("the groups of other applications are left alone; --group chooses one");
    kf_say("starting %" PRId64 " instance%s of the command; --instances changes that",
           options->instances, kf_plural(options->instances));
    if (json_object_get(options->workload, "is_guessed") && kf_spec_input(options->workload))
        kf_say("a recording holds no records, so input for %s is plain ids; --feed-value gives it "
               "a shape",
               kf_spec_input(options->workload));
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        const json_t *number = json_object_get(step, "member");
        if (json_object_get(step, "note"))
            kf_say("step %zu%s%s: %s", i + 1, number ? ", for " : "",
                   number ? plan->members.items[json_integer_value(number) - 1]->name : "",
                   kf_json_text(step, "note"));
    }
}

static enum kf_exit run_script(struct kf_options *options, const char *text)
{
    struct kf_error error;
    const char *parent = kf_nonempty(getenv("TMPDIR")) ? getenv("TMPDIR") : "/tmp";
    char *directory = kf_format("%s/kafault-replay-XXXXXX", parent);
    bool has_directory = mkdtemp(directory) || KF_FAIL(&error, "cannot make a directory in %s: %s",
                                                       parent, strerror(errno));
    char *path = kf_format("%s/replay.lua", directory);
    options->script = path;
    options->stop_after_script = true;
    options->fresh_groups |= !options->no_fresh_groups;
    enum kf_exit status = has_directory && kf_write_atomically(path, kf_text_key(text), &error)
                              ? kf_command_run(options)
                              : kf_fail_with(&error);
    unlink(path);
    rmdir(directory);
    free(path);
    free(directory);
    return status;
}

enum kf_exit kf_command_replay(struct kf_options *options)
{
    struct kf_scan scan = {.is_unforced = options->replay.unforced};
    struct kf_plan plan = {0};
    struct kf_error error;
    char *text = NULL;
    if (scan_recordings(options, &scan, &error) &&
        kf_plan_make(&plan, &scan, options->group, &error) &&
        (!scan.needs_local_cluster || options->local_brokers || options->replay.emit ||
         KF_FAIL(&error, "the recorded run stopped a real broker or moved a real leader, so its "
                         "replay needs --local-cluster too")) &&
        inherit_workload(options, kf_surroundings_workload(&scan, &plan.groups), &error)) {
        char *needs = kf_needs_text(plan.group, plan.most_members);
        inherit_options(options, &scan);
        options->replay.brokers = json_incref(plan.brokers);
        text = write_script(options, &plan, needs);
        if (!options->replay.emit)
            announce(options, &scan, &plan, needs);
        free(needs);
    }
    kf_plan_free(&plan);
    kf_scan_free(&scan);
    enum kf_exit status = KF_EXIT_PASSED;
    if (!text || (options->replay.emit && (fputs(text, stdout) < 0 || fflush(stdout) != 0) &&
                  !KF_FAIL(&error, "cannot write the script: %s", strerror(errno))))
        status = kf_fail_with(&error);
    else if (!options->replay.emit)
        status = run_script(options, text);
    free(text);
    return status;
}
