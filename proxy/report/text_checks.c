/* The checks in the text report. Findings that repeat are told once. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "report/diagnoses.h"
#include "report/text.h"

enum { FEW_FINDINGS = 3, MANY_FINDINGS = 20, MOST_GROUPS = 8, MOST_PARTITIONS = 6 };

char *kf_evidence_words(const struct kf_finding *finding)
{
    struct kf_buffer words = {0};
    for (size_t i = 0; i < KF_MOST_EVIDENCE; i++) {
        const struct kf_event_ref *event = &finding->events[i];
        const char *error = event->error ? kf_error_name(event->error) : NULL;
        if (kf_evidence_is_shown(finding->events, i))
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

/* A finding, and the later ones that differ from it only in their numbers. */
struct series {
    const struct kf_finding *first;
    size_t count;
    int64_t last_ms;
    KF_VEC(int32_t) partitions; /* other than the first's */
};
typedef KF_VEC(struct series *) series_list;

static struct kf_buffer key_of(const struct kf_check *check, size_t index)
{
    const struct kf_finding *finding = &check->findings.items[index];
    const char *names[] = {finding->group, finding->member, finding->topic, finding->client};
    struct kf_buffer key = {0};
    /* Where records were lost or skipped, each finding's offsets are needed. */
    kf_buffer_printf(&key, "%zu ", check->kind->judge_records || finding->skipped ? index + 1 : 0);
    for (size_t i = 0; i < KF_COUNT(names); i++)
        kf_buffer_printf(&key, "%s\n", names[i] ? names[i] : "");
    for (const char *at = finding->message; *at; at++)
        if (!isdigit((unsigned char)*at))
            kf_buffer_add(&key, at, 1);
    return key;
}

static void add_to_series(struct series *series, const struct kf_finding *finding)
{
    series->first = series->count++ ? series->first : finding;
    series->last_ms = KF_MAX(series->last_ms, finding->at_ms);
    bool is_known = finding->partition == series->first->partition;
    for (size_t i = 0; i < series->partitions.count; i++)
        is_known |= series->partitions.items[i] == finding->partition;
    if (!is_known)
        KF_PUSH(&series->partitions, finding->partition);
}

/* Failures come before warnings. The caller frees the list and all in it. */
static series_list gather(const struct kf_check *check)
{
    series_list list = {0};
    struct kf_map by_key = {0};
    for (size_t i = 0, count = check->findings.count; i < 2 * count; i++) {
        size_t index = i < count ? i : i - count;
        const struct kf_finding *finding = &check->findings.items[index];
        if (!finding->doubt != (i < count))
            continue;
        struct kf_buffer key = key_of(check, index);
        struct series *series = kf_map_get_or_add(&by_key, kf_buffer_bytes(&key), sizeof *series);
        if (!series->count)
            KF_PUSH(&list, series);
        add_to_series(series, finding);
        kf_buffer_free(&key);
    }
    kf_map_free(&by_key, NULL);
    return list;
}

static void write_repeats(const struct kf_page *page, const struct series *series)
{
    struct kf_buffer line = {0};
    size_t partitions = series->partitions.count;
    if (series->last_ms > series->first->at_ms)
        kf_buffer_printf(&line, ", until %s", kf_page_time(page, series->last_ms).text);
    if (partitions)
        kf_buffer_printf(&line, ", also for %s%s",
                         kf_connector_in(series->first->topic) ? "task" : "partition",
                         kf_plural((int64_t)partitions));
    for (size_t i = 0; i < KF_MIN(partitions, MOST_PARTITIONS); i++)
        kf_buffer_printf(&line, "%s %d", i ? "," : "", series->partitions.items[i]);
    if (partitions > MOST_PARTITIONS)
        kf_buffer_printf(&line, " and %zu more", partitions - MOST_PARTITIONS);
    kf_page_line(page, 8, "%zu like this in all%s", series->count, kf_buffer_text(&line));
    kf_buffer_free(&line);
}

static void write_series(const struct kf_page *page, const struct series *series)
{
    const struct kf_finding *finding = series->first;
    char *evidence = kf_evidence_words(finding);
    kf_page_line(page, 4, "at %s%s%s: %s", kf_page_time(page, finding->at_ms).text,
                 finding->group ? " in " : "", finding->group ? finding->group : "",
                 finding->message);
    if (*evidence)
        kf_page_line(page, 8, "see %s", evidence);
    if (series->count > 1)
        write_repeats(page, series);
    free(evidence);
}

/* Beyond `most`, each further group still gets one, so that no group hides another. */
static void write_findings(const struct kf_page *page, const struct kf_check *check, size_t most)
{
    bool fails = kf_check_verdict(check) == KF_CHECK_FAILS;
    kf_page_coloured(page, fails ? KF_BAD : KF_WARNING, 2, "%s  %s", fails ? "fail" : "warn",
                     check->kind->name);
    series_list list = gather(check);
    struct kf_map groups = {0};
    size_t hidden = 0;
    for (size_t i = 0; i < list.count; i++) {
        struct series *series = list.items[i];
        struct kf_bytes group = kf_text_key(series->first->group ? series->first->group : "");
        if (i < most || (groups.count < MOST_GROUPS && !kf_map_get(&groups, group))) {
            write_series(page, series);
            kf_map_put(&groups, group, &groups);
        } else {
            hidden += series->count;
        }
        free(series->partitions.items);
        free(series);
    }
    if (hidden)
        kf_page_line(page, 4, "and %s%zu more", check->has_more_findings ? "over " : "", hidden);
    else if (check->has_more_findings)
        kf_page_line(page, 4, "and more, which were not kept");
    kf_map_free(&groups, NULL);
    free(list.items);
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

void kf_text_checks(const struct kf_page *page, const struct kf_diagnoses *diagnoses, bool in_full)
{
    const struct kf_check *checks = diagnoses->analysis->outcome.checks.all;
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
    kf_page_heading(page, KF_PLAIN, "Checks: %s", kf_buffer_text(&tally));
    kf_buffer_free(&tally);
    for (int fails = 1; fails >= 0; fails--)
        for (size_t i = 0; i < KF_CHECK_COUNT; i++)
            if (checks[i].findings.count && kf_check_has_failed(&checks[i]) == fails) {
                write_findings(page, &checks[i], in_full ? MANY_FINDINGS : FEW_FINDINGS);
                kf_blame_text(page, diagnoses, &checks[i]);
            }
    write_skips(page, checks);
    for (size_t i = 0; in_full && i < KF_CHECK_COUNT; i++)
        if (kf_check_is_listed(&checks[i]) && kf_check_verdict(&checks[i]) == KF_CHECK_PASSES)
            kf_page_line(page, 2, "pass  %s", checks[i].kind->name);
}
