#include "report/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/duration.h"
#include "base/text.h"

enum { COLUMNS = 100, MOST_ROWS = 12, MOST_NAMES = 8, MOST_REBALANCES = 20 };

struct page {
    struct kf_buffer *out;
    int64_t start_ms;
};

/* Where to break text that starts at `column`: at the last space that fits, if there is one. */
static size_t line_length(const char *text, size_t column)
{
    size_t last_space = 0;
    size_t at = 0;
    for (; text[at] && (column <= COLUMNS || !last_space); at++) {
        if (text[at] == ' ')
            last_space = at;
        column += ((uint8_t)text[at] & 0xc0) != 0x80;
    }
    return column <= COLUMNS || !last_space ? at : last_space;
}

/* Every line goes through here, so that no name in it can steer the terminal. */
KF_PRINTF(3) static void line(const struct page *page, int indent, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *raw = kf_vformat(format, arguments);
    va_end(arguments);
    struct kf_buffer safe = {0};
    kf_text_add_printable(&safe, raw);
    int margin = indent;
    for (const char *rest = kf_buffer_text(&safe); *rest; margin = indent + 4) {
        size_t length = line_length(rest, (size_t)margin);
        kf_buffer_printf(page->out, "%*s%.*s\n", margin, "", (int)length, rest);
        rest += length + strspn(rest + length, " ");
    }
    kf_buffer_free(&safe);
    free(raw);
}

static void blank_line(const struct page *page)
{
    kf_buffer_puts(page->out, "\n");
}

static struct kf_duration_text since_start(const struct page *page, int64_t at_ms)
{
    return kf_duration_show(KF_MAX(at_ms - page->start_ms, 0));
}

static void write_verdict(const struct page *page, const struct kf_outcome *outcome)
{
    struct kf_verdict verdict = kf_judge(outcome);
    char *name = kf_strdup(kf_verdict_name(verdict.exit));
    for (char *letter = name; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    line(page, 0, "%s after %s, seed %" JSON_INTEGER_FORMAT, name,
         since_start(page, outcome->last_ms).text,
         json_integer_value(json_object_get(outcome->options, "seed")));
    for (size_t i = 0; i < verdict.reasons.count; i++) {
        int indent = 2;
        for (char *rest = verdict.reasons.items[i], *part; (part = strsep(&rest, "\n")); indent = 4)
            line(page, indent, "%s", kf_text_trim(part));
    }
    if (outcome->undecodable)
        line(page, 2, "%" PRId64 " message%s did not decode", outcome->undecodable,
             kf_plural(outcome->undecodable));
    if (!outcome->ended)
        line(page, 2, "the recording stops before the end of its run");
    free(name);
    kf_verdict_free(&verdict);
}

static void write_fault(const struct page *page, const struct kf_fault_tally *fault)
{
    struct kf_buffer rule = {0};
    const char *key;
    json_t *value;
    json_object_foreach (fault->rule, key, value) {
        bool bare = json_is_string(value) && !strchr(json_string_value(value), ' ');
        char *text = bare ? kf_strdup(json_string_value(value))
                          : kf_must(json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9)));
        kf_buffer_printf(&rule, " %s=%s", key, text);
        free(text);
    }
    if (fault->hits)
        line(page, 0, "Fault %" PRId64 ":%s (%" PRId64 " hit%s, from %s)", fault->id,
             kf_buffer_text(&rule), fault->hits, kf_plural(fault->hits),
             since_start(page, fault->first_hit_ms).text);
    else
        line(page, 0, "Fault %" PRId64 ":%s (never fired)", fault->id, kf_buffer_text(&rule));
    kf_buffer_free(&rule);
}

static void write_cause(const struct page *page, size_t number,
                        const struct kf_rebalance *rebalance)
{
    const struct kf_cause *cause = &rebalance->cause;
    struct kf_buffer text = {0};
    if (cause->member)
        kf_buffer_printf(&text, "%s %s", cause->member->name, kf_cause_phrase(cause->kind));
    else
        kf_buffer_puts(&text, "the cause was not seen here");
    if (cause->inferred)
        kf_buffer_puts(&text, " (inferred)");
    if (cause->fault != KF_UNKNOWN)
        kf_buffer_printf(&text, ", after fault %" PRId64, cause->fault);
    bool ended = rebalance->end_ms != KF_UNKNOWN;
    line(page, 2, "Rebalance %zu at %s, %s%s: %s", number,
         since_start(page, rebalance->start_ms).text, ended ? "took " : "unfinished",
         ended ? kf_duration_show(rebalance->end_ms - rebalance->start_ms).text : "",
         kf_buffer_text(&text));
    if (cause->reason)
        line(page, 4, "it said: \"%.300s\"", cause->reason);
    kf_buffer_free(&text);
}

struct row {
    char *partition, *owners;
    const struct kf_handover *handover;
};

static struct row row_for(const struct kf_handover *handover)
{
    return (struct row){
        kf_format("%s/%d", handover->partition->topic, handover->partition->index),
        kf_handover_moves(handover)
            ? kf_format("%s -> %s", handover->from->name, handover->to->name)
            : kf_strdup(handover->to->name),
        handover,
    };
}

