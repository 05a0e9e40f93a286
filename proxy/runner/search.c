#include "runner/search.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "explore/shrinker.h"
#include "explore/strategy.h"
#include "relay/clock.h"
#include "runner/attempts.h"
#include "runner/console.h"
#include "runner/output.h"
#include "runner/workspace.h"
#include "workload/spec.h"

enum {
    DEFAULT_RUNS = 100,
    /* Long enough to see a commit at the usual interval. */
    FIRST_LINGER_MS = 6000,
    FIRST_TIMEOUT_MS = 120000,
    SPARE_TIMEOUT_MS = 8000,
    /* The least that brokers allow by default, and what the local cluster gives KIP-848 members. */
    SHORT_SESSION_MS = 6000,
    BROKERS_SESSION_MS = 45000,
};

struct suspect {
    struct kf_shrinker shrinker;
    int64_t number;  /* of the schedule that met it */
    int64_t took_ms; /* that run */
    char *folder;    /* of the latest run that shows it */
    bool is_running;
};

struct search {
    struct kf_attempts attempts;
    struct kf_profile first; /* of the run with no fault */
    char *group;             /* as its scripts name it, or NULL */
    unsigned needs_no_fault; /* the failures that runs without one have shown */
    kf_catalogue catalogue;
    struct kf_strategy strategy;
    struct kf_schedule next; /* that waits for room, if it has any fault */
    struct kf_coverage coverage;
    struct kf_scorecard card;
    KF_VEC(struct suspect *) suspects;
    int64_t begun, ended, extra_runs, proven;
};

/* Waiting out a default session would take most of the search's time. */
static void shorten_sessions(struct search *search)
{
    const struct kf_profile *first = &search->first;
    struct kf_attempts *attempts = &search->attempts;
    int64_t given_ms = attempts->options->net.session_timeout_ms;
    int64_t short_ms = KF_MAX(SHORT_SESSION_MS, (2 * first->heartbeat_gap_ms + 1999) / 1000 * 1000);
    int64_t own_ms = first->session_ms > 0  ? first->session_ms
                     : first->local_brokers ? SHORT_SESSION_MS
                                            : BROKERS_SESSION_MS;
    attempts->setting.session_ms = given_ms ? KF_MIN(given_ms, own_ms) : own_ms;
    if (given_ms || !first->heartbeat_gap_ms || first->session_ms <= short_ms)
        return;
    attempts->short_session_ms = short_ms;
    kf_say("where a session must expire, it is shortened from %s to %s; --session-timeout sets "
           "another",
           kf_duration_show(own_ms).text, kf_duration_show(short_ms).text);
}

static void plan_search(struct search *search)
{
    const struct kf_profile *first = &search->first;
    const struct kf_outcome *outcome = &first->analysis.outcome;
    const struct kf_options *options = search->attempts.options;
    struct kf_setting_for_runs *setting = &search->attempts.setting;
    int64_t settle_ms = kf_check_settle_ms(&options->checks);
    int64_t starting_ms = first->forming_ms * 2 * options->explore.jobs / 1000 * 1000;
    if (first->analysis.model.groups.count > 1 && !options->group)
        setting->group = search->group =
            kf_text_replace(first->group->id, kf_json_text(outcome->options, "run"), KF_RUN);
    setting->members = first->members;
    setting->per_instance = KF_MAX(first->members / (size_t)first->instances, 1);
    setting->takes_readers = first->group->protocol == KF_PROTOCOL_ASSIGN;
    setting->linger_ms =
        options->explore.linger_ms +
        (first->runs_on ? 0 : settle_ms + 2 * (outcome->last_ms - outcome->start_ms));
    setting->timeout_ms = starting_ms + SPARE_TIMEOUT_MS;
    setting->recovery_ms = starting_ms + settle_ms;
    shorten_sessions(search);

    search->catalogue = kf_catalogue_for(first, search->attempts.short_session_ms
                                                    ? search->attempts.short_session_ms
                                                    : setting->session_ms);
    kf_strategy_open(&search->strategy, &search->catalogue, first->members, (uint64_t)options->seed,
                     options->explore.shard, KF_MAX(options->explore.shards, 1));
    kf_coverage_add(&search->coverage, &first->coverage, (bool[KF_API_COUNT]){0});
    kf_scorecard_note_limits(&search->card, first);
    kf_say("with no fault: %zu member%s in a %s group, and %zu single faults to try",
           first->members, kf_plural((int64_t)first->members),
           kf_protocol_name(first->group->protocol), search->strategy.untried.count);
}

