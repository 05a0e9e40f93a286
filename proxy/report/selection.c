#include "report/selection.h"

#include <stdlib.h>

#include "base/nearest.h"
#include "base/text.h"
#include "model/pattern.h"
#include "report/excerpt.h"
#include "report/narrowing.h"
#include "report/totals.h"

/* Trouble that goes on in the window is found again there. */
static void restart_check(struct kf_check *check, int64_t from_ms)
{
    while (check->findings.count)
        kf_check_retract(check, check->findings.count - 1);
    kf_map_free(&check->pending, NULL);
    kf_map_free(&check->excused, NULL);
    kf_replace(&check->skip_reason, NULL);
    check->has_more_findings = check->has_applied = false;
    check->since_ms = from_ms;
}

static void open_window(struct kf_selection *selection)
{
    struct kf_outcome *outcome = &selection->whole.outcome;
    selection->has_opened = true;
    if (!outcome->checks.have_begun)
        return;
    for (size_t i = 0; i < KF_CHECK_COUNT; i++)
        restart_check(&outcome->checks.all[i], selection->from_ms);
    outcome->commands.count = 0;
    if (outcome->script_state && !kf_text_equal(outcome->script_state, KF_SCRIPT_RUNNING))
        kf_replace(&outcome->script_state, KF_SCRIPT_STOPPED);
    selection->earlier = kf_counts_so_far(&selection->whole.model);
}

void kf_selection_on_event(void *context, const struct kf_event *event)
{
    struct kf_selection *selection = context;
    if (event->type == KF_EVENT_START && !selection->last_ms) {
        selection->from_ms = kf_moment_place(selection->from, event->at_ms, event->at_ms);
        selection->to_ms = kf_moment_place(selection->to, event->at_ms, INT64_MAX);
        selection->whole.outcome.checks.groups = selection->groups;
        kf_check_options_inherit(&selection->hindsight.outcome.checks.options,
                                 &selection->whole.outcome.checks.options);
    }
    if (event->type != KF_EVENT_TYPES) {
        if (!selection->has_opened && event->at_ms >= selection->from_ms)
            open_window(selection);
        selection->is_cut |= selection->last_ms && event->at_ms > selection->to_ms;
        selection->has_end |= event->type == KF_EVENT_END;
        selection->last_ms = event->at_ms;
    }
    if (!selection->is_cut)
        kf_analysis_on_event(&selection->whole, event);
    if (selection->to.kind)
        kf_analysis_on_event(&selection->hindsight, event);
}

/* What all the recording makes of the same check and group. */
static enum kf_check_verdict final_verdict(const struct kf_check *later, const char *group)
{
    enum kf_check_verdict verdict = later->has_more_findings ? KF_CHECK_FAILS : KF_CHECK_PASSES;
    for (size_t i = 0; i < later->findings.count; i++)
        if (kf_text_equal(later->findings.items[i].group, group))
            verdict =
                KF_MAX(verdict, later->findings.items[i].doubt ? KF_CHECK_WARNS : KF_CHECK_FAILS);
    return verdict;
}

/* A member that was late when the window ended may have gone on a moment after. */
static void apply_hindsight(struct kf_check *check, const struct kf_check *later)
{
    for (size_t i = check->findings.count; i-- > 0;) {
        struct kf_finding *finding = &check->findings.items[i];
        enum kf_check_verdict verdict = final_verdict(later, finding->group);
        /* A strict check would fail on a warning too. */
        if (verdict == KF_CHECK_PASSES && check->is_strict)
            kf_check_retract(check, i);
        else if (verdict != KF_CHECK_FAILS && !finding->doubt)
            kf_finding_add_doubt(finding, "that was resolved after the window");
    }
}

/* What had yet to happen is not held against the window. */
static void cut_short(struct kf_outcome *outcome, int64_t to_ms)
{
    outcome->last_ms = KF_MAX(outcome->last_ms, to_ms);
    if (kf_text_equal(outcome->script_state, KF_SCRIPT_RUNNING))
        kf_replace(&outcome->script_state, KF_SCRIPT_STOPPED);
    for (size_t i = 0; i < outcome->posted_scripts.count; i++)
        if (kf_text_equal(outcome->posted_scripts.items[i].state, KF_SCRIPT_RUNNING))
            kf_replace(&outcome->posted_scripts.items[i].state, KF_SCRIPT_STOPPED);
    if (!outcome->checks.tracker.has_ended)
        kf_replace(&outcome->checks.tracker.problem,
                   "records are judged at the end of a run; leave out --to");
}

