#include "report/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "check/verdict.h"
#include "report/producers.h"
#include "report/records.h"
#include "report/totals.h"
#include "report/trouble.h"

enum {
    MOST_REASONS = 12,
    MOST_FAULTS = 8,
    MOST_GROUPS = 8,
    MOST_REBALANCES = 8,
    FEW_FINDINGS = 3,
    MANY_FINDINGS = 20,
};

static void write_verdict(const struct kf_page *page, const struct kf_analysis *analysis)
{
    const struct kf_outcome *outcome = &analysis->outcome;
    static const enum kf_colour colours[] = {[KF_EXIT_PASSED] = KF_GOOD,
                                             [KF_EXIT_FAILED] = KF_BAD,
                                             [KF_EXIT_ERROR] = KF_BAD,
                                             [KF_EXIT_UNTESTED] = KF_WARNING};
    struct kf_verdict verdict = kf_verdict_of(analysis);
    char *name = kf_strdup(kf_verdict_name(verdict.exit));
    for (char *letter = name; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    kf_page_coloured(page, colours[verdict.exit], 0, "%s after %s, seed %" JSON_INTEGER_FORMAT,
                     name, kf_page_time(page, outcome->last_ms).text,
                     kf_json_number(outcome->options, "seed"));
    kf_records_text(page, &outcome->checks.tracker);
    for (size_t i = 0; i < KF_MIN(verdict.reasons.count, MOST_REASONS); i++) {
        int indent = 2;
        for (char *rest = verdict.reasons.items[i].text, *part; (part = strsep(&rest, "\n"));
             indent = 4)
            kf_page_line(page, indent, "%s", kf_text_trim(part));
    }
    if (verdict.reasons.count > MOST_REASONS)
        kf_page_line(page, 2, "and %zu more reasons", verdict.reasons.count - MOST_REASONS);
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

char *kf_evidence_words(const struct kf_finding *finding)
{
    struct kf_buffer words = {0};
    for (size_t i = 0; i < KF_MOST_EVIDENCE; i++) {
        const struct kf_event_ref *event = &finding->events[i];
        const char *error = event->error ? kf_error_name(event->error) : NULL;
        if (event->number)
            kf_buffer_printf(&words, "%sline %" PRId64 " (%s%s%s)", words.size ? ", " : "",
                             event->number, event->what ? event->what : "event", error ? ": " : "",
                             error ? error : "");
    }
    return kf_buffer_text(&words);
}

/* The first finding about a partition has the lowest offset that was passed over. */
static void write_skipped(const struct kf_page *page, const struct kf_check *check)
{
    json_t *told = json_object();
    struct kf_buffer offsets = {0};
    int64_t total = 0;
    for (size_t i = 0; i < check->findings.count; i++) {
        const struct kf_finding *finding = &check->findings.items[i];
        if (!finding->skipped || finding->doubt)
            continue;
        total = kf_saturated_sum(total, finding->skipped);
        char *name = kf_format("%s/%d in %s", finding->topic, finding->partition, finding->group);
        if (!json_object_get(told, name) && json_object_set_new(told, name, json_true()) == 0)
            kf_buffer_printf(&offsets, "%s%s to offset %" PRId64, offsets.size ? ", " : "", name,
                             finding->skipped_from);
        free(name);
    }
    if (total)
        kf_page_line(page, 4, "%" PRId64 " record%s skipped in all. To read them, reset %s", total,
                     total == 1 ? " was" : "s were", kf_buffer_text(&offsets));
    kf_buffer_free(&offsets);
    json_decref(told);
}

static void write_findings(const struct kf_page *page, const struct kf_check *check, size_t most)
{
    bool fails = kf_check_verdict(check) == KF_CHECK_FAILS;
    kf_page_coloured(page, fails ? KF_BAD : KF_WARNING, 2, "%s  %s", fails ? "fail" : "warn",
                     check->kind->name);
    /* Failures come before warnings. */
    for (size_t i = 0, told = 0, count = check->findings.count; i < 2 * count && told < most; i++) {
        const struct kf_finding *finding = &check->findings.items[i % count];
        if (!finding->doubt != (i < count))
            continue;
        told++;
        char *evidence = kf_evidence_words(finding);
        kf_page_line(page, 4, "at %s%s%s: %s", kf_page_time(page, finding->at_ms).text,
                     finding->group ? " in " : "", finding->group ? finding->group : "",
                     finding->message);
        if (*evidence)
            kf_page_line(page, 8, "see %s", evidence);
        free(evidence);
    }
    if (check->findings.count > most)
        kf_page_line(page, 4, "and %s%zu more", check->has_more_findings ? "over " : "",
                     check->findings.count - most);
    write_skipped(page, check);
}

/* Those that were skipped for one reason share a line. */
static void write_skips(const struct kf_page *page, const struct kf_check *checks)
{
    bool is_written[KF_CHECK_COUNT] = {0};
    for (size_t i = 0; i < KF_CHECK_COUNT; i++) {
        const char *reason =
            kf_check_is_listed(&checks[i]) ? kf_check_skip_reason(&checks[i]) : NULL;
        struct kf_buffer names = {0};
        for (size_t j = i; reason && j < KF_CHECK_COUNT; j++) {
            if (is_written[j] || !kf_check_is_listed(&checks[j]) ||
                !kf_text_equal(reason, kf_check_skip_reason(&checks[j])))
                continue;
            kf_buffer_printf(&names, "%s%s", names.size ? ", " : "", checks[j].kind->name);
            is_written[j] = true;
        }
        if (names.size)
            kf_page_line(page, 2, "skipped  %s: %s", kf_buffer_text(&names), reason);
        kf_buffer_free(&names);
    }
}

static void write_checks(const struct kf_page *page, const struct kf_check *checks, bool in_full)
{
    static const char *const verbs[] = {"passed", "warned", "failed", "skipped"};
    size_t counts[KF_COUNT(verbs)] = {0};
    for (size_t i = 0; i < KF_CHECK_COUNT; i++)
        if (kf_check_is_listed(&checks[i]))
            counts[kf_check_verdict(&checks[i])]++;
    struct kf_buffer tally = {0};
    for (size_t i = 0; i < KF_COUNT(verbs); i++)
        if (counts[i])
            kf_buffer_printf(&tally, "%s%zu %s", tally.size ? ", " : "", counts[i], verbs[i]);
    kf_page_gap(page);
    kf_page_line(page, 0, "Checks: %s", kf_buffer_text(&tally));
    kf_buffer_free(&tally);
    for (int fails = 1; fails >= 0; fails--)
        for (size_t i = 0; i < KF_CHECK_COUNT; i++)
            if (checks[i].findings.count && kf_check_has_failed(&checks[i]) == fails)
                write_findings(page, &checks[i], in_full ? MANY_FINDINGS : FEW_FINDINGS);
    write_skips(page, checks);
    for (size_t i = 0; in_full && i < KF_CHECK_COUNT; i++)
        if (kf_check_is_listed(&checks[i]) && kf_check_verdict(&checks[i]) == KF_CHECK_PASSES)
            kf_page_line(page, 2, "pass  %s", checks[i].kind->name);
}

/* An optional fault that never fired is no part of the analysis. */
static void write_faults(const struct kf_page *page, const struct kf_outcome *outcome)
{
    size_t count = 0;
    for (size_t i = 0; i < outcome->faults.count; i++) {
        const struct kf_fault_summary *fault = &outcome->faults.items[i];
        if ((!fault->hits && json_is_true(json_object_get(fault->rule, "optional"))) ||
            ++count > MOST_FAULTS)
            continue;
        if (count == 1)
            kf_page_gap(page);
        char *rule = kf_fault_words(fault);
        if (fault->hits)
            kf_page_line(page, 0, "Fault %" PRId64 ": %s (%" PRId64 " hit%s, from %s)", fault->id,
                         rule, fault->hits, kf_plural(fault->hits),
                         kf_page_time(page, fault->first_hit_ms).text);
        else
            kf_page_line(page, 0, "Fault %" PRId64 ": %s (never fired)", fault->id, rule);
        free(rule);
    }
    if (count > MOST_FAULTS)
        kf_page_line(page, 0, "and %zu more faults", count - MOST_FAULTS);
}

static bool has_finding(const struct kf_check *checks, const struct kf_group *group)
{
    for (size_t i = 0; i < KF_CHECK_COUNT; i++)
        for (size_t f = 0; f < checks[i].findings.count; f++)
            if (kf_text_equal(checks[i].findings.items[f].group, group->id))
                return true;
    return false;
}

static bool is_eventful(const struct kf_analysis *analysis, const struct kf_group *group)
{
    return kf_first_faulted_rebalance(group) || group->fault ||
           has_finding(analysis->outcome.checks.all, group);
}

/* Of many groups, those come first that a fault or a finding is about. */
static void write_groups(const struct kf_page *page, const struct kf_analysis *analysis,
                         const kf_groups *groups)
{
    size_t count = groups->count;
    size_t most_rebalances = KF_MAX(2 * (size_t)MOST_REBALANCES / (count + 1), 2);
    size_t told = 0;
    for (int eventful = 1; eventful >= 0; eventful--) {
        for (size_t i = 0; i < count && told < MOST_GROUPS; i++) {
            const struct kf_group *group = groups->items[i];
            if ((count <= MOST_GROUPS || is_eventful(analysis, group)) != eventful)
                continue;
            kf_text_group(page, analysis, group, most_rebalances);
            told++;
        }
    }
    kf_page_gap(page);
    if (count > told)
        kf_page_line(page, 0, "%zu more group%s left out; --format html or json has all.",
                     count - told, count - told == 1 ? " is" : "s are");
}

void kf_report_text(const struct kf_analysis *analysis, FILE *out, bool has_colour)
{
    struct kf_page page = {out, has_colour, analysis->outcome.start_ms};
    const struct kf_checks *checks = &analysis->outcome.checks;
    kf_groups groups = kf_listed_groups(&analysis->model);
    write_verdict(&page, analysis);
    if (groups.count || checks->all[KF_CHECK_gets_in].findings.count ||
        checks->all[KF_CHECK_transactions_end].has_applied ||
        kf_tracker_has_sinks(&checks->tracker))
        write_checks(&page, checks->all, false);
    kf_record_costs_text(&page, &checks->tracker);
    write_faults(&page, &analysis->outcome);
    kf_trouble_text(&page, analysis);
    kf_producers_text(&page, analysis);
    write_groups(&page, analysis, &groups);
    kf_page_line(&page, 0, "%s",
                 groups.count ? kf_caveat(analysis) : "No consumer group came through the proxy.");
    free(groups.items);
}

void kf_report_checks(const struct kf_analysis *analysis, FILE *out, bool has_colour)
{
    struct kf_page page = {out, has_colour, analysis->outcome.start_ms};
    write_verdict(&page, analysis);
    write_checks(&page, analysis->outcome.checks.all, true);
    kf_page_gap(&page);
    kf_page_line(&page, 0, "%s", kf_caveat(analysis));
}
