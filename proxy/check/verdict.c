#include "check/verdict.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/nearest.h"
#include "base/text.h"

/* Reasons are added in order of precedence, so the first decides. Takes `reason`. */
static void add_reason(struct kf_verdict *verdict, enum kf_exit exit,
                       enum kf_reason_subject subject, char *reason)
{
    if (!verdict->reasons.count)
        verdict->exit = exit;
    KF_PUSH(&verdict->reasons, (struct kf_reason){exit, subject, reason});
}

static void judge_script(const struct kf_outcome *outcome, struct kf_verdict *verdict,
                         const char *state, enum kf_exit exit, const char *phrase)
{
    const char *message = outcome->script_message;
    if (kf_text_equal(outcome->script_state, state))
        add_reason(
            verdict, exit, KF_ABOUT_SCRIPT,
            kf_format("the script %s%s%s", phrase, message ? ": " : "", message ? message : ""));
    for (size_t i = 0; i < outcome->posted_scripts.count; i++) {
        const struct kf_posted_script *script = &outcome->posted_scripts.items[i];
        if (kf_text_equal(script->state, state))
            add_reason(verdict, exit, KF_ABOUT_SCRIPT,
                       kf_format("the script %s %s%s%s", script->name, phrase,
                                 script->message ? ": " : "",
                                 script->message ? script->message : ""));
    }
}

/* A job may have been about to finish anyway, and a test suite arms its own faults over HTTP. */
static bool has_quit_at_fault(const struct kf_outcome *outcome)
{
    bool must_run_on = json_is_true(json_object_get(outcome->options, "stop_after_script")) ||
                       json_object_get(outcome->options, "for_ms");
    return outcome->impact.quit_fault &&
           !json_is_true(json_object_get(outcome->options, "control")) &&
           (must_run_on ||
            outcome->impact.quit_after_ms <= kf_check_settle_ms(&outcome->checks.options));
}

static void judge_commands(const struct kf_outcome *outcome, struct kf_verdict *verdict)
{
    for (size_t i = 0; i < outcome->commands.count; i++) {
        const struct kf_command_end *end = &outcome->commands.items[i];
        bool quit = end->status == 0 && has_quit_at_fault(outcome);
        if (end->stopped || (end->status == 0 && !quit))
            continue;
        char *who = outcome->commands.count > 1
                        ? kf_format("instance %" PRId64 " of the command", end->instance)
                        : kf_strdup("the command");
        add_reason(
            verdict, KF_EXIT_FAILED, KF_ABOUT_COMMAND,
            quit ? kf_format("%s quit %s after fault %" PRId64 ", without having recovered from it",
                             who, kf_duration_show(outcome->impact.quit_after_ms).text,
                             outcome->impact.quit_fault)
            : end->signal > 0 ? kf_format("%s was ended by signal %" PRId64, who, end->signal)
                              : kf_format("%s exited with status %" PRId64, who, end->status));
        free(who);
    }
}

bool kf_command_has_failed(const struct kf_outcome *outcome)
{
    struct kf_verdict verdict = {0};
    judge_commands(outcome, &verdict);
    kf_verdict_free(&verdict);
    return verdict.exit == KF_EXIT_FAILED;
}

static void judge_checks(const struct kf_outcome *outcome, struct kf_verdict *verdict)
{
    const struct kf_check *checks = outcome->checks.all;
    for (size_t i = 0; i < KF_CHECK_COUNT; i++)
        if (kf_check_is_listed(&checks[i]) && kf_check_verdict(&checks[i]) == KF_CHECK_FAILS)
            add_reason(verdict, KF_EXIT_FAILED, KF_ABOUT_CHECKS,
                       kf_format("the check %s failed", checks[i].kind->name));
    for (size_t i = 0; i < KF_CHECK_COUNT; i++)
        if ((checks[i].is_required ||
             (i == KF_CHECK_no_loss && checks[i].is_on && kf_check_is_listed(&checks[i]))) &&
            kf_check_verdict(&checks[i]) == KF_CHECK_IS_SKIPPED)
            add_reason(verdict, KF_EXIT_UNTESTED, KF_ABOUT_CHECKS,
                       kf_format("the check %s was skipped: %s", checks[i].kind->name,
                                 kf_check_skip_reason(&checks[i])));
}

/* The commonest cause is a mistyped group. */
static char *explain_idle_fault(const struct kf_model *model, const struct kf_fault_summary *fault)
{
    struct kf_nearest nearest = {.typed = kf_json_text(fault->rule, "group")};
    if (!nearest.typed || kf_model_group(model, nearest.typed) || model->forgotten_groups ||
        !model->groups.count)
        return kf_format("fault %" PRId64 " never fired", fault->id);
    for (size_t i = 0; i < model->groups.count; i++)
        kf_nearest_offer(&nearest, model->groups.items[i]->id);
    return kf_format("fault %" PRId64 " never fired: no group \"%s\" came through; did you mean "
                     "\"%s\"?",
                     fault->id, nearest.typed, nearest.best);
}

