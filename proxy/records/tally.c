#include "records/tally.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "records/backlog.h"
#include "records/story.h"

enum { MOST_STORIES = 1000, MOST_LOST_RANGES = 100000, FEW_RECORDS = 10 };

/* Where the records end that the application may have been about to handle when it was killed. */
static int64_t decided_end(const struct kf_tracker *tracker,
                           const struct kf_tracked_partition *partition)
{
    size_t count = partition->marks.count;
    while (tracker->was_killed && count &&
           kf_is_missing(tracker, partition->marks.items[count - 1]))
        count--;
    return partition->base + (int64_t)count;
}

static void find_losses(struct kf_tracker *tracker, int32_t index, int64_t committed,
                        size_t first_range)
{
    const struct kf_tracked_partition *partition = &tracker->partitions.items[index];
    size_t last_range[KF_MOST_SINKS] = {0};
    for (int64_t at = partition->base, end = decided_end(tracker, partition); at < end; at++) {
        uint16_t marks = partition->marks.items[at - partition->base];
        if (!kf_is_missing(tracker, marks) || (at >= committed && !(marks & KF_WAS_ACKNOWLEDGED)))
            continue;
        tracker->counts.lost++;
        for (int32_t sink = 0; sink < KF_MOST_SINKS; sink++) {
            struct kf_record_range *last =
                last_range[sink] ? &tracker->ranges.items[last_range[sink] - 1] : NULL;
            if (!(tracker->all_shown & ~marks & KF_SHOWN << sink))
                continue;
            if (last && last->offset + last->count == at) {
                last->count++;
            } else if (tracker->ranges.count - first_range < MOST_LOST_RANGES) {
                const struct kf_offset_step *found = kf_commit_past(partition, at);
                struct kf_offset_step commit = found ? *found : (struct kf_offset_step){0};
                KF_PUSH(&tracker->ranges, (struct kf_record_range){KF_LOST, index, sink, at, 1,
                                                                   commit.event.at_ms, commit});
                last_range[sink] = tracker->ranges.count;
            }
        }
    }
}

/* Those that went missing before the first fault, with no rebalance to explain it. */
static int64_t dropped_in_calm(const struct kf_tracker *tracker, const struct kf_model *model,
                               size_t first_range)
{
    int64_t dropped = 0;
    int64_t fault_ms =
        tracker->disturbances.count ? tracker->disturbances.items[0].from_ms : INT64_MAX;
    for (size_t i = first_range; i < tracker->ranges.count; i++) {
        const struct kf_record_range *range = &tracker->ranges.items[i];
        if (kf_time_past(&tracker->partitions.items[range->partition].fed, range->offset) >=
            fault_ms)
            continue;
        struct kf_record_causes causes = kf_record_causes_of(tracker, model, range);
        dropped +=
            causes.disturbance || causes.rebalance || causes.is_at_shutdown ? 0 : range->count;
    }
    return dropped;
}

static char *problem_of_sink(const struct kf_tracker *tracker, const struct kf_tracked_sink *sink)
{
    if (!sink->shown && tracker->counts.dead_lettered < tracker->counts.fed)
        return kf_format(
            "no record's id ever showed in %s. Have the application write the id there once it has "
            "handled the record%s; "
            "%s. Output that carries no ids, such as an aggregate, cannot be judged",
            sink->name, kf_text_equal(sink->name, "stdout") ? ", and not on standard error" : "",
            tracker->is_source ? "check --source-id"
                               : "if it needs another shape of input, give --feed-value");
    if (sink->shown >= FEW_RECORDS && sink->duplicated >= sink->shown / 10 * 9 &&
        sink->duplicated / 2 > tracker->refetched)
        return kf_format("%s shows nearly every record more than once, with no fault behind that, "
                         "so a line there does not mean that a record is done. "
                         "Choose the lines that do with --sink-match",
                         sink->name);
    return NULL;
}

