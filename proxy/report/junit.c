#include "report/junit.h"

#include <stdlib.h>
#include <time.h>

#include "base/text.h"
#include "check/verdict.h"
#include "report/text.h"

enum result { PASSED, FAILURE, ERROR, SKIPPED, RESULTS };

struct suite {
    struct kf_buffer cases;
    size_t counts[RESULTS];
};

/* XML cannot hold control characters or U+FFFE and U+FFFF, even as references. */
static void add_escaped(struct kf_buffer *out, const char *text)
{
    struct kf_buffer printable = {0};
    kf_text_add_printable(&printable, text);
    for (const char *at = kf_buffer_text(&printable); *at; at++) {
        if (strncmp(at, "\xef\xbf\xbe", 3) == 0 || strncmp(at, "\xef\xbf\xbf", 3) == 0) {
            kf_buffer_puts(out, at[2] == '\xbe' ? "\\ufffe" : "\\uffff");
            at += 2;
        } else if (strchr("<>&\"'", *at)) {
            kf_buffer_printf(out, "&#%d;", *at);
        } else {
            kf_buffer_add(out, at, 1);
        }
    }
    kf_buffer_free(&printable);
}

/* `details` is escaped already, and is freed. For a case that passed it is a warning. */
static void add_case(struct suite *suite, const char *group, const char *name, enum result result,
                     const char *message, struct kf_buffer details)
{
    static const char *const tags[] = {"system-out", "failure", "error", "skipped"};
    struct kf_buffer *out = &suite->cases;
    suite->counts[result]++;
    kf_buffer_printf(out, "    <testcase classname=\"kafault.%s\" name=\"%s\" time=\"0\"", group,
                     name);
    if (result == PASSED && !details.size) {
        kf_buffer_puts(out, "/>\n");
    } else {
        kf_buffer_printf(out, ">\n      <%s", tags[result]);
        if (result != PASSED) {
            kf_buffer_puts(out, " message=\"");
            add_escaped(out, message);
            kf_buffer_puts(out, "\"");
        }
        kf_buffer_printf(out, ">%s</%s>\n    </testcase>\n", kf_buffer_text(&details),
                         tags[result]);
    }
    kf_buffer_free(&details);
}

static void add_check(struct suite *suite, const struct kf_check *check, const struct kf_page *page)
{
    enum kf_check_verdict verdict = kf_check_verdict(check);
    struct kf_buffer details = {0};
    for (size_t i = 0; i < check->findings.count; i++) {
        const struct kf_finding *finding = &check->findings.items[i];
        char *evidence = kf_evidence_words(finding);
        char *line =
            kf_format("%s at %s%s%s: %s; see %s", kf_check_verdict_name(verdict),
                      kf_page_time(page, finding->at_ms).text, finding->group ? " in " : "",
                      finding->group ? finding->group : "", finding->message, evidence);
        add_escaped(&details, line);
        kf_buffer_puts(&details, "\n");
        free(line);
        free(evidence);
    }
    const char *name = check->kind->name;
    if (verdict == KF_CHECK_IS_SKIPPED)
        add_case(suite, "checks", name, SKIPPED, kf_check_skip_reason(check), details);
    else if (verdict == KF_CHECK_FAILS)
        add_case(suite, "checks", name, FAILURE, check->findings.items[0].message, details);
    else
        add_case(suite, "checks", name, PASSED, NULL, details);
}

/* A run that tested nothing must not look green, so that is an error here. */
static void add_concern(struct suite *suite, const struct kf_verdict *verdict,
                        enum kf_reason_subject subject, const char *name, bool is_always_listed)
{
    const struct kf_reason *first = NULL;
    struct kf_buffer details = {0};
    for (size_t i = 0; i < verdict->reasons.count; i++) {
        const struct kf_reason *reason = &verdict->reasons.items[i];
        if (reason->subject != subject ||
            (subject == KF_ABOUT_CHECKS && reason->exit == KF_EXIT_FAILED))
            continue;
        first = first ? first : reason;
        add_escaped(&details, reason->text);
        kf_buffer_puts(&details, "\n");
    }
    if (first)
        add_case(suite, "run", name, first->exit == KF_EXIT_FAILED ? FAILURE : ERROR, first->text,
                 details);
    else if (is_always_listed)
        add_case(suite, "run", name, PASSED, NULL, details);
}

void kf_report_junit(const struct kf_analysis *analysis, FILE *out)
{
    const struct kf_outcome *outcome = &analysis->outcome;
    struct suite suite = {0};
    const struct kf_page page = kf_page_for(outcome, out);
    struct kf_verdict verdict = kf_verdict_of(analysis);
    add_concern(&suite, &verdict, KF_ABOUT_KAFAULT, "proxy", true);
    add_concern(&suite, &verdict, KF_ABOUT_COMMAND, "command", outcome->commands.count);
    add_concern(&suite, &verdict, KF_ABOUT_SCRIPT, "script", outcome->script_name);
    add_concern(&suite, &verdict, KF_ABOUT_FAULTS, "faults-fired", outcome->faults.count);
    add_concern(&suite, &verdict, KF_ABOUT_CHECKS, "required-checks-ran", false);
    kf_verdict_free(&verdict);
    for (size_t i = 0; i < KF_CHECK_COUNT; i++)
        if (kf_check_is_listed(&outcome->checks.all[i]))
            add_check(&suite, &outcome->checks.all[i], &page);

    char timestamp[32] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){outcome->start_ms / 1000}, &parts))
        strftime(timestamp, sizeof timestamp, "%Y-%m-%dT%H:%M:%S", &parts);
    const size_t *counts = suite.counts;
    char *totals = kf_format(
        "name=\"kafault\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"%.3f\"",
        counts[PASSED] + counts[FAILURE] + counts[ERROR] + counts[SKIPPED], counts[FAILURE],
        counts[ERROR], (double)KF_MAX(outcome->last_ms - outcome->start_ms, 0) / 1000);
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n"
            "  <testsuite %s skipped=\"%zu\" timestamp=\"%s\">\n%s  </testsuite>\n</testsuites>\n",
            totals, totals, counts[SKIPPED], timestamp, kf_buffer_text(&suite.cases));
    free(totals);
    kf_buffer_free(&suite.cases);
}