static bool has_finished_script(const struct kf_outcome *outcome)
{
    for (size_t i = 0; i < outcome->posted_scripts.count; i++)
        if (kf_text_equal(outcome->posted_scripts.items[i].state, KF_SCRIPT_DONE))
            return true;
    return kf_text_equal(outcome->script_state, KF_SCRIPT_DONE);
}

static bool has_required_fault(const struct kf_outcome *outcome)
{
    for (size_t i = 0; i < outcome->faults.count; i++)
        if (!json_is_true(json_object_get(outcome->faults.items[i].rule, "optional")))
            return true;
    return false;
}

/* NULL if the faults did test something, or there were none. */
static char *why_untested(const struct kf_outcome *outcome)
{
    const struct kf_impact *impact = &outcome->impact;
    bool is_idle = !impact->hits && !impact->launches && has_finished_script(outcome);
    if (is_idle && outcome->faults.count)
        return kf_strdup("none of the script's faults fired; let it run longer, or aim them at "
                         "calls that the application makes");
    if (is_idle && outcome->script_armed_nothing && !kf_tracker_has_sinks(&outcome->checks.tracker))
        return kf_strdup(
            "the script armed no fault; give it one, or leave out --script to run without faults");
    if (impact->hits && !kf_impact_met_client(impact) &&
        (!impact->saw_client || has_required_fault(outcome)))
        return kf_strdup("the faults met no consumer and no producer; run one through the proxy, "
                         "or aim the faults at its calls");
    if (impact->first_kill && !impact->had_survivor)
        return kf_format("fault %" PRId64 " killed %s, and no other member was there to take over; "
                         "run two or more, as with --instances 2",
                         impact->first_kill, impact->first_victim);
    return NULL;
}

static bool has_lost_events(const struct kf_outcome *outcome)
{
    for (size_t i = 0; i < outcome->gaps.count; i++)
        if (!outcome->gaps.items[i].is_restart)
            return true;
    return false;
}

struct kf_verdict kf_verdict_of(const struct kf_analysis *analysis)
{
    const struct kf_outcome *outcome = &analysis->outcome;
    struct kf_verdict verdict = {0};
    if (outcome->failure)
        add_reason(&verdict, KF_EXIT_ERROR, KF_ABOUT_KAFAULT, kf_strdup(outcome->failure));
    judge_script(outcome, &verdict, KF_SCRIPT_BROKEN, KF_EXIT_ERROR, "has an error");
    judge_script(outcome, &verdict, KF_SCRIPT_FAILED, KF_EXIT_FAILED, "failed");
    if (outcome->abort)
        add_reason(&verdict, KF_EXIT_FAILED, KF_ABOUT_FAULTS, kf_strdup(outcome->abort));
    judge_commands(outcome, &verdict);
    judge_checks(outcome, &verdict);
    if (outcome->damage)
        add_reason(
            &verdict, KF_EXIT_UNTESTED, KF_ABOUT_KAFAULT,
            kf_format("%s; only a whole recording can pass, so use the file as kafault wrote it",
                      outcome->damage));
    if (has_lost_events(outcome))
        add_reason(&verdict, KF_EXIT_UNTESTED, KF_ABOUT_KAFAULT,
                   kf_strdup("events are missing from the recording; --from and --to choose a part "
                             "without a gap"));
    if (outcome->interruption)
        add_reason(&verdict, KF_EXIT_UNTESTED, KF_ABOUT_COMMAND,
                   kf_format("the run was ended by signal %" PRId64
                             "; let the command finish, or end it with --stop-after-script",
                             outcome->interruption));
    judge_script(outcome, &verdict, KF_SCRIPT_SKIPPED, KF_EXIT_UNTESTED, "tested nothing");
    if (!outcome->clients)
        add_reason(&verdict, KF_EXIT_UNTESTED, KF_ABOUT_COMMAND,
                   kf_strdup("no client came through the proxy; is the application's bootstrap "
                             "address the proxy's?"));
    judge_script(outcome, &verdict, KF_SCRIPT_RUNNING, KF_EXIT_UNTESTED, "never finished");
    judge_script(outcome, &verdict, KF_SCRIPT_UNFINISHED, KF_EXIT_UNTESTED, "never finished");
    for (size_t i = 0; i < outcome->faults.count; i++) {
        const struct kf_fault_summary *fault = &outcome->faults.items[i];
        if (!kf_fault_is_satisfied(fault))
            add_reason(&verdict, KF_EXIT_UNTESTED, KF_ABOUT_FAULTS,
                       explain_idle_fault(&analysis->model, fault));
    }
    char *why = verdict.reasons.count ? NULL : why_untested(outcome);
    if (why)
        add_reason(&verdict, KF_EXIT_UNTESTED, KF_ABOUT_FAULTS, why);
    return verdict;
}

const char *kf_verdict_name(enum kf_exit exit)
{
    static const char *const names[] = {
        [KF_EXIT_PASSED] = "pass",
        [KF_EXIT_FAILED] = "fail",
        [KF_EXIT_ERROR] = "error",
        [KF_EXIT_UNTESTED] = "untested",
    };
    return names[exit];
}

void kf_verdict_free(struct kf_verdict *verdict)
{
    for (size_t i = 0; i < verdict->reasons.count; i++)
        free(verdict->reasons.items[i].text);
    free(verdict->reasons.items);
}
