#include "report/records.h"

#include <inttypes.h>

#include "base/text.h"
#include "records/tally.h"

enum { MOST_COSTS = 3 };

static json_t *ranges_json(const struct kf_tracker *tracker)
{
    json_t *ranges = json_array();
    for (size_t i = 0; !tracker->problem && i < tracker->ranges.count; i++) {
        const struct kf_record_range *range = &tracker->ranges.items[i];
        const struct kf_tracked_partition *partition = &tracker->partitions.items[range->partition];
        if (range->story && range->fate != KF_COMMITTED_EARLY)
            json_array_append_new(
                ranges,
                json_pack(
                    "{s:s, s:s, s:s, s:i, s:I, s:I, s:I, s:I, s:s}", "kind",
                    range->fate == KF_LOST ? "lost" : "duplicated", "sink",
                    tracker->sinks.items[range->sink].name, "topic", tracker->topic, "partition",
                    range->partition, "offset", (json_int_t)range->offset, "count",
                    (json_int_t)range->count, "from_ms",
                    (json_int_t)kf_time_past(&partition->fed, range->offset), "to_ms",
                    (json_int_t)kf_time_past(&partition->fed, range->offset + range->count - 1),
                    "message", range->story));
    }
    return ranges;
}

json_t *kf_records_json(const struct kf_tracker *tracker)
{
    if (!kf_tracker_has_sinks(tracker))
        return json_null();
    struct kf_record_counts counts = kf_tracker_counts(tracker);
    json_t *sinks = json_array();
    for (size_t i = 0; i < tracker->sinks.count; i++) {
        const struct kf_tracked_sink *sink = &tracker->sinks.items[i];
        json_array_append_new(sinks,
                              json_pack("{s:s, s:b, s:I, s:I}", "name", sink->name, "dead_letter",
                                        sink->is_dead_letter, "shown", (json_int_t)sink->shown,
                                        "duplicated", (json_int_t)sink->duplicated));
    }
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:s?, s:s, s:o, s:o}", "fed",
                     (json_int_t)counts.fed, "handled", (json_int_t)counts.handled, "lost",
                     (json_int_t)counts.lost, "duplicated", (json_int_t)counts.duplicated,
                     "pending", (json_int_t)counts.pending, "dead_lettered",
                     (json_int_t)counts.dead_lettered, "met_by_faults", (json_int_t)counts.met,
                     "topic", tracker->topic, "guarantee", KF_GUARANTEE_NAMES[tracker->guarantee],
                     "sinks", sinks, "ranges", ranges_json(tracker));
}

void kf_records_text(const struct kf_page *page, const struct kf_tracker *tracker)
{
    if (!kf_tracker_has_sinks(tracker))
        return;
    struct kf_record_counts counts = kf_tracker_counts(tracker);
    struct kf_buffer line = {0};
    kf_buffer_printf(&line,
                     "Records: %" PRId64 " lost, %" PRId64 " duplicated and %" PRId64
                     " pending, of %" PRId64 " %s; %" PRId64 " handled",
                     counts.lost, counts.duplicated, counts.pending, counts.fed,
                     tracker->is_source ? "followed" : "fed", counts.handled);
    if (counts.dead_lettered)
        kf_buffer_printf(&line, ", %" PRId64 " dead-lettered", counts.dead_lettered);
    if (tracker->disturbances.count)
        kf_buffer_printf(&line, "; the faults met %" PRId64 " in flight", counts.met);
    kf_page_coloured(page, counts.lost ? KF_BAD : KF_BOLD, 0, "%s", kf_buffer_text(&line));
    kf_buffer_free(&line);
}

void kf_record_costs_text(const struct kf_page *page, const struct kf_tracker *tracker)
{
    enum kf_record_fate allowed = tracker->guarantee == KF_AT_MOST_ONCE ? KF_LOST : KF_DUPLICATED;
    size_t count = 0;
    for (size_t i = 0;
         tracker->guarantee != KF_EXACTLY_ONCE && !tracker->problem && i < tracker->ranges.count;
         i++) {
        const struct kf_record_range *range = &tracker->ranges.items[i];
        if (range->fate != allowed || !range->story || ++count > MOST_COSTS)
            continue;
        if (count == 1) {
            kf_page_gap(page);
            kf_page_heading(page, KF_PLAIN,
                            "%s, which %s allows:", allowed == KF_LOST ? "Lost" : "Duplicated",
                            KF_GUARANTEE_NAMES[tracker->guarantee]);
        }
        kf_page_line(page, 2, "%s", range->story);
    }
    if (count > MOST_COSTS)
        kf_page_line(page, 2, "and %zu more range%s", count - MOST_COSTS,
                     kf_plural((int64_t)(count - MOST_COSTS)));
}
