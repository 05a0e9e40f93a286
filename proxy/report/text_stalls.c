/* A group's stalls in the text report. Those that one member has at one time share a line. */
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

static void write_stall(const struct kf_page *page, const struct kf_stall *stall, size_t partitions)
{
    struct kf_buffer line = {0};
    kf_buffer_printf(&line, "Stall at %s: %s", kf_page_time(page, stall->from_ms).text,
                     kf_partition_name(stall->partition).text);
    if (partitions > 1)
        kf_buffer_printf(&line, " and %zu more", partitions - 1);
    kf_buffer_printf(&line, " stood still for %s%s%s",
                     kf_duration_show(stall->to_ms - stall->from_ms).text,
                     stall->is_open ? ", to the end" : "", stall->inferred ? " (inferred)" : "");
    if (stall->member)
        kf_buffer_printf(&line,
                         stall->is_open && kf_member_has_left(stall->member) && !stall->inferred &&
                                 stall->fault == KF_UNKNOWN
                             ? ", after %s quit"
                             : ", with %s",
                         stall->member->name);
    if (stall->fault != KF_UNKNOWN)
        kf_buffer_printf(&line, ", after fault %" PRId64, stall->fault);
    kf_page_line(page, 2, "%s", kf_buffer_text(&line));
    kf_buffer_free(&line);
}

void kf_text_stalls(const struct kf_page *page, const struct kf_analysis *analysis,
                    const struct kf_group *group)
{
    kf_stalls stalls = kf_group_stalls(analysis, group);
    if (stalls.count)
        qsort(stalls.items, stalls.count, sizeof *stalls.items, compare_by_length);
    for (size_t lines = 0;
         stalls.count && stalls.items[0].to_ms - stalls.items[0].from_ms >= SHORTEST_MS; lines++) {
        struct kf_stall longest = stalls.items[0];
        size_t before = stalls.count;
        if (lines == MOST_LINES) {
            kf_page_line(page, 2, "Shorter stalls are left out; --format html or json has all");
            break;
        }
        stalls.count = 0;
        for (size_t i = 0; i < before; i++)
            if (stalls.items[i].member != longest.member ||
                llabs(stalls.items[i].from_ms - longest.from_ms) > TOGETHER_MS)
                stalls.items[stalls.count++] = stalls.items[i];
        write_stall(page, &longest, before - stalls.count);
    }
    free(stalls.items);
}