static bool check_window(const struct kf_selection *selection, struct kf_error *error)
{
    const struct kf_outcome *outcome = &selection->whole.outcome;
    /* No check judges what comes of ending the run. */
    int64_t end_ms = outcome->stop_ms ? outcome->stop_ms : selection->last_ms;
    bool is_early = selection->to_ms <= outcome->start_ms;
    if (selection->from.kind && selection->to_ms <= selection->from_ms)
        return KF_FAIL(error, "--to must be later than --from");
    if (!is_early && (!selection->from.kind || selection->from_ms < end_ms))
        return true;
    return KF_FAIL(error, "%s is %s, but the run lasted %s, from %s to %s",
                   is_early ? "--to" : "--from",
                   kf_date_show(is_early ? selection->to_ms : selection->from_ms).text,
                   kf_duration_show(end_ms - outcome->start_ms).text,
                   kf_date_show(outcome->start_ms).text, kf_date_show(end_ms).text);
}

/* A group that the cluster kept out altogether is known only by its errors. */
static bool has_group(const struct kf_model *model, const char *pattern, struct kf_nearest *nearest)
{
    json_t *patterns = json_pack("[s]", pattern);
    bool has = false;
    const struct kf_group *group;
    for (size_t i = 0; (group = kf_group_or_readers(model, i)); i++) {
        has |= kf_group_is_listed(group) && kf_patterns_match(patterns, group->id);
        kf_nearest_offer(nearest, kf_group_is_listed(group) ? group->id : NULL);
    }
    for (size_t i = 0; i < model->trouble.of_clients.count; i++) {
        has |= kf_patterns_match(patterns, model->trouble.of_clients.items[i]->group);
        kf_nearest_offer(nearest, model->trouble.of_clients.items[i]->group);
    }
    json_decref(patterns);
    return has;
}

static bool check_group(const struct kf_selection *selection, const char *pattern,
                        struct kf_error *error)
{
    struct kf_nearest nearest = {.typed = pattern};
    if (has_group(&selection->part.model, pattern, &nearest))
        return true;
    if (has_group(&selection->whole.model, pattern, &nearest) || selection->is_cut)
        return KF_FAIL(error, "no group \"%s\" had a member in that part of the recording",
                       pattern);
    if (!nearest.best)
        return KF_FAIL(error, "the recording has no group \"%s\", nor any other", pattern);
    kf_nearest_explain(&nearest, "group", error);
    return false;
}

static bool check_part(const struct kf_selection *selection, struct kf_error *error)
{
    const struct kf_model *model = &selection->part.model;
    for (size_t i = 0; i < json_array_size(selection->groups); i++)
        if (!check_group(selection, json_string_value(json_array_get(selection->groups, i)), error))
            return false;
    return has_group(model, "*", &(struct kf_nearest){.typed = ""}) || model->producers.all.count ||
           model->trouble.of_clients.count ||
           KF_FAIL(error, "no group had a member in that part of the recording");
}

bool kf_selection_end(struct kf_selection *selection, struct kf_error *error)
{
    struct kf_analysis *whole = &selection->whole;
    struct kf_outcome *outcome = &whole->outcome;
    if (selection->is_cut)
        cut_short(outcome, selection->to_ms);
    kf_analysis_end(whole);
    if (selection->is_cut) {
        kf_analysis_end(&selection->hindsight);
        for (size_t i = 0; i < KF_CHECK_COUNT; i++)
            apply_hindsight(&outcome->checks.all[i], &selection->hindsight.outcome.checks.all[i]);
    }
    if (!selection->groups && !selection->from.kind && !selection->to.kind) {
        selection->part = *whole;
        return true;
    }
    if (!check_window(selection, error))
        return false;
    outcome->view = (struct kf_view){selection->groups, outcome->start_ms, selection->is_cut};
    kf_excerpt_take(&selection->part, &whole->model, selection->groups, outcome,
                    selection->from_ms);
    selection->has_excerpt = true;
    selection->part.outcome.is_live = false;
    selection->part.outcome.ended = selection->has_end;
    kf_narrow(&selection->part, selection->earlier);
    return check_part(selection, error);
}

void kf_selection_free(struct kf_selection *selection)
{
    if (selection->has_excerpt) {
        kf_narrowing_free(&selection->part);
        kf_excerpt_free(&selection->part);
    }
    kf_analysis_free(&selection->whole);
    kf_analysis_free(&selection->hindsight);
    json_decref(selection->earlier);
}
