#include "records/backlog.h"

#include <string.h>

#include "model/partition.h"
#include "model/pattern.h"

int64_t kf_committed_by_all(const struct kf_tracker *tracker, const struct kf_model *model,
                            int32_t index)
{
    int64_t lowest = INT64_MAX;
    for (size_t i = 0; kf_group_or_readers(model, i); i++) {
        const struct kf_partition *partition =
            kf_group_partition(kf_group_or_readers(model, i), tracker->topic, index);
        if (partition && partition->was_owned && !kf_group_or_readers(model, i)->has_no_id &&
            kf_patterns_match(tracker->groups, kf_group_or_readers(model, i)->id))
            lowest = KF_MIN(lowest, partition->committed);
    }
    return lowest == INT64_MAX ? KF_UNKNOWN : lowest;
}

/* An application may also read its own output, which then leads to no sink. */
static bool is_sink(const struct kf_tracker *tracker, const char *topic)
{
    for (size_t i = 0; i < tracker->sinks.count; i++) {
        const char *name = tracker->sinks.items[i].name;
        if (strncmp(name, "topic:", strlen("topic:")) == 0 &&
            strcmp(name + strlen("topic:"), topic) == 0)
            return true;
    }
    return false;
}

struct later {
    const char *topic;
    int64_t lag;
};

static struct later look_at_later_topics(const struct kf_tracker *tracker,
                                         const struct kf_model *model)
{
    struct later later = {0};
    for (size_t g = 0; kf_group_or_readers(model, g); g++) {
        const struct kf_group *group = kf_group_or_readers(model, g);
        for (size_t i = 0;
             !group->has_no_id && !group->is_connect &&
             kf_patterns_match(tracker->groups, group->id) && i < group->partitions.count;
             i++) {
            const struct kf_partition *partition = group->partitions.items[i];
            if (!partition->was_owned || strcmp(partition->topic, tracker->topic) == 0 ||
                kf_partition_is_changelog(partition) || is_sink(tracker, partition->topic))
                continue;
            int64_t lag = kf_partition_lag(partition);
            if (lag > 0 || partition->has_advanced)
                later.topic = partition->topic;
            later.lag = kf_saturated_sum(later.lag, KF_MAX(lag, 0));
        }
    }
    return later;
}

const char *kf_later_topic(const struct kf_tracker *tracker, const struct kf_model *model)
{
    return look_at_later_topics(tracker, model).topic;
}

int64_t kf_later_lag(const struct kf_tracker *tracker, const struct kf_model *model)
{
    return look_at_later_topics(tracker, model).lag;
}

bool kf_readers_are_settled(const struct kf_tracker *tracker, const struct kf_model *model)
{
    for (size_t g = 0; kf_group_or_readers(model, g); g++) {
        const struct kf_group *group = kf_group_or_readers(model, g);
        if (group->has_no_id || !kf_patterns_match(tracker->groups, group->id))
            continue;
        if (group->rebalance || kf_group_awaits_removal(group))
            return false;
        for (size_t i = 0; i < group->active.count; i++) {
            const struct kf_member *member = group->active.items[i]->member;
            if (member->client && member->client->has_ended && member->owned.count)
                return false;
        }
    }
    return true;
}

static bool is_being_read_past(const struct kf_tracker *tracker, const struct kf_model *model,
                               int32_t index, int64_t offset)
{
    for (size_t i = 0; kf_group_or_readers(model, i); i++) {
        const struct kf_partition *partition =
            kf_group_partition(kf_group_or_readers(model, i), tracker->topic, index);
        if (partition && partition->owner &&
            (partition->paused_since_ms ||
             (partition->position >= 0 && partition->position < offset)))
            return false;
    }
    return true;
}

/* Once every sink has shown the last record, there is no need to wait for its commit. */
static bool is_through(const struct kf_tracker *tracker, const struct kf_model *model,
                       int32_t index)
{
    const struct kf_tracked_partition *partition = &tracker->partitions.items[index];
    uint16_t last = partition->marks.count ? partition->marks.items[partition->marks.count - 1]
                                           : KF_WAS_ACKNOWLEDGED;
    return last & KF_WAS_ACKNOWLEDGED ||
           kf_committed_by_all(tracker, model, index) >= kf_input_end(partition) ||
           (kf_tracker_has_sinks(tracker) &&
            tracker->counts.handled + tracker->counts.dead_lettered == tracker->counts.fed &&
            is_being_read_past(tracker, model, index, kf_input_end(partition)));
}

/* In a share group, the records of a member that has gone come again when their locks expire. */
static bool awaits_redelivery(const struct kf_tracked_partition *partition)
{
    bool is_shared = partition->marks.count &&
                     partition->marks.items[partition->marks.count - 1] & KF_WAS_ACKNOWLEDGED;
    for (size_t i = partition->marks.count; is_shared && i-- > 0;)
        if ((partition->marks.items[i] & (KF_IS_INPUT | KF_WAS_ACKNOWLEDGED)) == KF_IS_INPUT)
            return true;
    return false;
}

bool kf_has_caught_up(const struct kf_tracker *tracker, const struct kf_model *model)
{
    for (size_t i = 0; i < tracker->partitions.count; i++)
        if (!is_through(tracker, model, (int32_t)i) ||
            awaits_redelivery(&tracker->partitions.items[i]))
            return false;
    bool is_all_shown =
        kf_tracker_has_sinks(tracker) &&
        tracker->counts.handled + tracker->counts.dead_lettered == tracker->counts.fed;
    return kf_readers_are_settled(tracker, model) &&
           (is_all_shown || !kf_later_lag(tracker, model));
}
