#include "model/subscription.h"

#include <stdlib.h>

#include "model/cluster.h"

/* A recording can claim any number of partitions. */
enum { MOST_UNOWNED = 10000 };

bool kf_member_subscribe(struct kf_member *member, const struct kf_value *names)
{
    uint64_t before = member->subscription;
    member->subscription = 1;
    member->topics.count = 0;
    KF_EACH (name, names) {
        member->subscription += kf_hash(kf_bytes_of(name));
        if (kf_text(name))
            KF_PUSH(&member->topics, kf_cluster_topic(member->group->model, kf_text(name)));
    }
    if (member->subscription != before)
        member->subscribed_ms = member->group->model->now.at_ms;
    return before && member->subscription != before;
}

void kf_member_set_rack(struct kf_member *member, const char *rack)
{
    if (rack)
        kf_replace(&member->rack, *rack ? rack : NULL);
}

void kf_group_visit_unowned(const struct kf_group *group, kf_unowned_visitor *visit, void *context)
{
    const struct kf_rebalance *last = kf_group_last_rebalance(group);
    struct kf_map seen = {0};
    size_t unowned = 0;
    for (size_t m = 0; last && m < group->active.count; m++) {
        const struct kf_member *member = group->active.items[m]->member;
        if (m && member->subscription == group->active.items[m - 1]->member->subscription)
            continue;
        for (size_t t = 0; t < member->topics.count; t++) {
            const struct kf_known_topic *topic = member->topics.items[t];
            int64_t count = topic->partitions;
            if (kf_map_get(&seen, kf_text_key(topic->name)))
                continue;
            kf_map_put(&seen, kf_text_key(topic->name), &seen);
            for (int32_t index = 0; index < count && unowned < MOST_UNOWNED; index++) {
                const struct kf_partition *partition =
                    kf_group_partition(group, topic->name, index);
                if (partition && partition->owner)
                    continue;
                unowned++;
                bool grew =
                    topic->resized_ms > (topic->partitions_before != KF_UNKNOWN ? last->start_ms
                                         : last->end_ms != KF_UNKNOWN           ? last->end_ms
                                                                                : INT64_MAX);
                visit(context, topic, index, grew && index >= topic->partitions_before);
            }
        }
    }
    kf_map_free(&seen, NULL);
}
