/* One group in the text report. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/partition.h"
#include "report/sorting.h"
#include "report/text.h"
#include "report/totals.h"

enum {
    MOST_NAMES = 8,
    MOST_OTHER_CAUSES = 3,
    MOST_TASKS = 8,
    LONGEST_NAME = 60,
    LONGEST_REASON = 280
};
/* Shared among the rebalances that are told. */
enum { ROWS_FOR_A_GROUP = 32, MOST_ROWS = 12 };

static void add_phrase(struct kf_buffer *line, const char *separator)
{
    kf_buffer_puts(line, line->size ? separator : "");
}

static void add_cause(struct kf_buffer *text, const struct kf_cause *cause)
{
    char *words = kf_cause_words(cause);
    kf_buffer_printf(text, "%s%s", words, cause->inferred ? " (inferred)" : "");
    if (cause->fault != KF_UNKNOWN)
        kf_buffer_printf(text, ", after fault %" PRId64, cause->fault);
    free(words);
}

/* Writes the line if it has any text, and empties it. */
static void flush(const struct kf_page *page, int indent, const char *label, struct kf_buffer *line)
{
    if (line->size)
        kf_page_line(page, indent, "%s%s", label, kf_buffer_text(line));
    kf_buffer_free(line);
}

static void write_causes(const struct kf_page *page, size_t number,
                         const struct kf_rebalance *rebalance)
{
    struct kf_buffer text = {0};
    add_cause(&text, &rebalance->cause);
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
    for (size_t i = 0; i < KF_MIN(rebalance->also.count, MOST_OTHER_CAUSES); i++) {
        add_phrase(&text, "; ");
        add_cause(&text, &rebalance->also.items[i]);
    }
    if (rebalance->also.count > MOST_OTHER_CAUSES)
        kf_buffer_printf(&text, "; %zu more came or went",
                         rebalance->also.count - MOST_OTHER_CAUSES);
    flush(page, 4, "meanwhile ", &text);
}

static void add_moves(struct kf_buffer *line, const struct kf_costs *costs)
{
    add_phrase(line, "; ");
    kf_buffer_printf(line, "%" PRId64 " moved", costs->moved);
    if (costs->moved && costs->fewest_moves == costs->moved)
        kf_buffer_puts(line, ", the fewest possible");
    else if (costs->moved && costs->fewest_moves != KF_UNKNOWN)
        kf_buffer_printf(line, " where %" PRId64 " would do", costs->fewest_moves);
}

static void add_rereading(struct kf_buffer *line, const struct kf_costs *costs)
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
        kf_buffer_printf(&line, "slowest: %s, %s", rebalance->slowest->name,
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
        add_moves(&line, &costs);
    }
    add_rereading(&line, &costs);
    flush(page, 4, "", &line);
}

struct row {
    char *partition, *owners;
    const struct kf_reassignment *reassignment;
};

static char *shown_name(const struct kf_member *member)
{
    const char *server = member->streams ? member->streams->application_server : NULL;
    char *name = server ? kf_format("%s (%s)", member->name, server) : kf_strdup(member->name);
    char *shown = kf_page_clip(name, KF_COLUMNS);
    free(name);
    return shown;
}

