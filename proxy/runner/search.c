#include "runner/search.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/duration.h"
#include "base/text.h"
#include "explore/shrinker.h"
#include "explore/strategy.h"
#include "relay/clock.h"
#include "replay/script_text.h"
#include "runner/console.h"
#include "runner/input.h"
#include "runner/output.h"
#include "runner/trials.h"
#include "runner/workspace.h"
#include "workload/spec.h"

enum {
    DEFAULT_RUNS = 100,
    /* Long enough to see a commit at the usual interval. */
    FIRST_LINGER_MS = 6000,
    FIRST_TIMEOUT_MS = 120000,
    SPARE_TIMEOUT_MS = 8000,
};

struct suspect {
    struct kf_shrinker shrinker;
    int64_t number; /* of the schedule that met it */
    char *folder;   /* of the latest run that shows it */
    bool is_running;
};

struct attempt {
    pid_t pid;
    struct kf_schedule schedule;
    int64_t number;
    struct suspect *suspect; /* NULL for a new schedule */
    char *folder;
};

struct exploration {
    struct kf_options *options;
    struct kf_trials trials;
    struct kf_profile first; /* of the run with no fault */
    struct kf_setting_for_runs setting;
    kf_catalogue catalogue;
    struct kf_strategy strategy;
    KF_VEC(struct attempt) attempts;
    KF_VEC(struct suspect *) suspects;
    int64_t began_ms, begun, ended, extra_runs, unreached, proven, unconfirmed;
    struct kf_error error;
};

static bool write_script(const struct exploration *exploration, const struct kf_schedule *schedule,
                         const char *folder, const char *title, struct kf_error *error)
{
    json_t *script = kf_schedule_script(schedule, &exploration->setting);
    json_t *as_recorded = kf_options_json(exploration->options);
    char *flags = kf_run_options_text(as_recorded);
    char *heading = kf_format("%s\n\nkafault run -b HOST:PORT -s FILE --stop-after-script "
                              "--fresh-groups%s -- COMMAND",
                              title, flags);
    char *text = kf_script_text(heading, script);
    char *path = kf_format("%s/" KF_RUN_SCRIPT, folder);
    bool is_written = kf_write_atomically(path, text, error);
    free(path);
    free(text);
    free(heading);
    free(flags);
    json_decref(as_recorded);
    json_decref(script);
    return is_written;
}

static bool begin(struct exploration *exploration, struct attempt attempt)
{
    struct kf_error *error = &exploration->error;
    struct kf_options options = *exploration->options;
    attempt.folder = kf_run_folder_make(options.explore.directory, error);
    if (!attempt.folder)
        return false;
    char *title = kf_schedule_words(&attempt.schedule);
    char *script = kf_format("%s/" KF_RUN_SCRIPT, attempt.folder);
    char *recording = kf_format("%s/" KF_RUN_RECORDING, attempt.folder);
    char *log = kf_format("%s/" KF_RUN_OUTPUT, attempt.folder);
    options.script = script;
    options.record = recording;
    attempt.pid = write_script(exploration, &attempt.schedule, attempt.folder, title, error)
                      ? kf_trials_start(&exploration->trials, options, log, error)
                      : -1;
    if (attempt.pid > 0)
        KF_PUSH(&exploration->attempts, attempt);
    else
        kf_run_folder_remove(attempt.folder);
    free(title);
    free(script);
    free(recording);
    free(log);
    return attempt.pid > 0;
}

/* On failure, the run's folder is kept or gone. */
static bool await_end(struct exploration *exploration, struct attempt *attempt,
                      struct kf_profile *profile, enum kf_exit *status)
{
    pid_t pid = kf_trials_wait(&exploration->trials, status, &exploration->error);
    size_t index = 0;
    while (exploration->attempts.items[index].pid != pid)
        index++;
    *attempt = exploration->attempts.items[index];
    KF_SWAP_REMOVE(&exploration->attempts, index);
    if (exploration->trials.interrupted) {
        kf_run_folder_remove(attempt->folder);
        return false;
    }
    char *recording = kf_format("%s/" KF_RUN_RECORDING, attempt->folder);
    bool is_read = *status != KF_EXIT_ERROR &&
                   kf_read_events(&recording, 1, kf_profile_on_event, profile, &exploration->error);
    free(recording);
    kf_profile_end(profile, exploration->options->group);
    if (!is_read) {
        char *kept =
            kf_run_folder_keep(attempt->folder, exploration->options->explore.directory, "error");
        kf_error_set(&exploration->error, "%s; see %s/" KF_RUN_OUTPUT,
                     *exploration->error.message ? exploration->error.message
                                                 : "a run could not be made",
                     kept);
        free(kept);
    }
    return is_read;
}