static char *find_problem(const struct kf_tracker *tracker, const struct kf_model *model,
                          size_t first_range)
{
    if (!tracker->has_ended)
        return kf_strdup("the run ended before the sinks had been read to their ends");
    if (!tracker->counts.fed)
        return kf_format(tracker->is_source
                             ? "the application was given no record of %s; start its producer"
                             : "no record was fed, since the application never read every "
                               "partition of %s; check its topic, or let it run longer",
                         tracker->topic);
    for (size_t i = 0; i < tracker->sinks.count; i++) {
        char *problem = tracker->sinks.items[i].is_dead_letter
                            ? NULL
                            : problem_of_sink(tracker, &tracker->sinks.items[i]);
        if (problem)
            return problem;
    }
    int64_t dropped = dropped_in_calm(tracker, model, first_range);
    if (!dropped)
        return NULL;
    return kf_format("the application dropped %" PRId64
                     " record%s before any fault. If it filters on purpose, feed only what it "
                     "keeps with --feed-value, "
                     "or name where it puts the rest with --dead-letter; otherwise it loses "
                     "records all the time",
                     dropped, kf_plural(dropped));
}

static int compare_ranges(const void *left, const void *right)
{
    const struct kf_record_range *a = left;
    const struct kf_record_range *b = right;
    int orders[] = {(int)b->fate - (int)a->fate, kf_compare(b->count, a->count),
                    a->partition - b->partition, kf_compare(a->offset, b->offset),
                    a->sink - b->sink};
    for (size_t i = 0; i < KF_COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return kf_compare(a->at_ms, b->at_ms);
}

static bool are_of_one_kind(const struct kf_record_range *a, const struct kf_record_range *b)
{
    return a->fate == b->fate && a->sink == b->sink && a->partition == b->partition;
}

static int compare_places(const void *left, const void *right)
{
    const struct kf_record_range *a = left;
    const struct kf_record_range *b = right;
    int orders[] = {(int)a->fate - (int)b->fate, a->sink - b->sink, a->partition - b->partition,
                    kf_compare(a->offset, b->offset), kf_compare(a->count, b->count)};
    for (size_t i = 0; i < KF_COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return kf_compare(a->at_ms, b->at_ms);
}

/* A sink with several partitions shows the records out of order, which breaks up their ranges. */
static void join_neighbours(struct kf_tracker *tracker)
{
    struct kf_record_range *ranges = tracker->ranges.items;
    if (!tracker->ranges.count)
        return;
    qsort(ranges, tracker->ranges.count, sizeof *ranges, compare_places);
    struct kf_record_range *last = ranges;
    for (const struct kf_record_range *next = ranges + 1; next < ranges + tracker->ranges.count;
         next++) {
        if (are_of_one_kind(last, next) && last->offset + last->count == next->offset)
            last->count += next->count;
        else
            *++last = *next;
    }
    tracker->ranges.count = (size_t)(last - ranges) + 1;
}

void kf_tracker_tally(struct kf_tracker *tracker, const struct kf_model *model, int64_t start_ms)
{
    if (tracker->is_judged || !tracker->topic || !kf_tracker_has_sinks(tracker))
        return;
    tracker->is_judged = true;
    join_neighbours(tracker);
    size_t first_range = tracker->ranges.count;
    for (int32_t i = 0;
         tracker->has_ended && !tracker->problem && i < (int32_t)tracker->partitions.count; i++)
        find_losses(tracker, i, kf_committed_by_all(tracker, model, i), first_range);
    /* Which of the missing records wait in a later topic cannot be told, only how many. */
    tracker->counts.lost = KF_MAX(tracker->counts.lost - kf_later_lag(tracker, model), 0);
    if (!tracker->counts.lost)
        tracker->ranges.count = first_range;
    if (!tracker->problem)
        tracker->problem = find_problem(tracker, model, first_range);
    if (tracker->ranges.count)
        qsort(tracker->ranges.items, tracker->ranges.count, sizeof *tracker->ranges.items,
              compare_ranges);
    size_t told[KF_LOST + 1] = {0};
    for (size_t i = 0; i < tracker->ranges.count; i++)
        if (told[tracker->ranges.items[i].fate]++ < MOST_STORIES)
            tracker->ranges.items[i].story =
                kf_record_story(tracker, model, &tracker->ranges.items[i], start_ms);
}

struct kf_record_counts kf_tracker_counts(const struct kf_tracker *tracker)
{
    struct kf_record_counts counts = tracker->counts;
    counts.pending = counts.fed - counts.handled - counts.dead_lettered - counts.lost;
    return counts;
}