/* Takes the folder. */
static void fail_without_fault(struct search *search, unsigned failures, char *folder)
{
    char *kept =
        kf_run_folder_keep(folder, search->attempts.options->explore.directory, "no-fault");
    char *words = kf_failures_words(&search->first, failures);
    search->needs_no_fault |= failures;
    kf_say("FAILED with no fault: %s; see %s%s", words, kept,
           search->first.group ? ". The search goes on for other failures" : "");
    kf_scorecard_add(&search->card, &(struct kf_schedule){0}, KF_BROKE, words, kept);
    free(words);
    free(kept);
}

/* Returns whether the search can begin. */
static bool run_without_faults(struct search *search)
{
    const struct kf_options *options = search->attempts.options;
    struct kf_profile *first = &search->first;
    struct kf_attempt attempt;
    search->attempts.setting = (struct kf_setting_for_runs){
        options->group, .linger_ms = KF_MAX(options->explore.linger_ms, FIRST_LINGER_MS),
        FIRST_TIMEOUT_MS, .takes_readers = true,
        json_object_get(options->workload, "feed") != NULL};
    kf_say("exploring with seed %" PRId64 "; the first run has no fault", options->seed);
    if (!kf_attempts_begin(&search->attempts, (struct kf_attempt){0}) ||
        !kf_attempts_await(&search->attempts, &attempt, first))
        return false;

    const char *problem = first->group ? kf_profile_doubt(first)
                                       : "no consumer group became stable through the proxy";
    if (first->failures) {
        fail_without_fault(search, first->failures, attempt.folder);
    } else if (problem) {
        char *kept = kf_run_folder_keep(attempt.folder, options->explore.directory, "no-fault");
        search->card.problem =
            kf_format("%s%s; see %s/" KF_RUN_OUTPUT,
                      first->group ? "the records cannot be counted: " : "", problem, kept);
        free(kept);
    } else {
        kf_run_folder_remove(attempt.folder);
    }
    if (!problem)
        plan_search(search);
    return !problem;
}

static bool is_open(const struct suspect *suspect)
{
    return suspect->shrinker.state < KF_PROVEN;
}

static bool may_try_more(const struct search *search)
{
    const struct kf_explore_options *limits = &search->attempts.options->explore;
    int64_t promising = 0;
    for (size_t i = 0; i < search->suspects.count; i++)
        promising += search->suspects.items[i]->shrinker.state <= KF_PROVEN;
    return (!limits->runs || search->begun < limits->runs) &&
           (!limits->for_ms || kf_now_ms() - search->card.start_ms < limits->for_ms) &&
           (!limits->failures || promising < limits->failures);
}

/* Failures that are in hand go before new schedules. */
static bool fill_jobs(struct search *search)
{
    struct kf_attempts *attempts = &search->attempts;
    for (size_t i = 0; i < search->suspects.count; i++) {
        struct suspect *suspect = search->suspects.items[i];
        if (!is_open(suspect) || suspect->is_running)
            continue;
        struct kf_schedule schedule = kf_shrinker_next(&suspect->shrinker);
        if (!kf_attempts_have_room(attempts, &schedule))
            return true;
        suspect->is_running = true;
        search->extra_runs++;
        /* The run with no fault lasts as long as the one that failed. */
        int64_t linger_ms = schedule.count || !search->first.runs_on
                                ? 0
                                : KF_MAX(suspect->took_ms - search->first.forming_ms, 0);
        if (!kf_attempts_begin(attempts, (struct kf_attempt){
                                             schedule, suspect->number, suspect,
                                             kf_schedule_awaits_expiry(&suspect->shrinker.schedule),
                                             linger_ms}))
            return false;
    }
    while (may_try_more(search) && kf_attempts_have_room(attempts, &search->next) &&
           (search->next.count || kf_strategy_next(&search->strategy, &search->next)) &&
           kf_attempts_have_room(attempts, &search->next)) {
        if (!kf_attempts_begin(attempts,
                               (struct kf_attempt){search->next, ++search->begun, NULL,
                                                   kf_schedule_awaits_expiry(&search->next)}))
            return false;
        search->next.count = 0;
    }
    return true;
}

static void conclude(struct search *search, struct suspect *suspect)
{
    const struct kf_shrinker *shrinker = &suspect->shrinker;
    if (shrinker->state == KF_NEEDS_NO_FAULT) {
        fail_without_fault(search, shrinker->failures, suspect->folder);
        return;
    }
    bool is_proven = shrinker->state == KF_PROVEN;
    char *failures = kf_failures_words(&search->first, shrinker->failures);
    char *words = kf_schedule_words(&shrinker->schedule);
    char *name =
        kf_format("%s%.*s-%04x", is_proven ? "" : "unconfirmed-", (int)strcspn(failures, ","),
                  failures, (unsigned)(kf_schedule_hash(&shrinker->schedule) & 0xffff));
    char *kept =
        kf_run_folder_keep(suspect->folder, search->attempts.options->explore.directory, name);
    search->proven += is_proven;
    kf_say("%s run %" PRId64 ": %s failed with %zu fault%s: %s; see %s",
           is_proven ? "FOUND in" : "could not confirm", suspect->number, failures,
           shrinker->schedule.count, kf_plural((int64_t)shrinker->schedule.count), words, kept);
    kf_scorecard_add(&search->card, &shrinker->schedule, is_proven ? KF_BROKE : KF_FAILED_ONCE,
                     failures, kept);
    if (is_proven)
        kf_strategy_rule_out(&search->strategy, &shrinker->schedule);
    free(kept);
    free(name);
    free(words);
    free(failures);
}

