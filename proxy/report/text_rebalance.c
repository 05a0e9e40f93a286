/* One rebalance in the text report. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "report/sorting.h"
#include "report/text.h"

enum { MOST_OTHER_CAUSES = 3, LONGEST_REASON = 280, MOST_ROWS = 12 };

static void add_phrase(struct kf_buffer *line, const char *separator)
{
    kf_buffer_puts(line, line->size ? separator : "");
}

static void add_cause(struct kf_buffer *text, const struct kf_page *page,
                      const struct kf_outcome *outcome, const struct kf_cause *cause)
{
    /* They start with the member's whole name. */
    char *words = kf_cause_words(cause);
    kf_buffer_printf(text, "%s%s%s", cause->member ? kf_page_member(page, cause->member) : "",
                     words + (cause->member ? strlen(cause->member->name) : 0),
                     cause->inferred ? " (inferred)" : "");
    if (kf_text_names_fault(outcome, cause->fault))
        kf_buffer_printf(text, ", after fault %" PRId64, cause->fault);
    free(words);
}

void kf_text_flush(const struct kf_page *page, int indent, const char *label,
                   struct kf_buffer *line)
{
    if (line->size)
        kf_page_line(page, indent, "%s%s", label, kf_buffer_text(line));
    kf_buffer_free(line);
}

/* Members that were lost come first, and are counted apart if there is no room. */
static void write_other_causes(const struct kf_page *page, const struct kf_outcome *outcome,
                               const struct kf_rebalance *rebalance)
{
    struct kf_buffer text = {0};
    for (size_t loss = 0, told = 0; loss <= KF_LOSS_KINDS; loss++) {
        size_t hidden = 0;
        for (size_t i = 0; i < rebalance->also.count; i++) {
            if (kf_loss_index(&rebalance->also.items[i]) != loss)
                continue;
            if (told++ >= MOST_OTHER_CAUSES) {
                hidden++;
                continue;
            }
            add_phrase(&text, "; ");
            add_cause(&text, page, outcome, &rebalance->also.items[i]);
        }
        if (hidden && loss < KF_LOSS_KINDS)
            kf_buffer_printf(&text, "; %zu more %s%s", hidden, KF_LOSSES[loss].noun,
                             kf_plural((int64_t)hidden));
        else if (hidden)
            kf_buffer_printf(&text, "; %zu more came or went", hidden);
    }
    kf_text_flush(page, 4, "meanwhile ", &text);
}

static void write_causes(const struct kf_page *page, const struct kf_outcome *outcome,
                         size_t number, const struct kf_rebalance *rebalance)
{
    struct kf_buffer text = {0};
    add_cause(&text, page, outcome, &rebalance->cause);
    bool ended = rebalance->end_ms != KF_UNKNOWN;
    kf_page_line(page, 2, "Rebalance %zu at %s, %s%s: %s", number,
                 kf_page_time(page, rebalance->start_ms).text, ended ? "took " : "unfinished",
                 ended ? kf_duration_show(rebalance->end_ms - rebalance->start_ms).text : "",
                 kf_buffer_text(&text));
    kf_buffer_free(&text);
    if (rebalance->cause.reason) {
        char *reason = kf_page_clip(rebalance->cause.reason, LONGEST_REASON);
        kf_page_line(page, 4, "it said: \"%s\"", reason);
        free(reason);
    }
    write_other_causes(page, outcome, rebalance);
}

void kf_text_add_moves(struct kf_buffer *line, const struct kf_costs *costs)
{
    add_phrase(line, "; ");
    kf_buffer_printf(line, "%" PRId64 " moved", costs->moved);
    if (costs->moved && costs->fewest_moves == costs->moved)
        kf_buffer_puts(line, ", the fewest possible");
    else if (costs->moved && costs->fewest_moves != KF_UNKNOWN)
        kf_buffer_printf(line, " where %" PRId64 " would do", costs->fewest_moves);
}

void kf_text_add_rereading(struct kf_buffer *line, const struct kf_costs *costs)
{
    if (costs->reread > 0)
        kf_buffer_printf(line, "; %" PRId64 " record%s fetched again", costs->reread,
                         kf_plural(costs->reread));
}

static void write_costs(const struct kf_page *page, const struct kf_rebalance *rebalance)
{
    struct kf_costs costs = KF_NO_COSTS;
    kf_costs_add(&costs, rebalance);
    struct kf_buffer line = {0};
    if (rebalance->slowest && rebalance->members != 1)
        kf_buffer_printf(&line, "slowest: %s, %s", kf_page_member(page, rebalance->slowest),
                         kf_duration_show(rebalance->slowest_ms).text);
    if (rebalance->protocol == KF_PROTOCOL_OTHER && rebalance->generation != KF_UNKNOWN &&
        !costs.first_assigned) {
        add_phrase(&line, "; ");
        kf_buffer_printf(&line, "generation %" PRId64 " has %zu member%s", rebalance->generation,
                         rebalance->members, kf_plural((int64_t)rebalance->members));
    } else if (costs.first_assigned) {
        add_phrase(&line, "; ");
        kf_buffer_printf(
            &line, "%" PRId64 " %s%s assigned for the first time", costs.first_assigned,
            rebalance->protocol == KF_PROTOCOL_OTHER ? "" : "partition",
            rebalance->protocol == KF_PROTOCOL_OTHER ? "of the connectors and tasks"
                                                     : kf_plural(costs.first_assigned));
    }
    if (rebalance->end_ms != KF_UNKNOWN && !rebalance->members) {
        add_phrase(&line, "; ");
        kf_buffer_puts(&line, "no member remained");
    } else if (costs.moved || (!costs.first_assigned && rebalance->fewest_moves != KF_UNKNOWN)) {
        kf_text_add_moves(&line, &costs);
    }
    kf_text_add_rereading(&line, &costs);
    kf_text_flush(page, 4, "", &line);
}

