/* The three checks of what became of the records: no-loss, no-duplicates and commits-after-output.
 */
#include <inttypes.h>

#include "base/text.h"
#include "check/kinds.h"
#include "model/partition.h"
#include "records/backlog.h"
#include "records/tally.h"

static const struct kf_group *reader_of(const struct kf_check *check, int32_t index, size_t *count)
{
    const struct kf_group *found = NULL;
    *count = 0;
    for (size_t i = 0; kf_group_or_readers(check->model, i); i++) {
        const struct kf_group *group = kf_group_or_readers(check->model, i);
        const struct kf_partition *partition =
            kf_group_partition(group, check->tracker->topic, index);
        if (partition && partition->was_owned && !group->has_no_id &&
            !kf_check_ignores(check, group->id, NULL) && ++*count == 1)
            found = group;
    }
    return found;
}

static void find_ranges(struct kf_check *check, enum kf_record_fate fate)
{
    const struct kf_tracker *tracker = check->tracker;
    for (size_t i = 0; i < tracker->ranges.count; i++) {
        const struct kf_record_range *range = &tracker->ranges.items[i];
        if (range->fate != fate)
            continue;
        check->has_more_findings |= !range->story;
        size_t readers;
        const struct kf_group *group =
            range->story ? reader_of(check, range->partition, &readers) : NULL;
        struct kf_finding finding = {
            group ? group->id : NULL, range->commit.member,  tracker->topic,      range->partition,
            .at_ms = range->at_ms,    {range->commit.event}, .serial = (int64_t)i};
        if (range->story)
            kf_check_find(check, finding, "%s", range->story);
    }
}

/* Returns false, and skips the check, if the sinks cannot be believed. */
static bool can_judge(struct kf_check *check)
{
    check->has_applied = true;
    if (check->tracker->problem)
        kf_check_skip(check, "%s", check->tracker->problem);
    return !check->tracker->problem;
}

static void judge_losses(struct kf_check *check)
{
    const struct kf_tracker *tracker = check->tracker;
    struct kf_record_counts counts = kf_tracker_counts(tracker);
    if (!can_judge(check))
        return;
    if (tracker->guarantee != KF_AT_MOST_ONCE)
        find_ranges(check, KF_LOST);
    const char *later =
        kf_later_lag(tracker, check->model) ? kf_later_topic(tracker, check->model) : NULL;
    if (counts.pending && tracker->was_killed)
        kf_check_skip(check,
                      "%" PRId64 " record%s undecided, since the command did not end at TERM and "
                      "was killed; make it close in time",
                      counts.pending, counts.pending == 1 ? " is" : "s are");
    else if (counts.pending)
        kf_check_skip(check,
                      "%" PRId64 " record%s still pending%s%s; let the application catch up, with "
                      "a longer --settle or a lower --feed-rate",
                      counts.pending, counts.pending == 1 ? " was" : "s were",
                      later ? ", and some wait in " : "", later ? later : "");
    else if (tracker->disturbances.count && !counts.met)
        kf_check_skip(check, "the faults met no record in flight; arm them while there is input, "
                             "as with after=TIME");
}

static void judge_duplicates(struct kf_check *check)
{
    if (can_judge(check) && check->tracker->guarantee != KF_AT_LEAST_ONCE)
        find_ranges(check, KF_DUPLICATED);
}

static void judge_order(struct kf_check *check)
{
    const struct kf_tracker *tracker = check->tracker;
    if (!can_judge(check) || tracker->guarantee == KF_AT_MOST_ONCE)
        return;
    size_t readers;
    reader_of(check, 0, &readers);
    const char *later = kf_later_topic(tracker, check->model);
    bool has_commit = false;
    for (size_t i = 0; i < tracker->partitions.count; i++)
        has_commit |= tracker->partitions.items[i].passed > tracker->partitions.items[i].base;
    if (later)
        kf_check_skip(
            check,
            "the application also reads %s, where a record may be safe before it reaches a sink",
            later);
    else if (readers > 1)
        kf_check_skip(check, "several groups read %s, and a sink does not tell whose output it has",
                      tracker->topic);
    else if (!has_commit)
        kf_check_skip(check, "the application committed no record");
    else
        find_ranges(check, KF_COMMITTED_EARLY);
    for (size_t i = 0; i < tracker->sinks.count; i++)
        if (!tracker->sinks.items[i].has_times && !tracker->sinks.items[i].is_dead_letter)
            kf_check_skip(check, "%s does not tell when each record was written",
                          tracker->sinks.items[i].name);
}

const struct kf_check_kind kf_check_no_loss = {"no-loss", .judge_records = judge_losses};
const struct kf_check_kind kf_check_no_duplicates = {"no-duplicates",
                                                     .judge_records = judge_duplicates};
const struct kf_check_kind kf_check_commits_after_output = {"commits-after-output",
                                                            .judge_records = judge_order};
