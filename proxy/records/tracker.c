#include "records/tracker.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "model/pattern.h"

const char *const KF_GUARANTEE_NAMES[KF_GUARANTEES] = {"at-least-once", "exactly-once",
                                                       "at-most-once"};

enum {
    MOST_PARTITIONS = 1 << 16,
    MOST_MARKS = 250000000,
    MOST_RANGES = 200000,
    FEW_COMMITS = 1024,
    /* Input is told twice a second, so what comes this soon after a hit was there for it. */
    MEETING_MS = 1000,
    /* Two clocks in milliseconds may round in opposite directions. */
    ROUNDING_MS = 2,
};

static void begin(struct kf_tracker *tracker, const struct kf_event *event)
{
    const struct kf_sink_name *sinks = event->workload.sinks.items;
    tracker->topic = kf_strdup(event->workload.topic);
    tracker->is_source = event->workload.is_source;
    for (enum kf_guarantee each = 0; each < KF_GUARANTEES; each++)
        if (kf_text_equal(event->workload.guarantee, KF_GUARANTEE_NAMES[each]))
            tracker->guarantee = each;
    for (size_t i = 0; i < KF_MIN(event->workload.sinks.count, KF_MOST_SINKS); i++) {
        KF_PUSH(&tracker->sinks,
                (struct kf_tracked_sink){kf_text_clean_copy(sinks[i].name ? sinks[i].name : ""),
                                         sinks[i].is_dead_letter});
        tracker->all_shown |= (uint16_t)(sinks[i].is_dead_letter ? 0 : KF_SHOWN << i);
    }
}

/* NULL for an index that no topic has. Partitions may be added while the run lasts. */
static struct kf_tracked_partition *partition_at(struct kf_tracker *tracker, int64_t index)
{
    if (index < 0 || index >= MOST_PARTITIONS)
        return NULL;
    while ((int64_t)tracker->partitions.count <= index)
        KF_PUSH(&tracker->partitions, (struct kf_tracked_partition){0});
    return &tracker->partitions.items[index];
}

static void note_time(kf_offset_times *times, int64_t offset, int64_t at_ms)
{
    struct kf_offset_time *last = times->count ? &times->items[times->count - 1] : NULL;
    if (last && last->at_ms == at_ms)
        last->offset = KF_MAX(last->offset, offset);
    else if (!last || offset > last->offset)
        KF_PUSH(times, (struct kf_offset_time){offset, at_ms});
}

