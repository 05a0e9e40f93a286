#include "model/topic_naming.h"

#include "model/partition.h"

static void remove_from(kf_partitions *list, const struct kf_partition *partition)
{
    for (size_t i = list->count; i-- > 0;)
        if (list->items[i] == partition)
            KF_SWAP_REMOVE(list, i);
}

static void redirect(struct kf_rebalance *rebalance, const struct kf_partition *from,
                     struct kf_partition *to)
{
    for (size_t i = 0; rebalance && i < rebalance->reassignments.count; i++)
        if (rebalance->reassignments.items[i].partition == from)
            rebalance->reassignments.items[i].partition = to;
}

/* Of two entries for one partition, `kept` has the owners. The newer commit holds. */
static void merge(struct kf_group *group, struct kf_partition *kept, struct kf_partition *dropped)
{
    int64_t first_owned_ms = INT64_MAX;
    for (size_t i = 0; i < group->spans.count; i++)
        if (group->spans.items[i].partition == kept)
            first_owned_ms = KF_MIN(first_owned_ms, group->spans.items[i].from_ms);
    for (size_t i = 0; i < group->spans.count; i++) {
        struct kf_ownership_span *span = &group->spans.items[i];
        if (span->partition == dropped && span->to_ms != KF_UNKNOWN &&
            span->from_ms < first_owned_ms)
            span->partition = kept;
    }

    /* One that all its owners have given up was of a topic that has been deleted and made again. */
    bool is_current =
        !dropped->was_owned || dropped->owner || dropped->commit.at_ms >= first_owned_ms;
    if (is_current &&
        (dropped->commit.number > kept->commit.number || kept->committed == KF_UNKNOWN)) {
        kept->committed = dropped->committed;
        kept->commit = dropped->commit;
    }

    for (size_t i = 0; i < group->members.count; i++) {
        remove_from(&group->members.items[i]->owned, dropped);
        remove_from(&group->members.items[i]->claimed, dropped);
        remove_from(&group->members.items[i]->lost, dropped);
    }
    redirect(group->takeover, dropped, kept);
    for (size_t i = 0; i < group->rebalances.count; i++)
        redirect(group->rebalances.items[i], dropped, kept);
    kf_history_forget_spans(group, 0, dropped);
    group->owned_partitions -= dropped->owner_count > 0;
    remove_from(&group->partitions, dropped);
    kf_partition_free(dropped);
}

void kf_group_name_topic(struct kf_group *group, const char *id, const char *name)
{
    for (size_t i = group->partitions.count; i-- > 0;) {
        struct kf_partition *by_id = group->partitions.items[i];
        if (strcmp(by_id->topic, id) != 0 || strcmp(id, name) == 0)
            continue;
        /* A client that is older than the proxy commits by name all along. */
        struct kf_partition *by_name = kf_group_partition(group, name, by_id->index);
        kf_partition_rename(group, by_id, name);
        if (by_name && (by_id->was_owned || !by_name->was_owned)) {
            merge(group, by_id, by_name);
        } else if (by_name) {
            merge(group, by_name, by_id);
            kf_partition_rename(group, by_name, name);
        }
    }
}
