/* One group in the text report. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/partition.h"
#include "report/diagnoses.h"
#include "report/sorting.h"
#include "report/text.h"
#include "report/totals.h"

enum { MOST_NAMES = 8, MOST_TASKS = 8, SHORT_MEMBER = 12, SHORT_TOPIC = 28 };

static void write_heading(const struct kf_page *page, const struct kf_group *group)
{
    struct kf_buffer names = {0};
    size_t count = 0;
    for (size_t i = 0; i < group->members.count; i++) {
        const struct kf_member *member = group->members.items[i];
        if (kf_member_is_listed(member) && count++ < MOST_NAMES)
            kf_buffer_printf(&names, "%s %s%s", count > 1 ? "," : ":", kf_page_member(page, member),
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
    kf_page_heading(page, KF_BOLD, "%s %s (%s%s%s)%s",
                    group->protocol == KF_PROTOCOL_ASSIGN ? "Readers" : "Group", id,
                    kf_protocol_name(group->protocol), detail ? ", " : "", detail ? detail : "",
                    page->markdown ? "" : kf_buffer_text(&names));
    if (page->markdown && count)
        kf_page_line(page, 2, "Members%s", kf_buffer_text(&names));
    kf_buffer_free(&names);
    free(id);
    if (!group->has_read && group->protocol != KF_PROTOCOL_OTHER)
        kf_page_coloured(page, KF_WARNING, 2, "No record was read.");
    struct kf_blind_spot spots[KF_MOST_BLIND_SPOTS];
    for (size_t i = 0, found = kf_group_blind_spots(group, spots); i < found; i++)
        kf_page_coloured(page, KF_WARNING, 2, "Not seen: %s", spots[i].message);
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
        kf_text_add_moves(&line, &costs);
    if (costs.longest_pause_ms)
        kf_buffer_printf(&line, "; longest pause %s",
                         kf_duration_show(costs.longest_pause_ms).text);
    kf_text_add_rereading(&line, &costs);
    kf_text_flush(page, 2, "In all, ", &line);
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
            kf_buffer_printf(&line, "%s%s for %s", line.size ? ", " : "",
                             kf_page_member(page, member), kf_duration_show(idle_ms).text);
    }
    if (idle > MOST_NAMES)
        kf_buffer_printf(&line, ", and %zu more", idle - MOST_NAMES);
    kf_text_flush(page, 2, "Idle, with no partition: ", &line);

    struct kf_locality locality = kf_group_locality(group);
    if (locality.partitions >= 0)
        kf_buffer_printf(&line, "%.0f%% of partitions", 100 * locality.partitions);
    if (locality.bytes >= 0)
        kf_buffer_printf(&line, "%s%.0f%% of bytes", line.size ? ", " : "", 100 * locality.bytes);
    kf_text_flush(page, 2, "From the member's own rack: ", &line);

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
        char *name = kf_text_owner(page, group->members.items[i]);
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
                                 kf_page_partition(page, span->partition).text);
        }
        if (count > MOST_TASKS)
            kf_buffer_printf(&line, " and %zu more", count - MOST_TASKS);
        if (count)
            kf_page_line(page, 2, "At the end, %s %s %s",
                         kf_page_member(page, group->members.items[m]),
                         group->is_connect ? "ran" : "read", kf_buffer_text(&line));
        told += count > 0;
        kf_buffer_free(&line);
    }
}

/* One of each family shows what all of them have lost. */
static void write_legend(const struct kf_page *page, const struct kf_short_names *names)
{
    const struct kf_short_name *told = NULL;
    for (size_t i = 0; i < names->all.count; i++) {
        const struct kf_short_name *name = names->all.items[i];
        if (!name->is_used || (told && told->family == name->family))
            continue;
        kf_page_line(page, 2, "%s is short for %s", name->shown, name->whole);
        told = name;
    }
}

void kf_text_group(const struct kf_page *run_page, const struct kf_analysis *analysis,
                   const struct kf_group *group, size_t most_rebalances)
{
    struct kf_short_names members = {SHORT_MEMBER};
    struct kf_short_names topics = {SHORT_TOPIC, true};
    for (size_t i = 0; i < group->members.count; i++)
        kf_short_names_add(&members, group->members.items[i]->name);
    for (size_t i = 0; !group->is_connect && i < group->partitions.count; i++)
        kf_short_names_add(&topics, group->partitions.items[i]->topic);
    kf_short_names_shorten(&members);
    kf_short_names_shorten(&topics);
    struct kf_page own = *run_page;
    own.members = &members;
    own.topics = &topics;
    const struct kf_page *page = &own;

    kf_page_gap(page);
    write_heading(page, group);
    kf_text_rebalances(page, analysis, group, most_rebalances);
    kf_text_stalls(page, analysis, group);
    write_totals(page, analysis, group);
    write_placement(page, analysis, group);
    kf_margins_text(page, group);
    write_tasks(page, analysis, group);
    write_holdings(page, analysis, group);
    write_legend(page, &members);
    write_legend(page, &topics);
    kf_short_names_free(&members);
    kf_short_names_free(&topics);
}