static void plan_search(struct exploration *exploration, int64_t linger_ms)
{
    const struct kf_profile *first = &exploration->first;
    const struct kf_options *options = exploration->options;
    exploration->catalogue = kf_catalogue_for(first);
    kf_strategy_open(&exploration->strategy, &exploration->catalogue, first->members,
                     (uint64_t)options->seed, options->explore.shard,
                     KF_MAX(options->explore.shards, 1));
    int64_t took_ms = first->analysis.outcome.last_ms - first->analysis.outcome.start_ms;
    exploration->setting.members = first->members;
    exploration->setting.takes_readers = first->group->protocol == KF_PROTOCOL_ASSIGN;
    exploration->setting.linger_ms = first->runs_on ? linger_ms : linger_ms + 2 * took_ms;
    exploration->setting.timeout_ms = (first->forming_ms * 2 * options->explore.jobs +
                                       KF_MAX(first->session_ms, 0) + SPARE_TIMEOUT_MS) /
                                      1000 * 1000;
    kf_say(
        "with no fault: %zu member%s in a %s group, and %zu schedules of one or two faults to try",
        first->members, kf_plural((int64_t)first->members),
        kf_protocol_name(first->group->protocol), exploration->strategy.untried.count);
}

static enum kf_exit run_without_faults(struct exploration *exploration)
{
    const struct kf_options *options = exploration->options;
    struct kf_profile *first = &exploration->first;

    int64_t linger_ms = options->explore.linger_ms ? options->explore.linger_ms
                                                   : kf_check_settle_ms(&options->checks);
    exploration->setting = (struct kf_setting_for_runs){
        options->group, .linger_ms = KF_MAX(linger_ms, FIRST_LINGER_MS), FIRST_TIMEOUT_MS, true};
    struct attempt attempt;
    enum kf_exit status;
    kf_say("exploring with seed %" PRId64 "; the first run has no fault", options->seed);
    if (!begin(exploration, (struct attempt){0}) ||
        !await_end(exploration, &attempt, first, &status))
        return exploration->trials.interrupted ? KF_EXIT_UNTESTED : KF_EXIT_ERROR;
    if (first->group && !first->failures) {
        kf_run_folder_remove(attempt.folder);
    } else {
        char *kept = kf_run_folder_keep(attempt.folder, options->explore.directory, "no-fault");
        char *words = kf_failures_words(first, first->failures);
        if (first->failures)
            kf_say("FAILED with no fault: %s; see %s%s", words, kept,
                   first->group ? ". The search goes on for other failures" : "");
        else
            kf_say("no consumer group became stable through the proxy; see %s/" KF_RUN_OUTPUT,
                   kept);
        free(words);
        free(kept);
    }
    if (first->group)
        plan_search(exploration, linger_ms);
    if (first->group)
        return KF_EXIT_PASSED;
    return first->failures ? KF_EXIT_FAILED : KF_EXIT_UNTESTED;
}

static bool is_open(const struct suspect *suspect)
{
    return suspect->shrinker.state == KF_CONFIRMING || suspect->shrinker.state == KF_SHRINKING;
}

static bool has_found_enough(const struct exploration *exploration)
{
    int64_t wanted = exploration->options->explore.failures;
    return wanted && exploration->proven >= wanted;
}

static bool may_try_more(const struct exploration *exploration)
{
    const struct kf_explore_options *limits = &exploration->options->explore;
    int64_t promising = 0;
    for (size_t i = 0; i < exploration->suspects.count; i++)
        promising += exploration->suspects.items[i]->shrinker.state != KF_UNCONFIRMED;
    return (!limits->runs || exploration->begun < limits->runs) &&
           (!limits->for_ms || kf_now_ms() - exploration->began_ms < limits->for_ms) &&
           (!limits->failures || promising < limits->failures);
}