static struct kf_buffer pause_text(const struct kf_handover *handover)
{
    struct kf_buffer text = {0};
    if (handover->awaits_fetch)
        kf_buffer_puts(&text, "paused, and not fetched since");
    else
        kf_buffer_printf(&text, "paused %s%s", kf_duration_show(handover->pause_ms).text,
                         handover->pause_inferred ? " (inferred)" : "");
    return text;
}

static int padding(const char *text, size_t width)
{
    return (int)(width - kf_text_width(text));
}

static void write_rows(const struct page *page, const struct row *rows, size_t count)
{
    size_t partition_width = 0;
    size_t owners_width = 0;
    for (size_t i = 0; i < count; i++) {
        partition_width = KF_MAX(partition_width, kf_text_width(rows[i].partition));
        owners_width = KF_MAX(owners_width, kf_text_width(rows[i].owners));
    }
    bool fits = strlen("    moved      paused 10.0s (inferred)") + partition_width + owners_width <=
                COLUMNS;
    for (size_t i = 0; i < count; i++) {
        const struct row *row = &rows[i];
        struct kf_buffer pause = pause_text(row->handover);
        line(page, 4, "%-5s  %s%*s  %s%*s%s", kf_handover_moves(row->handover) ? "moved" : "kept",
             row->partition, padding(row->partition, partition_width), "", fits ? row->owners : "",
             fits ? padding(row->owners, owners_width) + 2 : 0, "", kf_buffer_text(&pause));
        if (!fits)
            line(page, (int)strlen("    moved  "), "%s", row->owners);
        kf_buffer_free(&pause);
        free(row->partition);
        free(row->owners);
    }
}

static void write_handovers(const struct page *page, const struct kf_rebalance *rebalance)
{
    const struct kf_handover **handovers = kf_sorted_handovers(rebalance);
    struct row rows[MOST_ROWS];
    size_t shown = 0;
    size_t first_assigned = 0;
    size_t hidden[2] = {0};
    for (int moves = 1; moves >= 0; moves--) {
        for (size_t i = 0; i < rebalance->handovers.count; i++) {
            if (kf_handover_moves(handovers[i]) != moves)
                continue;
            if (!handovers[i]->from)
                first_assigned++;
            else if (shown < MOST_ROWS)
                rows[shown++] = row_for(handovers[i]);
            else
                hidden[moves]++;
        }
    }
    write_rows(page, rows, shown);
    if (hidden[0] || hidden[1])
        line(page, 4, "and %zu more moved, %zu more kept; --format json lists all", hidden[1],
             hidden[0]);
    if (first_assigned)
        line(page, 4, "%zu partition%s assigned for the first time", first_assigned,
             kf_plural((int64_t)first_assigned));
    if (rebalance->end_ms != KF_UNKNOWN && !rebalance->members)
        line(page, 4, "no member remained");
    free(handovers);
}

static void write_heading(const struct page *page, const struct kf_group *group)
{
    struct kf_buffer names = {0};
    size_t count = 0;
    for (size_t i = 0; i < group->members.count; i++) {
        const struct kf_member *member = group->members.items[i];
        if (member->seats.count && count++ < MOST_NAMES)
            kf_buffer_printf(&names, "%s %s%s", count > 1 ? "," : ":", member->name,
                             member->client ? "" : " (bypasses the proxy)");
    }
    if (count > MOST_NAMES)
        kf_buffer_printf(&names, " and %zu more", count - MOST_NAMES);
    line(page, 0, "Group %s (%s%s%s)%s", group->id, kf_protocol_name(group->protocol),
         group->assignor ? ", " : "", group->assignor ? group->assignor : "",
         kf_buffer_text(&names));
    kf_buffer_free(&names);
}

static void write_group(const struct page *page, const struct kf_group *group)
{
    blank_line(page);
    write_heading(page, group);
    if (!kf_group_is_followed(group))
        line(page, 2,
             "its calls are relayed and recorded; share and streams groups are not explained");
    size_t count = group->rebalances.count;
    size_t first = count > MOST_REBALANCES ? count - MOST_REBALANCES : 0;
    if (first)
        line(page, 2, "%zu earlier rebalance%s left out; --format json lists all", first,
             kf_plural((int64_t)first));
    for (size_t i = first; i < count; i++) {
        if (kf_rebalance_is_told(group->rebalances.items[i])) {
            write_cause(page, i + 1, group->rebalances.items[i]);
            write_handovers(page, group->rebalances.items[i]);
        }
    }
}

void kf_report_text(const struct kf_story *story, struct kf_buffer *out)
{
    const struct kf_outcome *outcome = &story->outcome;
    struct page page = {out, outcome->start_ms};
    write_verdict(&page, outcome);
    if (outcome->faults.count)
        blank_line(&page);
    for (size_t i = 0; i < outcome->faults.count; i++)
        write_fault(&page, &outcome->faults.items[i]);
    for (size_t i = 0; i < story->model.groups.count; i++)
        write_group(&page, story->model.groups.items[i]);
    blank_line(&page);
    line(&page, 0, "%s",
         story->model.groups.count
             ? "A pause ends at the next fetch: kafault sees fetches and commits, not processing."
             : "No consumer group came through the proxy.");
}
