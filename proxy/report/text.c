#include "report/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "check/verdict.h"
#include "diagnosis/kinds.h"
#include "recording/moment.h"
#include "report/diagnoses.h"
#include "report/producers.h"
#include "report/records.h"
#include "report/trouble.h"

enum { MOST_REASONS = 12, MOST_GROUPS = 8, MOST_REBALANCES = 8, FEWEST_REBALANCES = 3 };

/* What part of the recording this is, and when by the clock. */
static void write_view(const struct kf_page *page, const struct kf_outcome *outcome)
{
    const struct kf_view *view = &outcome->view;
    struct kf_buffer line = {0};
    for (size_t i = 0; i < json_array_size(view->groups); i++)
        kf_buffer_printf(&line, "%s%s", i ? ", " : "only ",
                         json_string_value(json_array_get(view->groups, i)));
    kf_buffer_puts(&line, line.size ? ", " : "");
    if (view->origin_ms || view->shows_clock) {
        kf_buffer_printf(&line, "from %s", kf_date_show(outcome->start_ms).text);
        kf_buffer_printf(&line, " to %s", kf_date_show(outcome->last_ms).text);
    }
    if (!view->shows_clock && (outcome->start_ms > page->start_ms || view->is_cut))
        kf_buffer_printf(&line, " (%s to %s of the recording)",
                         kf_page_time(page, outcome->start_ms).text,
                         kf_page_time(page, outcome->last_ms).text);
    kf_text_flush(page, 2, "", &line);
}

static void write_verdict(const struct kf_page *page, const struct kf_diagnoses *diagnoses)
{
    const struct kf_analysis *analysis = diagnoses->analysis;
    const struct kf_outcome *outcome = &analysis->outcome;
    static const enum kf_colour colours[] = {[KF_EXIT_PASSED] = KF_GOOD,
                                             [KF_EXIT_FAILED] = KF_BAD,
                                             [KF_EXIT_ERROR] = KF_BAD,
                                             [KF_EXIT_UNTESTED] = KF_WARNING};
    struct kf_verdict verdict = kf_verdict_of(analysis);
    char *name = kf_strdup(kf_verdict_name(verdict.exit));
    for (char *letter = name; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    char *origin =
        json_object_get(outcome->options, "imported")
            ? kf_strdup("from a capture")
            : kf_format("seed %" JSON_INTEGER_FORMAT, kf_json_number(outcome->options, "seed"));
    kf_page_heading(page, colours[verdict.exit], "%s after %s, %s", name,
                    kf_duration_show(KF_MAX(outcome->last_ms - outcome->start_ms, 0)).text, origin);
    free(origin);
    if (!outcome->view.is_cut || outcome->checks.tracker.has_ended)
        kf_records_text(page, &outcome->checks.tracker);
    if (diagnoses->all.count)
        kf_diagnosis_text(page, diagnoses->all.items[0]);
    write_view(page, outcome);
    for (size_t i = 0; i < KF_MIN(verdict.reasons.count, MOST_REASONS); i++) {
        int indent = 2;
        for (char *rest = verdict.reasons.items[i].text, *part; (part = strsep(&rest, "\n"));
             indent = 4)
            kf_page_line(page, indent, "%s", kf_text_trim(part));
    }
    if (verdict.reasons.count > MOST_REASONS)
        kf_page_line(page, 2, "and %zu more reasons", verdict.reasons.count - MOST_REASONS);
    for (size_t i = 0; i < KF_MIN(outcome->gaps.count, MOST_REASONS); i++) {
        char *words = kf_gap_words(&outcome->gaps.items[i]);
        kf_page_line(page, 2, "gap at %s: %s",
                     kf_page_time(page, outcome->gaps.items[i].from_ms).text, words);
        free(words);
    }
    if (outcome->undecodable)
        kf_page_line(page, 2, "%" PRId64 " message%s did not decode", outcome->undecodable,
                     kf_plural(outcome->undecodable));
    if (json_is_true(json_object_get(outcome->options, "dry_run")))
        kf_page_line(page, 2, "a dry run: faults were counted, and did nothing");
    if (!outcome->ended && !outcome->is_live)
        kf_page_line(page, 2, "the recording stops before the end of its run");
    free(name);
    kf_verdict_free(&verdict);
}

static void write_groups(const struct kf_page *page, const struct kf_analysis *analysis,
                         const kf_ranking *ranking)
{
    size_t most_rebalances =
        KF_MAX(2 * (size_t)MOST_REBALANCES / (ranking->count + 1), FEWEST_REBALANCES);
    size_t count = 0;
    for (size_t i = 0; i < ranking->count; i++)
        if (ranking->items[i].group && count++ < MOST_GROUPS)
            kf_text_group(page, analysis, ranking->items[i].group, most_rebalances);
    kf_page_gap(page);
    if (count > MOST_GROUPS)
        kf_page_line(page, 0, "%zu more group%s left out; --group tells of any one.",
                     count - MOST_GROUPS, count - MOST_GROUPS == 1 ? " is" : "s are");
    kf_page_line(page, 0, "%s",
                 count ? kf_caveat(analysis) : "No consumer group came through the proxy.");
}

static void write_story(const struct kf_page *page, const struct kf_diagnoses *diagnoses,
                        const kf_ranking *ranking)
{
    const struct kf_analysis *analysis = diagnoses->analysis;
    const struct kf_checks *checks = &analysis->outcome.checks;
    if (ranking->count || checks->all[KF_CHECK_gets_in].findings.count ||
        checks->all[KF_CHECK_transactions_end].has_applied ||
        kf_tracker_has_sinks(&checks->tracker))
        kf_text_checks(page, diagnoses, false);
    kf_record_costs_text(page, &checks->tracker);
    kf_text_faults(page, &analysis->outcome);
    kf_trouble_text(page, analysis);
    kf_producers_text(page, analysis);
    write_groups(page, analysis, ranking);
}

static void write_report(const struct kf_page *page, const struct kf_analysis *analysis)
{
    kf_ranking ranking = kf_rank_groups(analysis);
    struct kf_diagnoses diagnoses = kf_diagnose(analysis);
    write_verdict(page, &diagnoses);
    kf_text_overview(page, &ranking, &diagnoses);
    kf_more_diagnoses_text(page, &diagnoses);
    if (analysis->outcome.view.only_checks) {
        kf_text_checks(page, &diagnoses, true);
        kf_page_gap(page);
        kf_page_line(page, 0, "%s", kf_caveat(analysis));
    } else {
        write_story(page, &diagnoses, &ranking);
    }
    kf_diagnoses_free(&diagnoses);
    free(ranking.items);
}

void kf_report_text(const struct kf_analysis *analysis, FILE *out, bool has_colour)
{
    struct kf_page page = kf_page_for(&analysis->outcome, out);
    page.has_colour = has_colour;
    write_report(&page, analysis);
}

void kf_report_markdown(const struct kf_analysis *analysis, FILE *out)
{
    struct kf_markdown markdown = {out};
    struct kf_page page = kf_page_for(&analysis->outcome, out);
    page.markdown = &markdown;
    write_report(&page, analysis);
}