/* Failures that are in hand go before new schedules. */
static bool fill_jobs(struct exploration *exploration)
{
    size_t jobs = (size_t)exploration->options->explore.jobs;
    for (size_t i = 0; i < exploration->suspects.count && exploration->attempts.count < jobs; i++) {
        struct suspect *suspect = exploration->suspects.items[i];
        if (!is_open(suspect) || suspect->is_running)
            continue;
        suspect->is_running = true;
        exploration->extra_runs++;
        if (!begin(exploration, (struct attempt){0, kf_shrinker_next(&suspect->shrinker),
                                                 suspect->number, suspect}))
            return false;
    }
    struct kf_schedule schedule;
    while (exploration->attempts.count < jobs && may_try_more(exploration) &&
           kf_strategy_next(&exploration->strategy, &schedule))
        if (!begin(exploration, (struct attempt){0, schedule, ++exploration->begun}))
            return false;
    return true;
}

static void conclude(struct exploration *exploration, struct suspect *suspect)
{
    const struct kf_shrinker *shrinker = &suspect->shrinker;
    bool is_proven = shrinker->state == KF_PROVEN;
    char *failures = kf_failures_words(&exploration->first, shrinker->failures);
    char *words = kf_schedule_words(&shrinker->schedule);
    char *name =
        kf_format("%s%.*s-%04x", is_proven ? "" : "unconfirmed-", (int)strcspn(failures, ","),
                  failures, (unsigned)(kf_schedule_hash(&shrinker->schedule) & 0xffff));
    char *kept = kf_run_folder_keep(suspect->folder, exploration->options->explore.directory, name);
    suspect->folder = NULL;
    *(is_proven ? &exploration->proven : &exploration->unconfirmed) += 1;
    kf_say("%s run %" PRId64 ": %s failed with %zu fault%s: %s; see %s",
           is_proven ? "FOUND in" : "could not confirm", suspect->number, failures,
           shrinker->schedule.count, kf_plural((int64_t)shrinker->schedule.count), words, kept);
    if (is_proven)
        kf_strategy_rule_out(&exploration->strategy, &shrinker->schedule);
    free(kept);
    free(name);
    free(words);
    free(failures);
}

static void learn_of_suspect(struct exploration *exploration, const struct attempt *attempt,
                             unsigned failures)
{
    struct suspect *suspect = attempt->suspect;
    suspect->is_running = false;
    if (kf_shrinker_learn(&suspect->shrinker, failures)) {
        kf_run_folder_remove(suspect->folder);
        suspect->folder = attempt->folder;
    } else {
        kf_run_folder_remove(attempt->folder);
    }
    if (!is_open(suspect))
        conclude(exploration, suspect);
}

static void learn_of_schedule(struct exploration *exploration, const struct attempt *attempt,
                              unsigned failures, bool is_reached)
{
    char *words = kf_schedule_words(&attempt->schedule);
    char *failed = kf_failures_words(&exploration->first, failures);
    exploration->ended++;
    exploration->unreached += !failures && !is_reached;
    kf_say("run %" PRId64 ": %s: %s%s", attempt->number, words, failed,
           failures     ? " failed; repeating it"
           : is_reached ? "passed"
                        : "not reached");
    free(words);
    free(failed);
    if (!failures) {
        kf_run_folder_remove(attempt->folder);
        if (!is_reached)
            kf_strategy_rule_out(&exploration->strategy, &attempt->schedule);
        return;
    }
    struct suspect *suspect = kf_alloc(sizeof *suspect);
    *suspect = (struct suspect){{attempt->schedule, failures}, attempt->number, attempt->folder};
    KF_PUSH(&exploration->suspects, suspect);
}

