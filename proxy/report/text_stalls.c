/* A group's stalls in the text report. Those of one member after one fault share a line. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/partition.h"
#include "report/text.h"
#include "report/totals.h"

enum { MOST_LINES = 4, TOGETHER_MS = 1500, SHORTEST_MS = 1000 };

static int compare_by_length(const void *left, const void *right)
{
    const struct kf_stall *a = left;
    const struct kf_stall *b = right;
    int by_length = kf_compare(b->to_ms - b->from_ms, a->to_ms - a->from_ms);
    return by_length ? by_length
                     : kf_compare((int64_t)a->partition->serial, (int64_t)b->partition->serial);
}

/* One that left when kafault ended the run did not. */
static bool has_quit(const struct kf_outcome *outcome, const struct kf_stall *stall)
{
    const struct kf_registration *registration = kf_member_registration(stall->member);
    return stall->is_open && kf_member_has_left(stall->member) && !stall->inferred &&
           stall->fault == KF_UNKNOWN &&
           (!outcome->stop_ms || !registration || registration->removed_ms < outcome->stop_ms);
}

static void write_stall(const struct kf_page *page, const struct kf_outcome *outcome,
                        const struct kf_stall *stall, size_t partitions)
{
    struct kf_buffer line = {0};
    kf_buffer_printf(&line, "Stall at %s: %s", kf_page_time(page, stall->from_ms).text,
                     kf_page_partition(page, stall->partition).text);
    if (partitions > 1)
        kf_buffer_printf(&line, " and %zu more", partitions - 1);
    kf_buffer_printf(&line, " stood still for %s%s%s",
                     kf_duration_show(stall->to_ms - stall->from_ms).text,
                     stall->is_open ? ", to the end" : "", stall->inferred ? " (inferred)" : "");
    if (stall->member)
        kf_buffer_printf(&line, has_quit(outcome, stall) ? ", after %s quit" : ", with %s",
                         kf_page_member(page, stall->member));
    if (kf_text_names_fault(outcome, stall->fault))
        kf_buffer_printf(&line, ", after fault %" PRId64, stall->fault);
    kf_page_line(page, 2, "%s", kf_buffer_text(&line));
    kf_buffer_free(&line);
}

/* Takes out those that its member had at the same time, and returns how many they were. */
static size_t take_together(kf_stalls *stalls, struct kf_stall first)
{
    size_t before = stalls->count;
    stalls->count = 0;
    for (size_t i = 0; i < before; i++)
        if (stalls->items[i].member != first.member ||
            llabs(stalls->items[i].from_ms - first.from_ms) > TOGETHER_MS)
            stalls->items[stalls->count++] = stalls->items[i];
    return before - stalls->count;
}

static bool is_long(const struct kf_stall *stall)
{
    return stall->to_ms - stall->from_ms >= SHORTEST_MS;
}

/* Takes out the other times that its member stalled after the same fault, or after none. */
static void write_repeats(const struct kf_page *page, kf_stalls *stalls, struct kf_stall longest)
{
    size_t times = 1;
    int64_t first_ms = longest.from_ms;
    int64_t last_ms = longest.from_ms;
    for (size_t i = 0; i < stalls->count && is_long(&stalls->items[i]);) {
        struct kf_stall stall = stalls->items[i];
        if (stall.member != longest.member || stall.fault != longest.fault || stall.is_open) {
            i++;
            continue;
        }
        times++;
        first_ms = KF_MIN(first_ms, stall.from_ms);
        last_ms = KF_MAX(last_ms, stall.from_ms);
        take_together(stalls, stall);
    }
    if (times > 1)
        kf_page_line(page, 4, "the longest of %zu, the first at %s and the last at %s", times,
                     kf_page_time(page, first_ms).text, kf_page_time(page, last_ms).text);
}

void kf_text_stalls(const struct kf_page *page, const struct kf_analysis *analysis,
                    const struct kf_group *group)
{
    kf_stalls stalls = kf_group_stalls(analysis, group);
    if (stalls.count)
        qsort(stalls.items, stalls.count, sizeof *stalls.items, compare_by_length);
    for (size_t lines = 0; stalls.count && is_long(&stalls.items[0]); lines++) {
        struct kf_stall longest = stalls.items[0];
        if (lines == MOST_LINES) {
            kf_page_line(page, 2, "Shorter stalls are left out; --format html or json has all");
            break;
        }
        write_stall(page, &analysis->outcome, &longest, take_together(&stalls, longest));
        write_repeats(page, &stalls, longest);
    }
    free(stalls.items);
}