static struct row row_for(const struct kf_reassignment *reassignment)
{
    char *topic = kf_page_clip(reassignment->partition->topic, LONGEST_NAME - 10);
    char *from = kf_reassignment_moves(reassignment) ? shown_name(reassignment->from) : NULL;
    char *to = shown_name(reassignment->to);
    struct row row = {kf_connector_in(topic)
                          ? kf_strdup(kf_partition_name(reassignment->partition).text)
                          : kf_format("%s/%d", topic, reassignment->partition->index),
                      kf_format("%s%s%s", from ? from : "", from ? " -> " : "", to), reassignment};
    free(topic);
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
    bool fits = strlen("    moved      paused 10.0s (inferred)") + partition_width + owners_width <=
                KF_COLUMNS;
    for (size_t i = 0; i < count; i++) {
        const struct row *row = &rows[i];
        struct kf_buffer pause = pause_text(row->reassignment);
        kf_page_line(page, 4, "%-5s  %s%*s  %s%*s%s",
                     kf_reassignment_moves(row->reassignment) ? "moved" : "kept", row->partition,
                     padding(row->partition, partition_width), "", fits ? row->owners : "",
                     fits ? padding(row->owners, owners_width) + 2 : 0, "", kf_buffer_text(&pause));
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
                rows[shown++] = row_for(reassignments[i]);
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

static void write_heading(const struct kf_page *page, const struct kf_group *group)
{
    struct kf_buffer names = {0};
    size_t count = 0;
    for (size_t i = 0; i < group->members.count; i++) {
        const struct kf_member *member = group->members.items[i];
        if (kf_member_is_listed(member) && count++ < MOST_NAMES)
            kf_buffer_printf(&names, "%s %s%s", count > 1 ? "," : ":", member->name,
                             !member->client && member->protocol != KF_PROTOCOL_ASSIGN
                                 ? " (bypasses the proxy)"
                             : member->client_state.refusal ? " (refused)"
                                                            : "");
    }
    if (count > MOST_NAMES)
        kf_buffer_printf(&names, " and %zu more", count - MOST_NAMES);
    char *id = kf_page_clip(group->id, 3 * KF_COLUMNS);
    const char *detail = group->protocol == KF_PROTOCOL_OTHER ? group->protocol_type
                         : group->has_no_id                   ? "with no group id"
                                                              : group->assignor;
    kf_page_coloured(page, KF_BOLD, 0, "%s %s (%s%s%s)%s",
                     group->protocol == KF_PROTOCOL_ASSIGN ? "Readers" : "Group", id,
                     kf_protocol_name(group->protocol), detail ? ", " : "", detail ? detail : "",
                     kf_buffer_text(&names));
    kf_buffer_free(&names);
    free(id);
    if (!group->has_read && group->protocol != KF_PROTOCOL_OTHER)
        kf_page_coloured(page, KF_WARNING, 2, "No record was read.");
    struct kf_blind_spot spots[KF_MOST_BLIND_SPOTS];
    for (size_t i = 0, found = kf_group_blind_spots(group, spots); i < found; i++)
        kf_page_coloured(page, KF_WARNING, 2, "Not seen: %s", spots[i].message);
}

struct candidate {
    size_t index;
    bool has_fault;
    int64_t harm_ms;
};

static int compare_by_interest(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->has_fault != b->has_fault)
        return b->has_fault - a->has_fault;
    if (a->harm_ms != b->harm_ms)
        return a->harm_ms > b->harm_ms ? -1 : 1;
    return a->index > b->index ? -1 : 1;
}

static int compare_by_index(const void *left, const void *right)
{
    return ((const struct candidate *)left)->index < ((const struct candidate *)right)->index ? -1
                                                                                              : 1;
}

static void write_rebalances(const struct kf_page *page, const struct kf_analysis *analysis,
                             const struct kf_group *group, size_t most)
{
    struct candidate *candidates = kf_alloc(group->rebalances.count * sizeof *candidates);
    size_t count = 0;
    for (size_t i = 0; i < group->rebalances.count; i++) {
        const struct kf_rebalance *rebalance = group->rebalances.items[i];
        if (!rebalance->confirmed || kf_rebalance_is_shutdown(analysis, rebalance))
            continue;
        struct kf_costs costs = KF_NO_COSTS;
        kf_costs_add(&costs, rebalance);
        bool is_unfinished = rebalance->end_ms == KF_UNKNOWN;
        candidates[count++] = (struct candidate){
            i, is_unfinished || rebalance->cause.fault != KF_UNKNOWN,
            is_unfinished ? INT64_MAX : KF_MAX(costs.longest_ms, costs.longest_pause_ms)};
    }
    size_t told = KF_MIN(count, most);
    qsort(candidates, count, sizeof *candidates, compare_by_interest);
    qsort(candidates, told, sizeof *candidates, compare_by_index);
    for (size_t i = 0; i < told; i++) {
        const struct kf_rebalance *rebalance = group->rebalances.items[candidates[i].index];
        write_causes(page, group->forgotten + candidates[i].index + 1, rebalance);
        write_costs(page, rebalance);
        write_reassignments(page, rebalance,
                            count > most ? 2
                                         : KF_MIN(KF_MAX(ROWS_FOR_A_GROUP / told, 6), MOST_ROWS));
    }
    if (count > told)
        kf_page_line(page, 2, "%zu lesser rebalance%s left out; --format html or json has all",
                     count - told, count - told == 1 ? " is" : "s are");
    free(candidates);
}

static void write_totals(const struct kf_page *page, const struct kf_analysis *analysis,
                         const struct kf_group *group)
{
    struct kf_costs costs = kf_group_costs(analysis, group, 0);
    struct kf_buffer line = {0};
    if (costs.rebalances < 2 && !costs.longest_pause_ms && costs.reread <= 0)
        return;
    if (group->protocol == KF_PROTOCOL_ASSIGN)
        kf_buffer_printf(&line, "%" PRId64 " pause%s", costs.paused, kf_plural(costs.paused));
    else
        kf_buffer_printf(&line, "%" PRId64 " rebalance%s took %s", costs.rebalances,
                         kf_plural(costs.rebalances), kf_duration_show(costs.duration_ms).text);
    if (!kf_group_is_opaque(group) && group->protocol != KF_PROTOCOL_ASSIGN)
        add_moves(&line, &costs);
    if (costs.longest_pause_ms)
        kf_buffer_printf(&line, "; longest pause %s",
                         kf_duration_show(costs.longest_pause_ms).text);
    add_rereading(&line, &costs);
    flush(page, 2, "In all, ", &line);
}

static void write_placement(const struct kf_page *page, const struct kf_analysis *analysis,
                            const struct kf_group *group)
{
    struct kf_buffer line = {0};
    size_t idle = 0;
    for (size_t i = 0; i < group->members.count; i++) {
        const struct kf_member *member = group->members.items[i];
        int64_t idle_ms = kf_member_idle_ms(analysis, member);
        if (idle_ms && idle++ < MOST_NAMES)
            kf_buffer_printf(&line, "%s%s for %s", line.size ? ", " : "", member->name,
                             kf_duration_show(idle_ms).text);
    }
    if (idle > MOST_NAMES)
        kf_buffer_printf(&line, ", and %zu more", idle - MOST_NAMES);
    flush(page, 2, "Idle, with no partition: ", &line);

    struct kf_locality locality = kf_group_locality(group);
    if (locality.partitions >= 0)
        kf_buffer_printf(&line, "%.0f%% of partitions", 100 * locality.partitions);
    if (locality.bytes >= 0)
        kf_buffer_printf(&line, "%s%.0f%% of bytes", line.size ? ", " : "", 100 * locality.bytes);
    flush(page, 2, "From the member's own rack: ", &line);

    size_t count = group->coordinators.count;
    if (count > 1)
        kf_page_line(page, 2, "The coordinator moved %zu time%s, last to broker %" PRId64 " at %s",
                     count - 1, kf_plural((int64_t)count - 1),
                     group->coordinators.items[count - 1].broker,
                     kf_page_time(page, group->coordinators.items[count - 1].from_ms).text);
}

static void add_tasks(struct kf_buffer *line, const struct kf_task **tasks, size_t count,
                      const struct kf_member *member, int64_t at_ms)
{
    for (enum kf_task_role role = KF_TASK_ACTIVE; role <= KF_TASK_WARM_UP; role++) {
        size_t listed = 0;
        for (size_t i = 0; i < count; i++) {
            const struct kf_task *task = tasks[i];
            if (task->member != member || task->role != role || task->from_ms > at_ms ||
                (task->to_ms != KF_UNKNOWN && task->to_ms <= at_ms))
                continue;
            if (!listed)
                kf_buffer_printf(line, "%s%s%s", line->size ? "; " : "", kf_task_role_name(role),
                                 task->inferred ? " (inferred)" : "");
            if (listed++ < MOST_TASKS)
                kf_buffer_printf(line, " %s_%d", task->subtopology, task->partition);
        }
        if (listed > MOST_TASKS)
            kf_buffer_printf(line, " and %zu more", listed - MOST_TASKS);
    }
}

/* As they were after the last rebalance that was not part of a shutdown. */
static void write_tasks(const struct kf_page *page, const struct kf_analysis *analysis,
                        const struct kf_group *group)
{
    int64_t at_ms =
        analysis->outcome.stop_ms ? analysis->outcome.stop_ms : analysis->outcome.last_ms;
    for (size_t i = group->rebalances.count; !group->active.count && i-- > 0;) {
        at_ms = KF_MIN(at_ms, group->rebalances.items[i]->end_ms);
        if (group->rebalances.items[i]->cause.kind != KF_CAUSE_LEFT)
            break;
    }
    size_t count;
    const struct kf_task **tasks = kf_sorted_tasks(group, &count);
    for (size_t i = 0, told = 0; count && i < group->members.count && told < MOST_NAMES; i++) {
        struct kf_buffer line = {0};
        add_tasks(&line, tasks, count, group->members.items[i], at_ms);
        if (line.size && told++ == 0)
            kf_page_line(page, 2, "Tasks at %s:", kf_page_time(page, at_ms).text);
        char *name = shown_name(group->members.items[i]);
        if (line.size)
            kf_page_line(page, 4, "%s: %s", name, kf_buffer_text(&line));
        free(name);
        kf_buffer_free(&line);
    }
    free(tasks);
}

/* What each worker ran, or each reader read, when the run was ended. */
static void write_holdings(const struct kf_page *page, const struct kf_analysis *analysis,
                           const struct kf_group *group)
{
    int64_t at_ms =
        analysis->outcome.stop_ms ? analysis->outcome.stop_ms : analysis->outcome.last_ms;
    bool is_told = group->is_connect || group->protocol == KF_PROTOCOL_ASSIGN;
    for (size_t m = 0, told = 0; is_told && m < group->members.count && told < MOST_NAMES; m++) {
        struct kf_buffer line = {0};
        size_t count = 0;
        for (size_t i = 0; i < group->spans.count; i++) {
            const struct kf_ownership_span *span = &group->spans.items[i];
            if (span->member == group->members.items[m] && span->from_ms <= at_ms &&
                (span->to_ms == KF_UNKNOWN || span->to_ms >= at_ms) && count++ < MOST_TASKS)
                kf_buffer_printf(&line, "%s%s", line.size ? ", " : "",
                                 kf_partition_name(span->partition).text);
        }
        if (count > MOST_TASKS)
            kf_buffer_printf(&line, " and %zu more", count - MOST_TASKS);
        if (count)
            kf_page_line(page, 2, "At the end, %s %s %s", group->members.items[m]->name,
                         group->is_connect ? "ran" : "read", kf_buffer_text(&line));
        told += count > 0;
        kf_buffer_free(&line);
    }
}

void kf_text_group(const struct kf_page *page, const struct kf_analysis *analysis,
                   const struct kf_group *group, size_t most_rebalances)
{
    kf_page_gap(page);
    write_heading(page, group);
    write_rebalances(page, analysis, group, most_rebalances);
    kf_text_stalls(page, analysis, group);
    write_totals(page, analysis, group);
    write_placement(page, analysis, group);
    write_tasks(page, analysis, group);
    write_holdings(page, analysis, group);
}
