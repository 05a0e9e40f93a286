/* The scorecard as text, Markdown, HTML, JUnit XML and JSON. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "explore/scorecard.h"
#include "report/junit_suite.h"
#include "report/page.h"

static const struct {
    const char *name, *heading;
    enum kf_junit_result junit;
} RESULTS[] = {
    [KF_BROKE] = {"broke", "What broke it", KF_JUNIT_FAILURE},
    [KF_FAILED_ONCE] = {"unconfirmed", "What broke it once, and not again", KF_JUNIT_ERROR},
    [KF_NOT_REACHED] = {"not-reached", "What was never reached", KF_JUNIT_SKIPPED},
    [KF_SURVIVED] = {"survived", "What it survived", KF_JUNIT_PASSED},
    [KF_NOT_TRIED] = {"not-tried", "What there was no time for", KF_JUNIT_SKIPPED},
};
static const char *const FAMILIES[] = {"processes", "output", "group", "brokers", "input", "none"};
static const char *const FAMILY_WORDS[] = {
    "crashes, freezes, restarts and scaling",
    "faults of Produce and of transactions",
    "faults of the group's requests and connections",
    "real restarts of brokers and moves of leaders",
    "faults of Metadata, ListOffsets and Fetch",
    "no fault at all",
};

/* The caller frees it. */
static char *headline(const struct kf_scorecard *card)
{
    char *line = kf_format("%s after %s, seed %" PRId64, kf_verdict_name(card->verdict),
                           kf_duration_show(card->end_ms - card->start_ms).text, card->seed);
    for (char *letter = line; *letter != ' '; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return line;
}

static void write_totals(const struct kf_page *page, const struct kf_scorecard *card,
                         enum kf_result result)
{
    size_t counts[KF_COUNT(FAMILIES)] = {0};
    for (size_t i = 0; i < card->scores.count; i++)
        counts[card->scores.items[i].family] += card->scores.items[i].result == result;
    for (size_t i = 0; i < KF_COUNT(counts); i++)
        if (counts[i])
            kf_page_line(page, 2, "%s: %zu", FAMILY_WORDS[i], counts[i]);
}

static void write_score(const struct kf_page *page, const struct kf_score *score)
{
    kf_page_coloured(page, score->result == KF_BROKE ? KF_BAD : KF_PLAIN, 2, "%s", score->words);
    if (score->failures)
        kf_page_line(page, 4, "It fails %s. See %s", score->failures, score->folder);
    if (score->failures && score->why)
        kf_page_line(page, 4, "In production: %s.", score->why);
}

static void write_text(const struct kf_page *page, const struct kf_scorecard *card)
{
    char *line = headline(card);
    kf_page_heading(page, card->verdict == KF_EXIT_PASSED ? KF_GOOD : KF_BAD, "%s", line);
    free(line);
    if (card->problem)
        kf_page_line(page, 2, "%s", card->problem);
    kf_page_line(page, 2, "The runs drew %zu different reactions from the client.",
                 card->reactions);
    for (enum kf_result result = 0; result < KF_RESULTS; result++) {
        if (!kf_scorecard_count(card, result))
            continue;
        kf_page_gap(page);
        kf_page_heading(page, KF_BOLD, "%s (%zu)", RESULTS[result].heading,
                        kf_scorecard_count(card, result));
        if (result >= KF_SURVIVED)
            write_totals(page, card, result);
        for (size_t i = 0; result < KF_SURVIVED && i < card->scores.count; i++)
            if (card->scores.items[i].result == result)
                write_score(page, &card->scores.items[i]);
    }
    if (card->left_out.count) {
        kf_page_gap(page);
        kf_page_heading(page, KF_BOLD, "What could not be tried");
    }
    for (size_t i = 0; i < card->left_out.count; i++)
        kf_page_line(page, 2, "%s", card->left_out.items[i]);
}

static void add_element(struct kf_buffer *page, const char *tag, const char *text)
{
    kf_buffer_printf(page, "<%s>", tag);
    kf_markup_add(page, text ? text : "");
    kf_buffer_printf(page, "</%s>\n", tag);
}

static void add_table(struct kf_buffer *page, const struct kf_scorecard *card,
                      enum kf_result result)
{
    bool has_failed = result < KF_NOT_REACHED;
    kf_buffer_printf(page,
                     "<details class=\"%s\"%s><summary>%s "
                     "(%zu)</summary>\n<table><tr><th>Faults<th>In production%s\n",
                     RESULTS[result].name, result < KF_NOT_TRIED ? " open" : "",
                     RESULTS[result].heading, kf_scorecard_count(card, result),
                     has_failed ? "<th>It fails<th>Script, recording and output" : "");
    for (size_t i = 0; i < card->scores.count; i++) {
        const struct kf_score *score = &card->scores.items[i];
        const char *cells[] = {score->words, score->why, score->failures, score->folder};
        kf_buffer_puts(page, score->result == result ? "<tr>" : "");
        for (size_t c = 0; score->result == result && c < (has_failed ? KF_COUNT(cells) : 2); c++)
            add_element(page, "td", cells[c]);
    }
    kf_buffer_puts(page, "</table></details>\n");
}

static void write_html(const struct kf_scorecard *card, FILE *out)
{
    struct kf_buffer page = {0};
    kf_buffer_puts(
        &page,
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>kafault report</title>\n"
        "<meta name=\"viewport\" content=\"width=device-width\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
        "'unsafe-inline'\">\n"
        "<style>:root{color-scheme:light dark}body{font:15px/1.5 "
        "system-ui,sans-serif;max-width:75em;margin:2em auto;padding:0 1em}\n"
        "details{margin:1.5em 0;padding-left:1em;border-left:4px solid "
        "#888}summary{font-size:1.2em;font-weight:600}\n"
        ".broke{border-color:#d33}.unconfirmed,.not-reached{border-color:#d90}.survived{border-"
        "color:#2a5}\n"
        "table{border-collapse:collapse;width:100%}th,td{text-align:left;vertical-align:top;"
        "padding:.3em 1em .3em 0;border-top:1px solid #8884}</style>\n");
    char *line = headline(card);
    add_element(&page, "h1", line);
    free(line);
    if (card->problem)
        add_element(&page, "p", card->problem);
    kf_buffer_printf(&page, "<p>The runs drew %zu different reactions from the client.</p>\n",
                     card->reactions);
    for (enum kf_result result = 0; result < KF_RESULTS; result++)
        if (kf_scorecard_count(card, result))
            add_table(&page, card, result);
    if (card->left_out.count)
        add_element(&page, "h2", "What could not be tried");
    for (size_t i = 0; i < card->left_out.count; i++)
        add_element(&page, "p", card->left_out.items[i]);
    fputs(kf_buffer_text(&page), out);
    kf_buffer_free(&page);
}

static void write_junit(const struct kf_scorecard *card, FILE *out)
{
    struct kf_junit_suite suite = {0};
    kf_junit_add(&suite, "explore", "search", card->problem ? KF_JUNIT_ERROR : KF_JUNIT_PASSED,
                 card->problem, (struct kf_buffer){0});
    for (size_t i = 0; i < card->scores.count; i++) {
        const struct kf_score *score = &card->scores.items[i];
        char *message = score->failures
                            ? kf_format("it fails %s; see %s", score->failures, score->folder)
                            : kf_strdup(RESULTS[score->result].name);
        kf_junit_add(&suite, FAMILIES[score->family], score->words, RESULTS[score->result].junit,
                     message, (struct kf_buffer){0});
        free(message);
    }
    kf_junit_write(&suite, card->start_ms, card->end_ms, out);
}

static json_t *clean_json(const char *text)
{
    char *clean = text ? kf_text_clean_copy(text) : NULL;
    json_t *json = json_pack("s?", clean);
    free(clean);
    return json;
}

static void write_json(const struct kf_scorecard *card, FILE *out)
{
    json_t *reasons = card->problem ? json_pack("[o]", clean_json(card->problem)) : json_array();
    json_t *scores = json_array();
    json_t *left_out = json_array();
    for (size_t i = 0; i < card->scores.count; i++) {
        const struct kf_score *score = &card->scores.items[i];
        json_array_append_new(
            scores, json_pack("{s:s, s:s, s:s, s:s?, s:s?, s:o}", "faults", score->words, "family",
                              FAMILIES[score->family], "result", RESULTS[score->result].name,
                              "in_production", score->why, "failures", score->failures, "folder",
                              clean_json(score->folder)));
    }
    for (size_t i = 0; i < card->left_out.count; i++)
        json_array_append_new(left_out, json_string(card->left_out.items[i]));
    json_t *json = json_pack("{s:s, s:o, s:I, s:I, s:I, s:I, s:o, s:o}", "verdict",
                             kf_verdict_name(card->verdict), "reasons", reasons, "start_ms",
                             (json_int_t)card->start_ms, "end_ms", (json_int_t)card->end_ms, "seed",
                             (json_int_t)card->seed, "reactions", (json_int_t)card->reactions,
                             "schedules", scores, "left_out", left_out);
    json_dumpf(kf_must(json), out, JSON_INDENT(2));
    fputc('\n', out);
    json_decref(json);
}

void kf_scorecard_write(const struct kf_scorecard *card, enum kf_format format, FILE *out,
                        bool has_colour)
{
    struct kf_markdown markdown = {out};
    if (format == KF_FORMAT_JSON)
        write_json(card, out);
    else if (format == KF_FORMAT_HTML)
        write_html(card, out);
    else if (format == KF_FORMAT_JUNIT)
        write_junit(card, out);
    else
        write_text(&(struct kf_page){out, has_colour,
                                     .markdown = format == KF_FORMAT_MARKDOWN ? &markdown : NULL},
                   card);
}
