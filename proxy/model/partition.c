#include "model/partition.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/cluster.h"
#include "wire/uuid.h"

/* Kafka's own limit on a topic's name is 249 bytes. */
enum { LONGEST_TOPIC = 256 };

struct partition_key {
    int32_t index;
    char topic[LONGEST_TOPIC];
};

static struct kf_bytes make_key(struct partition_key *key, const char *topic, int32_t index)
{
    size_t length = strnlen(topic, sizeof key->topic);
    key->index = index;
    memcpy(key->topic, topic, length);
    return (struct kf_bytes){(const uint8_t *)key, sizeof key->index + length};
}

struct kf_partition *kf_group_partition(const struct kf_group *group, const char *topic,
                                        int32_t index)
{
    struct partition_key key;
    return kf_map_get(&group->partitions_by_key, make_key(&key, topic, index));
}

struct kf_partition *kf_group_add_partition(struct kf_group *group, const char *topic,
                                            int32_t index)
{
    struct kf_partition *partition = kf_group_partition(group, topic, index);
    if (partition)
        return partition;
    partition = kf_alloc(sizeof *partition);
    partition->known = kf_cluster_topic(group->model, topic);
    partition->topic = partition->known->name;
    partition->index = index;
    partition->serial = group->partitions_made++;
    partition->committed = partition->position = partition->end = KF_UNKNOWN;
    struct partition_key key;
    kf_map_put(&group->partitions_by_key, make_key(&key, topic, index), partition);
    KF_PUSH(&group->partitions, partition);
    return partition;
}

void kf_partition_rename(struct kf_group *group, struct kf_partition *partition, const char *topic)
{
    struct partition_key key;
    kf_map_remove(&group->partitions_by_key, make_key(&key, partition->topic, partition->index));
    partition->known = kf_cluster_topic(group->model, topic);
    partition->topic = partition->known->name;
    partition->is_unnamed = false;
    kf_map_put(&group->partitions_by_key, make_key(&key, topic, partition->index), partition);
}

void kf_partition_free(struct kf_partition *partition)
{
    free(partition->ownerships.items);
    free(partition);
}

struct kf_ownership *kf_partition_ownership(const struct kf_partition *partition,
                                            const struct kf_member *member)
{
    for (size_t i = 0; i < partition->ownerships.count; i++)
        if (partition->ownerships.items[i].member == member)
            return &partition->ownerships.items[i];
    return NULL;
}

struct kf_reassignment *kf_partition_reassignment(const struct kf_partition *partition)
{
    return partition->rebalance
               ? &partition->rebalance->reassignments.items[partition->reassignment]
               : NULL;
}

struct kf_partition *kf_partition_at(struct kf_group *group, const struct kf_place *place)
{
    if (place->partition < 0 || !(place->topic || place->topic_id))
        return NULL;
    if (place->topic && (*place->topic || !place->topic_id))
        return kf_group_add_partition(group, place->topic, place->partition);
    struct kf_uuid_text id = kf_uuid_show(place->topic_id);
    const struct kf_known_topic *topic =
        kf_map_get(&group->model->topics_by_id, kf_text_key(id.text));
    if (topic && !kf_text_equal(topic->id, id.text))
        return NULL;
    struct kf_partition *partition =
        kf_group_add_partition(group, topic ? topic->name : id.text, place->partition);
    partition->is_unnamed = !topic;
    return partition;
}

int64_t kf_partition_done(const struct kf_partition *partition)
{
    return partition->committed >= 0    ? partition->committed
           : partition->restarts.member ? partition->restarts.offset
                                        : KF_UNKNOWN;
}

int64_t kf_partition_lag(const struct kf_partition *partition)
{
    int64_t done = kf_partition_done(partition);
    return partition->end < 0 || done < 0 ? KF_UNKNOWN : KF_MAX(partition->end - done, 0);
}

/* As Kafka Streams and Faust, and Quix, name theirs. */
bool kf_partition_is_changelog(const struct kf_partition *partition)
{
    const char *last = strrchr(partition->topic, '-');
    return kf_text_equal(last, "-changelog") ||
           strncmp(partition->topic, "changelog__", strlen("changelog__")) == 0;
}

const char *kf_connector_in(const char *topic)
{
    size_t length = strlen(KF_CONNECTOR_PREFIX);
    return topic && strncmp(topic, KF_CONNECTOR_PREFIX, length) == 0 ? topic + length : NULL;
}

struct kf_partition_name kf_partition_name(const struct kf_partition *partition)
{
    struct kf_partition_name name;
    const char *connector = kf_connector_in(partition->topic);
    if (!connector)
        snprintf(name.text, sizeof name.text, "%.*s/%d", LONGEST_TOPIC, partition->topic,
                 partition->index);
    else if (partition->index == KF_THE_CONNECTOR)
        snprintf(name.text, sizeof name.text, "connector %s", connector);
    else
        snprintf(name.text, sizeof name.text, "task %s-%d", connector, partition->index);
    return name;
}

void kf_partition_set_add(struct kf_partition_set *set, const struct kf_partition *partition)
{
    while (set->words.count <= partition->serial / 64)
        KF_PUSH(&set->words, 0);
    set->words.items[partition->serial / 64] |= UINT64_C(1) << partition->serial % 64;
}

struct kf_partition_set kf_partition_set_of(const kf_partitions *partitions)
{
    struct kf_partition_set set = {0};
    for (size_t i = 0; i < partitions->count; i++)
        kf_partition_set_add(&set, partitions->items[i]);
    return set;
}
