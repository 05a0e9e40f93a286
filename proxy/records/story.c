#include "records/story.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/duration.h"
#include "base/text.h"
#include "model/partition.h"

/* Input and output are told twice a second. */
enum { SLACK_MS = 1000 };

/* The first of the readings from `index` on that took in the offset, or else their count. */
static size_t reading_of(const kf_offset_steps *reads, size_t index, int64_t offset)
{
    while (index < reads->count &&
           (reads->items[index].from > offset || reads->items[index].to <= offset))
        index++;
    return index;
}

static int64_t over_ms(const struct kf_tracker *tracker, const struct kf_record_range *range,
                       int64_t fed_ms)
{
    const struct kf_tracked_partition *partition = &tracker->partitions.items[range->partition];
    int64_t last = range->offset + range->count - 1;
    size_t again = reading_of(&partition->reads, reading_of(&partition->reads, 0, last) + 1, last);
    if (range->fate == KF_DUPLICATED && again < partition->reads.count)
        return partition->reads.items[again].event.at_ms;
    if (range->fate != KF_LOST)
        return range->at_ms ? range->at_ms : INT64_MAX;
    /* A lost record could have been handled until later ones were, or for as long as others took.
     */
    int64_t passed_ms = kf_time_past(&partition->shown, last + 1);
    const struct kf_offset_step *commit =
        partition->shown.count ? NULL : kf_commit_past(partition, last);
    passed_ms = commit ? commit->event.at_ms + 5 * SLACK_MS : passed_ms;
    return passed_ms ? KF_MAX(passed_ms, fed_ms + tracker->usual_delay_ms) + SLACK_MS : INT64_MAX;
}

static void find_rebalance(struct kf_record_causes *causes, const struct kf_group *group,
                           int64_t from_ms, int64_t to_ms)
{
    for (size_t i = 0; !causes->rebalance && i < group->rebalances.count; i++) {
        const struct kf_rebalance *rebalance = group->rebalances.items[i];
        bool is_shutdown = group->model->stop_ms && rebalance->start_ms >= group->model->stop_ms;
        /* The first one gave out the partitions, before there was any input. */
        if (rebalance->stable_before_ms && !is_shutdown && rebalance->start_ms <= to_ms &&
            (rebalance->end_ms == KF_UNKNOWN || rebalance->end_ms >= from_ms)) {
            causes->rebalance = rebalance;
            causes->rebalance_number = group->forgotten + i + 1;
        }
    }
}

struct kf_record_causes kf_record_causes_of(const struct kf_tracker *tracker,
                                            const struct kf_model *model,
                                            const struct kf_record_range *range)
{
    struct kf_record_causes causes = {0};
    int64_t fed_ms = kf_time_past(&tracker->partitions.items[range->partition].fed, range->offset);
    int64_t from_ms = fed_ms - SLACK_MS;
    int64_t to_ms = over_ms(tracker, range, fed_ms);
    for (size_t i = 0; kf_group_or_readers(model, i); i++)
        if (kf_group_partition(kf_group_or_readers(model, i), tracker->topic, range->partition))
            find_rebalance(&causes, kf_group_or_readers(model, i), from_ms, to_ms);
    for (size_t i = 0; !causes.disturbance && i < tracker->disturbances.count; i++) {
        const struct kf_disturbance *each = &tracker->disturbances.items[i];
        if ((each->from_ms <= to_ms && each->to_ms >= from_ms) ||
            (causes.rebalance && causes.rebalance->cause.fault == each->fault))
            causes.disturbance = each;
    }
    causes.is_at_shutdown = model->stop_ms && to_ms >= model->stop_ms;
    return causes;
}

struct teller {
    struct kf_buffer text;
    int64_t start_ms;
    const char *them;
};

static struct kf_duration_text time_of(const struct teller *teller, int64_t at_ms)
{
    return kf_duration_show(KF_MAX(at_ms - teller->start_ms, 0));
}