static void learn_of_suspect(struct search *search, const struct kf_attempt *attempt,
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
        conclude(search, suspect);
}

static void learn_of_schedule(struct search *search, const struct kf_attempt *attempt,
                              const struct kf_profile *profile, unsigned failures)
{
    const struct kf_outcome *outcome = &profile->analysis.outcome;
    bool is_new[KF_API_COUNT] = {0};
    bool is_reached = kf_profile_is_tested(profile) && !profile->has_lost_newcomer &&
                      !profile->has_refused_session;
    bool has_new =
        is_reached && !failures && kf_coverage_add(&search->coverage, &profile->coverage, is_new);
    char *words = kf_schedule_words(&attempt->schedule);
    char *failed = kf_failures_words(&search->first, failures);
    search->ended++;
    kf_say("run %" PRId64 ": %s: %s%s", attempt->number, words, failed,
           failures     ? " failed; repeating it"
           : is_reached ? "passed"
                        : "not reached");
    free(words);
    free(failed);
    if (failures) {
        struct suspect *suspect = kf_alloc(sizeof *suspect);
        *suspect = (struct suspect){{attempt->schedule, failures},
                                    attempt->number,
                                    outcome->stop_ms - outcome->start_ms,
                                    attempt->folder};
        KF_PUSH(&search->suspects, suspect);
        return;
    }
    kf_run_folder_remove(attempt->folder);
    kf_scorecard_add(&search->card, &attempt->schedule, is_reached ? KF_SURVIVED : KF_NOT_REACHED,
                     NULL, NULL);
    if (has_new)
        kf_strategy_learn(&search->strategy, &attempt->schedule, is_new);
    if (!is_reached && !profile->has_refused_session)
        kf_strategy_rule_out(&search->strategy, &attempt->schedule);
}

/* What came of the search's own means, or needs no fault, is no find. */
static unsigned failures_of(struct search *search, const struct kf_attempt *attempt,
                            const struct kf_profile *profile)
{
    if (profile->has_refused_session && search->attempts.short_session_ms) {
        kf_say("the brokers refuse so short a session, so the application's own is waited out");
        search->attempts.short_session_ms = 0;
    }
    if (profile->has_refused_session && attempt->has_short_sessions && !attempt->suspect)
        KF_PUSH(&search->strategy.untried, attempt->schedule);
    if (profile->has_lost_newcomer)
        kf_say("one more instance ended before it joined; {instance} lets each have a port or a "
               "folder of its own");
    if (profile->has_refused_session || profile->has_lost_newcomer)
        return 0;
    /* A service that ran on with no fault has no other cause to end. */
    bool has_quit = search->first.runs_on && !profile->runs_on;
    return (profile->failures | (has_quit ? KF_COMMAND_FAILS : 0)) &
           (attempt->schedule.count ? ~search->needs_no_fault : ~0U);
}

static void try_schedules(struct search *search)
{
    int64_t wanted = search->attempts.options->explore.failures;
    bool goes_on = true;
    while (goes_on && (!wanted || search->proven < wanted) && fill_jobs(search) &&
           search->attempts.running.count) {
        struct kf_attempt attempt;
        struct kf_profile profile = {0};
        goes_on = kf_attempts_await(&search->attempts, &attempt, &profile);
        if (goes_on && attempt.suspect)
            learn_of_suspect(search, &attempt, failures_of(search, &attempt, &profile));
        else if (goes_on)
            learn_of_schedule(search, &attempt, &profile, failures_of(search, &attempt, &profile));
        kf_profile_free(&profile);
    }
}

static void sum_up(struct search *search)
{
    struct kf_scorecard *card = &search->card;
    for (size_t i = 0; i < search->suspects.count; i++) {
        struct suspect *suspect = search->suspects.items[i];
        if (!is_open(suspect))
            continue;
        suspect->shrinker.state =
            suspect->shrinker.state == KF_SHRINKING ? KF_PROVEN : KF_UNCONFIRMED;
        conclude(search, suspect);
    }
    if (search->next.count)
        kf_scorecard_add(card, &search->next, KF_NOT_TRIED, NULL, NULL);
    for (size_t i = 0; i < search->strategy.untried.count; i++)
        kf_scorecard_add(card, &search->strategy.untried.items[i], KF_NOT_TRIED, NULL, NULL);
    kf_say("%" PRId64 " failure%s, and %zu unconfirmed, in %" PRId64
           " schedules (%zu not reached), %" PRId64 " more runs to confirm and shrink, and %s",
           search->proven, kf_plural(search->proven), kf_scorecard_count(card, KF_FAILED_ONCE),
           search->ended, kf_scorecard_count(card, KF_NOT_REACHED), search->extra_runs,
           kf_duration_show(kf_now_ms() - card->start_ms).text);
}