struct row {
    char *partition, *owners;
    const struct kf_reassignment *reassignment;
};

char *kf_text_owner(const struct kf_page *page, const struct kf_member *member)
{
    const char *server = member->streams ? member->streams->application_server : NULL;
    const char *name = kf_page_member(page, member);
    return server ? kf_format("%s (%s)", name, server) : kf_strdup(name);
}

static struct row row_for(const struct kf_page *page, const struct kf_reassignment *reassignment)
{
    char *from =
        kf_reassignment_moves(reassignment) ? kf_text_owner(page, reassignment->from) : NULL;
    char *to = kf_text_owner(page, reassignment->to);
    struct row row = {kf_strdup(kf_page_partition(page, reassignment->partition).text),
                      kf_format("%s%s%s", from ? from : "", from ? " -> " : "", to), reassignment};
    free(from);
    free(to);
    return row;
}

static struct kf_buffer pause_text(const struct kf_reassignment *reassignment)
{
    struct kf_buffer text = {0};
    if (reassignment->paused && !reassignment->to->client)
        kf_buffer_puts(&text, "paused for a time not seen here");
    else if (reassignment->paused && reassignment->awaits_fetch)
        kf_buffer_puts(&text, "paused, and not fetched since");
    else if (reassignment->paused)
        kf_buffer_printf(&text, "paused %s%s", kf_duration_show(reassignment->pause_ms).text,
                         reassignment->inferred ? " (inferred)" : "");
    else
        kf_buffer_puts(&text, "no pause");
    if (reassignment->overlap_ms)
        kf_buffer_printf(&text, ", two readers for %s",
                         kf_duration_show(reassignment->overlap_ms).text);
    return text;
}

static int padding(const char *text, size_t width)
{
    return (int)(width - kf_text_width(text));
}

static void write_rows(const struct kf_page *page, const struct row *rows, size_t count)
{
    size_t partition_width = 0;
    size_t owners_width = 0;
    for (size_t i = 0; i < count; i++) {
        partition_width = KF_MAX(partition_width, kf_text_width(rows[i].partition));
        owners_width = KF_MAX(owners_width, kf_text_width(rows[i].owners));
    }
    bool fits = page->markdown ||
                strlen("    moved      paused 10.0s (inferred)") + partition_width + owners_width <=
                    KF_COLUMNS;
    for (size_t i = 0; i < count; i++) {
        const struct row *row = &rows[i];
        struct kf_buffer pause = pause_text(row->reassignment);
        bool is_aligned = partition_width <= KF_COLUMNS / 2;
        kf_page_line(page, 4, "%-5s  %s%*s  %s%*s%s",
                     kf_reassignment_moves(row->reassignment) ? "moved" : "kept", row->partition,
                     is_aligned ? padding(row->partition, partition_width) : 0, "",
                     fits ? row->owners : "", fits ? padding(row->owners, owners_width) + 2 : 0, "",
                     kf_buffer_text(&pause));
        if (!fits)
            kf_page_line(page, (int)strlen("    moved  "), "%s", row->owners);
        kf_buffer_free(&pause);
        free(row->partition);
        free(row->owners);
    }
}

static int compare_by_pause(const void *left, const void *right)
{
    const struct kf_reassignment *a = *(const struct kf_reassignment *const *)left;
    const struct kf_reassignment *b = *(const struct kf_reassignment *const *)right;
    if (a->pause_ms != b->pause_ms)
        return a->pause_ms > b->pause_ms ? -1 : 1;
    return kf_compare_partitions(a->partition, b->partition);
}

/* If there are too many, those with the longest pauses stand for the rest. */
static void write_reassignments(const struct kf_page *page, const struct kf_rebalance *rebalance,
                                size_t most_rows)
{
    const struct kf_reassignment **reassignments = kf_sorted_reassignments(rebalance);
    size_t count = 0;
    for (size_t i = 0; i < rebalance->reassignments.count; i++)
        if (reassignments[i]->from)
            reassignments[count++] = reassignments[i];
    if (count > most_rows)
        qsort(reassignments, count, sizeof *reassignments, compare_by_pause);
    struct row rows[MOST_ROWS];
    size_t shown = 0;
    size_t hidden[2] = {0};
    for (int moves = 1; moves >= 0; moves--) {
        for (size_t i = 0; i < count; i++) {
            if (kf_reassignment_moves(reassignments[i]) == moves && shown < most_rows)
                rows[shown++] = row_for(page, reassignments[i]);
            else if (kf_reassignment_moves(reassignments[i]) == moves)
                hidden[moves]++;
        }
    }
    write_rows(page, rows, shown);
    if (hidden[0] || hidden[1])
        kf_page_line(page, 4,
                     hidden[0] && hidden[1] ? "and %zu more moved, %zu more kept and paused"
                     : hidden[1]            ? "and %zu more moved"
                                            : "and %zu more kept and paused",
                     hidden[1] ? hidden[1] : hidden[0], hidden[0]);
    free(reassignments);
}

void kf_text_rebalance(const struct kf_page *page, const struct kf_analysis *analysis,
                       const struct kf_rebalance *rebalance, size_t number, size_t most_rows)
{
    write_causes(page, &analysis->outcome, number, rebalance);
    write_costs(page, rebalance);
    write_reassignments(page, rebalance, KF_MIN(most_rows, MOST_ROWS));
}