static bool search(struct exploration *exploration)
{
    while (!has_found_enough(exploration) && fill_jobs(exploration) &&
           exploration->attempts.count) {
        struct attempt attempt;
        struct kf_profile profile = {0};
        enum kf_exit status;
        bool has_ended = await_end(exploration, &attempt, &profile, &status);
        /* A service that ran on with no fault has no other cause to end. */
        if (exploration->first.runs_on && !profile.runs_on)
            profile.failures |= KF_COMMAND_FAILS;
        unsigned failures = profile.failures & ~exploration->first.failures;
        bool is_reached = kf_profile_is_tested(&profile);
        kf_analysis_free(&profile.analysis);
        if (!has_ended)
            break;
        if (attempt.suspect)
            learn_of_suspect(exploration, &attempt, failures);
        else
            learn_of_schedule(exploration, &attempt, failures, is_reached);
    }
    return !exploration->error.message[0];
}

static enum kf_exit sum_up(struct exploration *exploration)
{
    for (size_t i = 0; i < exploration->suspects.count; i++) {
        struct suspect *suspect = exploration->suspects.items[i];
        if (!is_open(suspect))
            continue;
        suspect->shrinker.state =
            suspect->shrinker.state == KF_SHRINKING ? KF_PROVEN : KF_UNCONFIRMED;
        conclude(exploration, suspect);
    }
    kf_say("%" PRId64 " failure%s, and %" PRId64 " unconfirmed, in %" PRId64 " schedules (%" PRId64
           " not reached), %" PRId64 " more runs to confirm and shrink, and %s",
           exploration->proven, kf_plural(exploration->proven), exploration->unconfirmed,
           exploration->ended, exploration->unreached, exploration->extra_runs,
           kf_duration_show(kf_now_ms() - exploration->began_ms).text);
    if (exploration->proven || exploration->first.failures)
        return KF_EXIT_FAILED;
    if (exploration->unconfirmed)
        kf_say("a failure that does not repeat is no pass; look at its folder, or try more --runs");
    bool is_whole = !exploration->unconfirmed && !exploration->trials.interrupted;
    return is_whole && exploration->ended > exploration->unreached ? KF_EXIT_PASSED
                                                                   : KF_EXIT_UNTESTED;
}

static bool prepare(struct kf_options *options, struct kf_error *error)
{
    struct kf_explore_options *explore = &options->explore;
    explore->directory = explore->directory ? explore->directory : "kafault-explore";
    const char *input = kf_spec_input(options->workload);
    if (explore->jobs > 1 && input && !strstr(input, "{run}")) {
        kf_say("runs that share the topic %s go one at a time; put {run} in its name for --jobs",
               input);
        explore->jobs = 1;
    }
    explore->jobs = KF_MAX(explore->jobs, 1);
    explore->runs = explore->runs || explore->for_ms ? explore->runs : DEFAULT_RUNS;
    options->stop_after_script = options->fresh_groups = true;
    options->checks.strict = true;
    kf_options_draw_seed(options);
    for (size_t i = 0; i < options->net.frontends.count; i++)
        if (explore->jobs > 1 &&
            (options->net.frontends.items[i].listen.port || options->net.lowest_port))
            return KF_FAIL(error, "runs side by side cannot share a port; with --jobs, leave out "
                                  "--ports and listen on port 0");
    return true;
}

enum kf_exit kf_search(struct kf_options *options)
{
    struct exploration exploration = {options, .began_ms = kf_now_ms()};
    enum kf_exit status = KF_EXIT_ERROR;
    if (prepare(options, &exploration.error) &&
        kf_trials_open(&exploration.trials, options, &exploration.error))
        status = run_without_faults(&exploration);
    if (status == KF_EXIT_PASSED) {
        bool is_sound = search(&exploration);
        status = sum_up(&exploration);
        status = is_sound ? status : KF_EXIT_ERROR;
    }
    if (exploration.error.message[0])
        kf_say("%s", exploration.error.message);
    kf_trials_close(&exploration.trials);
    for (size_t i = 0; i < exploration.attempts.count; i++)
        kf_run_folder_remove(exploration.attempts.items[i].folder);
    for (size_t i = 0; i < exploration.suspects.count; i++)
        free(exploration.suspects.items[i]);
    free(exploration.attempts.items);
    free(exploration.suspects.items);
    kf_strategy_free(&exploration.strategy);
    kf_catalogue_free(&exploration.catalogue);
    kf_analysis_free(&exploration.first.analysis);
    return status;
}