int64_t kf_time_past(const kf_offset_times *times, int64_t offset)
{
    size_t low = 0;
    for (size_t high = times->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (times->items[middle].offset > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low < times->count ? times->items[low].at_ms : 0;
}

static size_t commits_up_to(const kf_offset_steps *commits, int64_t offset)
{
    size_t low = 0;
    for (size_t high = commits->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (commits->items[middle].to > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct kf_offset_step *kf_commit_past(const struct kf_tracked_partition *partition,
                                            int64_t offset)
{
    size_t index = commits_up_to(&partition->commits, offset);
    const struct kf_offset_step *commit =
        index < partition->commits.count ? &partition->commits.items[index] : NULL;
    return commit && commit->from <= offset ? commit : NULL;
}

static void drop_settled_commits(const struct kf_tracker *tracker,
                                 struct kf_tracked_partition *partition)
{
    size_t kept = 0;
    for (size_t i = 0; i < partition->commits.count; i++) {
        struct kf_offset_step commit = partition->commits.items[i];
        bool is_needed = commit.to > kf_input_end(partition);
        for (int64_t at = KF_MAX(commit.from, partition->base); !is_needed && at < commit.to; at++)
            is_needed = kf_is_missing(tracker, partition->marks.items[at - partition->base]);
        if (is_needed)
            partition->commits.items[kept++] = commit;
    }
    partition->commits.count = partition->commits_kept = kept;
}

static void add_commit(struct kf_tracker *tracker, struct kf_tracked_partition *partition,
                       struct kf_offset_step commit)
{
    if (partition->commits.count > 2 * partition->commits_kept + FEW_COMMITS)
        drop_settled_commits(tracker, partition);
    size_t index = commits_up_to(&partition->commits, commit.to);
    KF_PUSH(&partition->commits, commit);
    struct kf_offset_step *place = &partition->commits.items[index];
    memmove(place + 1, place, (partition->commits.count - 1 - index) * sizeof *place);
    *place = commit;
    partition->passed = KF_MAX(partition->passed, commit.to);
    tracker->progress_ms = KF_MAX(tracker->progress_ms, commit.event.at_ms);
}

static void add_input(struct kf_tracker *tracker, struct kf_tracked_partition *partition,
                      const struct kf_offset_range *range, int64_t at_ms)
{
    if (!partition->marks.count)
        partition->base = range->offset;
    int64_t from = KF_MAX(range->offset, kf_input_end(partition));
    int64_t to = range->offset + range->count;
    if (to - kf_input_end(partition) > (int64_t)(MOST_MARKS - tracker->mark_count)) {
        kf_replace(
            &tracker->problem,
            "the input spans more than 250 million offsets, which is more than kafault follows");
        return;
    }
    for (int64_t at = kf_input_end(partition); at < to; at++, tracker->mark_count++)
        KF_PUSH(&partition->marks, at >= from ? KF_IS_INPUT : 0);
    note_time(&partition->fed, to, at_ms);
    tracker->counts.fed += KF_MAX(to - from, 0);
    size_t count = tracker->disturbances.count;
    for (size_t i = count; i-- > 0;) {
        if (at_ms <= tracker->disturbances.items[i].to_ms + MEETING_MS) {
            tracker->counts.met += KF_MAX(to - from, 0);
            break;
        }
    }
}

/* Adds one record to the partition's last range of its kind, or begins another. */
static void add_to_range(struct kf_tracker *tracker, struct kf_tracked_partition *partition,
                         struct kf_record_range one)
{
    size_t *number = &partition->last_range[one.sink][one.fate];
    struct kf_record_range *last = *number ? &tracker->ranges.items[*number - 1] : NULL;
    if (last && last->offset + last->count == one.offset) {
        last->count++;
    } else if (tracker->ranges.count < MOST_RANGES) {
        KF_PUSH(&tracker->ranges, one);
        *number = tracker->ranges.count;
    }
}

static void show_first(struct kf_tracker *tracker, struct kf_tracked_partition *partition,
                       const struct kf_offset_range *range, int64_t offset)
{
    uint16_t *marks = &partition->marks.items[offset - partition->base];
    struct kf_tracked_sink *sink = &tracker->sinks.items[range->sink];
    bool was_missing = kf_is_missing(tracker, *marks);
    *marks |=
        (uint16_t)(KF_SHOWN << range->sink | (sink->is_dead_letter ? KF_WAS_DEAD_LETTERED : 0));
    sink->shown++;
    if (was_missing && !kf_is_missing(tracker, *marks))
        ++*(sink->is_dead_letter ? &tracker->counts.dead_lettered : &tracker->counts.handled);
    const struct kf_offset_step *commit =
        range->at_ms && offset < partition->passed ? kf_commit_past(partition, offset) : NULL;
    if (commit && was_missing && commit->event.at_ms + ROUNDING_MS <= range->at_ms)
        add_to_range(tracker, partition,
                     (struct kf_record_range){KF_COMMITTED_EARLY, (int32_t)range->partition,
                                              (int32_t)range->sink, offset, 1, range->at_ms,
                                              *commit});
}

static void add_output(struct kf_tracker *tracker, struct kf_tracked_partition *partition,
                       const struct kf_offset_range *range, int64_t at_ms)
{
    if (range->sink < 0 || range->sink >= (int64_t)tracker->sinks.count)
        return;
    struct kf_tracked_sink *sink = &tracker->sinks.items[range->sink];
    int64_t to = KF_MIN(range->offset + range->count, kf_input_end(partition));
    int64_t shown_before = sink->shown;
    sink->has_times |= range->at_ms != 0;
    for (int64_t at = KF_MAX(range->offset, partition->base); at < to; at++) {
        uint16_t marks = partition->marks.items[at - partition->base];
        if (marks & KF_IS_INPUT && !(marks & KF_SHOWN << range->sink)) {
            show_first(tracker, partition, range, at);
        } else if (marks & KF_IS_INPUT && !sink->is_dead_letter) {
            sink->duplicated++;
            tracker->counts.duplicated++;
            add_to_range(tracker, partition,
                         (struct kf_record_range){KF_DUPLICATED, (int32_t)range->partition,
                                                  (int32_t)range->sink, at, 1, range->at_ms});
        }
    }
    if (sink->shown == shown_before)
        return;
    tracker->progress_ms = at_ms;
    if (!range->at_ms)
        return;
    note_time(&partition->shown, to, at_ms);
    if (!tracker->disturbances.count)
        tracker->usual_delay_ms =
            KF_MAX(tracker->usual_delay_ms, at_ms - kf_time_past(&partition->fed, range->offset));
}

static void add_acknowledgement(struct kf_tracker *tracker, struct kf_tracked_partition *partition,
                                const struct kf_offset_range *range, struct kf_event_ref now)
{
    int64_t to = range->offset + range->count;
    for (int64_t at = KF_MAX(range->offset, partition->base);
         at < KF_MIN(to, kf_input_end(partition)); at++)
        partition->marks.items[at - partition->base] |= KF_WAS_ACKNOWLEDGED;
    now.at_ms = range->at_ms;
    now.what = "acknowledged";
    add_commit(tracker, partition, (struct kf_offset_step){range->offset, to, NULL, now});
}

static void on_ranges(struct kf_tracker *tracker, const struct kf_model *model,
                      const struct kf_event *event)
{
    const struct kf_offset_range *ranges = event->workload.ranges.items;
    for (const struct kf_offset_range *range = ranges;
         range && range < ranges + event->workload.ranges.count; range++) {
        struct kf_tracked_partition *partition = partition_at(tracker, range->partition);
        if (!partition || range->offset < 0 || range->count <= 0 ||
            range->offset > INT64_MAX - range->count)
            continue;
        if (event->type == KF_EVENT_INPUT)
            add_input(tracker, partition, range, event->at_ms);
        else if (event->type == KF_EVENT_OUTPUT)
            add_output(tracker, partition, range, event->at_ms);
        else
            add_acknowledgement(tracker, partition, range, model->now);
    }
}

static void disturb(struct kf_tracker *tracker, int64_t fault, int64_t at_ms, bool may_begin)
{
    for (size_t i = tracker->disturbances.count; fault && i-- > 0;) {
        if (tracker->disturbances.items[i].fault == fault) {
            tracker->disturbances.items[i].to_ms = at_ms;
            return;
        }
    }
    if (!may_begin)
        return;
    for (size_t i = 0; !tracker->disturbances.count && i < tracker->partitions.count; i++) {
        const struct kf_tracked_partition *partition = &tracker->partitions.items[i];
        tracker->counts.met +=
            KF_MAX(kf_input_end(partition) - KF_MAX(partition->passed, partition->base), 0);
    }
    KF_PUSH(&tracker->disturbances, (struct kf_disturbance){fault, at_ms, at_ms});
}

void kf_tracker_on_event(struct kf_tracker *tracker, const struct kf_model *model,
                         const struct kf_event *event)
{
    bool is_own = kf_event_is_of_workload(event) && event->workload.scope == tracker->scope;
    if (is_own && event->type == KF_EVENT_WORKLOAD && !tracker->topic && !tracker->sinks.count)
        begin(tracker, event);
    if (!tracker->topic || tracker->has_ended)
        return;
    if (is_own && event->type == KF_EVENT_WORKLOAD_END) {
        tracker->has_ended = true;
        tracker->was_killed = event->workload.was_killed;
        if (!tracker->problem && event->workload.problem)
            tracker->problem = kf_text_clean_copy(event->workload.problem);
    } else if (is_own) {
        on_ranges(tracker, model, event);
    } else if (event->type == KF_EVENT_LAUNCH) {
        disturb(tracker, 0, event->at_ms, true);
    } else if ((event->type == KF_EVENT_HIT || event->type == KF_EVENT_FAULT_END) &&
               !model->stop_ms && !kf_text_equal(event->fault.action, KF_ACTION_COUNT)) {
        disturb(tracker, event->fault.id, event->at_ms, event->type == KF_EVENT_HIT);
    }
}

static const char *keep_name(struct kf_tracker *tracker, const struct kf_member *member)
{
    char *name = member ? kf_map_get(&tracker->names, kf_text_key(member->name)) : NULL;
    if (member && !name)
        kf_map_put(&tracker->names, kf_text_key(member->name), name = kf_strdup(member->name));
    return name;
}

void kf_tracker_on_observation(struct kf_tracker *tracker, const struct kf_observation *observation)
{
    bool reads =
        observation->kind == KF_OBSERVED_FIRST_FETCH || observation->kind == KF_OBSERVED_JUMP;
    if (!tracker->topic || tracker->has_ended ||
        (!reads && observation->kind != KF_OBSERVED_COMMIT) || observation->offset < 0 ||
        observation->group->has_no_id ||
        strcmp(observation->partition->topic, tracker->topic) != 0 ||
        !kf_patterns_match(tracker->groups, observation->group->id))
        return;
    struct kf_tracked_partition *partition = partition_at(tracker, observation->partition->index);
    struct kf_offset_step step = {observation->offset, INT64_MAX,
                                  keep_name(tracker, observation->member), observation->event};
    if (partition && reads) {
        if (partition->reads.count)
            partition->reads.items[partition->reads.count - 1].to = observation->from;
        KF_PUSH(&partition->reads, step);
        tracker->refetched = kf_saturated_sum(tracker->refetched,
                                              KF_MAX(observation->from - observation->offset, 0));
    } else if (partition && observation->offset > partition->passed) {
        /* A transaction's offsets count from its end, which is the event at hand. */
        if (!kf_text_equal(step.event.what, kf_apis[KF_API_END_TXN].name))
            step.event.at_ms = observation->received_ms;
        add_commit(tracker, partition,
                   (struct kf_offset_step){partition->passed, observation->offset, step.member,
                                           step.event});
    }
}

void kf_tracker_free(struct kf_tracker *tracker)
{
    for (size_t i = 0; i < tracker->partitions.count; i++) {
        const struct kf_tracked_partition *partition = &tracker->partitions.items[i];
        free(partition->marks.items);
        free(partition->fed.items);
        free(partition->shown.items);
        free(partition->commits.items);
        free(partition->reads.items);
    }
    for (size_t i = 0; i < tracker->sinks.count; i++)
        free(tracker->sinks.items[i].name);
    for (size_t i = 0; i < tracker->ranges.count; i++)
        free(tracker->ranges.items[i].story);
    kf_map_free(&tracker->names, free);
    free(tracker->partitions.items);
    free(tracker->sinks.items);
    free(tracker->ranges.items);
    free(tracker->disturbances.items);
    free(tracker->topic);
    free(tracker->problem);
}
