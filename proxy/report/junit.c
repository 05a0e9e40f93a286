#include "report/junit.h"

#include <stdlib.h>

#include "base/text.h"
#include "check/verdict.h"
#include "report/junit_suite.h"
#include "report/text.h"

static void add_check(struct kf_junit_suite *suite, const struct kf_check *check,
                      const struct kf_page *page)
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
        kf_markup_add(&details, line);
        kf_buffer_puts(&details, "\n");
        free(line);
        free(evidence);
    }
    const char *name = check->kind->name;
    if (verdict == KF_CHECK_IS_SKIPPED)
        kf_junit_add(suite, "checks", name, KF_JUNIT_SKIPPED, kf_check_skip_reason(check), details);
    else if (verdict == KF_CHECK_FAILS)
        kf_junit_add(suite, "checks", name, KF_JUNIT_FAILURE, check->findings.items[0].message,
                     details);
    else
        kf_junit_add(suite, "checks", name, KF_JUNIT_PASSED, NULL, details);
}

/* A run that tested nothing must not look green, so that is an error here. */
static void add_concern(struct kf_junit_suite *suite, const struct kf_verdict *verdict,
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
        kf_markup_add(&details, reason->text);
        kf_buffer_puts(&details, "\n");
    }
    if (first)
        kf_junit_add(suite, "run", name,
                     first->exit == KF_EXIT_FAILED ? KF_JUNIT_FAILURE : KF_JUNIT_ERROR, first->text,
                     details);
    else if (is_always_listed)
        kf_junit_add(suite, "run", name, KF_JUNIT_PASSED, NULL, details);
}

void kf_report_junit(const struct kf_analysis *analysis, FILE *out)
{
    const struct kf_outcome *outcome = &analysis->outcome;
    struct kf_junit_suite suite = {0};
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

    kf_junit_write(&suite, outcome->start_ms, outcome->last_ms, out);
}