static void tell_causes(struct teller *teller, struct kf_record_causes causes)
{
    const struct kf_disturbance *disturbance = causes.disturbance;
    if (disturbance && disturbance->fault)
        kf_buffer_printf(&teller->text, "; fault %" PRId64 " hit at %s", disturbance->fault,
                         time_of(teller, disturbance->from_ms).text);
    else if (disturbance)
        kf_buffer_printf(&teller->text, "; an instance was started at %s",
                         time_of(teller, disturbance->from_ms).text);
    if (causes.rebalance) {
        char *words = kf_cause_words(&causes.rebalance->cause);
        kf_buffer_printf(&teller->text, "; in rebalance %zu at %s, %s", causes.rebalance_number,
                         time_of(teller, causes.rebalance->start_ms).text, words);
        free(words);
    }
    if (!disturbance && !causes.rebalance)
        kf_buffer_puts(&teller->text, causes.is_at_shutdown
                                          ? "; the command was told to end"
                                          : "; no fault and no rebalance came between");
}

static void tell_next_reader(struct teller *teller, const kf_offset_steps *reads,
                             const struct kf_record_range *range, size_t first)
{
    size_t again = first < reads->count ? reading_of(reads, first + 1, range->offset) : first;
    size_t next = first < reads->count ? first + 1 : 0;
    while (next < reads->count && reads->items[next].from <= range->offset)
        next++;
    if (again < reads->count)
        kf_buffer_printf(&teller->text, "; %s fetched %s again at %s", reads->items[again].member,
                         teller->them, time_of(teller, reads->items[again].event.at_ms).text);
    else if (range->fate == KF_LOST && next < reads->count)
        kf_buffer_printf(&teller->text, "; %s went on from offset %" PRId64 " at %s",
                         reads->items[next].member, reads->items[next].from,
                         time_of(teller, reads->items[next].event.at_ms).text);
    else if (range->fate == KF_DUPLICATED && reads->count)
        kf_buffer_printf(
            &teller->text,
            "; no one fetched %s again, so the application or its producer repeated %s",
            teller->them, teller->them);
}

char *kf_record_story(const struct kf_tracker *tracker, const struct kf_model *model,
                      const struct kf_record_range *range, int64_t start_ms)
{
    static const char *const fates[] = {[KF_DUPLICATED] = "showed again in",
                                        [KF_COMMITTED_EARLY] = "reached",
                                        [KF_LOST] = "never reached"};
    const kf_offset_steps *reads = &tracker->partitions.items[range->partition].reads;
    struct teller teller = {.start_ms = start_ms, .them = range->count == 1 ? "it" : "them"};
    kf_buffer_printf(&teller.text, "%s/%d offset%s %" PRId64, tracker->topic, range->partition,
                     kf_plural(range->count), range->offset);
    if (range->count > 1)
        kf_buffer_printf(&teller.text, " to %" PRId64 " (%" PRId64 " records)",
                         range->offset + range->count - 1, range->count);
    kf_buffer_printf(&teller.text, " %s %s", fates[range->fate],
                     tracker->sinks.items[range->sink].name);
    const char *committer = range->commit.member ? range->commit.member : "the application";
    if (range->fate == KF_COMMITTED_EARLY) {
        kf_buffer_printf(
            &teller.text,
            " only after %s had committed %s, the first by %s; a crash in between would lose %s",
            committer, teller.them, kf_duration_show(range->at_ms - range->commit.event.at_ms).text,
            teller.them);
        return kf_buffer_text(&teller.text);
    }
    size_t first = reading_of(reads, 0, range->offset);
    if (reads->count)
        kf_buffer_printf(&teller.text, ": %s fetched %s",
                         first < reads->count ? reads->items[first].member : "no one", teller.them);
    if (range->commit.event.number)
        kf_buffer_printf(&teller.text, "%s %s committed %s at %s", reads->count ? ";" : ":",
                         committer, teller.them, time_of(&teller, range->commit.event.at_ms).text);
    tell_causes(&teller, kf_record_causes_of(tracker, model, range));
    tell_next_reader(&teller, reads, range, first);
    return kf_buffer_text(&teller.text);
}