static void judge(struct search *search)
{
    struct kf_scorecard *card = &search->card;
    const char *error = kf_nonempty(search->attempts.error.message);
    bool has_broken = kf_scorecard_count(card, KF_BROKE);
    if (error)
        kf_replace(&card->problem, error);
    else if (!has_broken && !card->problem)
        card->problem =
            kf_strdup(search->attempts.trials.interrupted ? "the search was interrupted"
                      : kf_scorecard_count(card, KF_FAILED_ONCE)
                          ? "a failure that does not repeat is no pass; look at its folder, or try "
                            "more --runs"
                      : kf_scorecard_count(card, KF_SURVIVED) ? NULL
                                                              : "no schedule could be tested");
    card->verdict = error           ? KF_EXIT_ERROR
                    : has_broken    ? KF_EXIT_FAILED
                    : card->problem ? KF_EXIT_UNTESTED
                                    : KF_EXIT_PASSED;
    card->reactions = search->coverage.reactions.count;
    card->end_ms = kf_now_ms();
}

/* Runs that share their input or output would read each other's records, and wait for each other's
 * transactions. */
static const char *shared_place(const json_t *workload)
{
    const char *input = kf_spec_input(workload);
    for (size_t i = 0; input && strstr(input, KF_RUN) && kf_spec_sink(workload, i); i++) {
        const char *sink = kf_spec_sink(workload, i);
        if ((kf_sink_as(sink, "topic") || kf_sink_as(sink, "file")) && !strstr(sink, KF_RUN))
            return strchr(sink, ':') + 1;
    }
    return input && !strstr(input, KF_RUN) ? input : NULL;
}

static bool prepare(struct kf_options *options, struct kf_error *error)
{
    struct kf_explore_options *explore = &options->explore;
    explore->directory = explore->directory ? explore->directory : "kafault-explore";
    const char *shared = shared_place(options->workload);
    if (explore->jobs > 1 && shared) {
        kf_say("runs that share %s go one at a time; put {run} in its name for --jobs", shared);
        explore->jobs = 1;
    }
    if (explore->shards > 1 && shared && !options->local_brokers)
        kf_say("shards that share %s must not run at the same time; put {run} in its name", shared);
    explore->jobs = KF_MAX(explore->jobs, 1);
    explore->runs = explore->runs || explore->for_ms ? explore->runs : DEFAULT_RUNS;
    options->stop_after_script = options->fresh_groups = true;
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
    const char *paths[] = {[KF_FORMAT_JSON] = options->report,
                           [KF_FORMAT_HTML] = options->html,
                           [KF_FORMAT_JUNIT] = options->junit,
                           [KF_FORMAT_MARKDOWN] = options->markdown};
    struct search search = {{options}, .card.start_ms = kf_now_ms()};
    struct kf_error *error = &search.attempts.error;
    for (size_t i = 0; i < KF_COUNT(paths); i++)
        if (paths[i] && !kf_check_writable(paths[i], error))
            return kf_fail_with(error);
    if (!prepare(options, error))
        return kf_fail_with(error);
    search.card.seed = options->seed;
    if (kf_trials_open(&search.attempts.trials, options, error) && run_without_faults(&search)) {
        try_schedules(&search);
        sum_up(&search);
    }
    judge(&search);
    kf_attempts_close(&search.attempts);

    enum kf_exit status = search.card.verdict;
    if (search.card.problem && (!search.ended || kf_console_uses_json()))
        kf_say("%s", search.card.problem);
    for (enum kf_format format = 0; format < KF_FORMAT_COUNT; format++)
        if ((paths[format] ||
             (format == KF_FORMAT_TEXT && search.ended && !kf_console_uses_json())) &&
            !kf_write_scorecard(&search.card, format, paths[format], error) && paths[format]) {
            kf_say("%s", error->message);
            status = KF_EXIT_ERROR;
        }
    for (size_t i = 0; i < search.suspects.count; i++)
        free(search.suspects.items[i]);
    free(search.suspects.items);
    free(search.group);
    kf_scorecard_free(&search.card);
    kf_coverage_free(&search.coverage);
    kf_strategy_free(&search.strategy);
    kf_catalogue_free(&search.catalogue);
    kf_profile_free(&search.first);
    return status;
}
