#include "group/group.h"

#include <stdlib.h>

/* Kafka's own limit on a topic's name is 249 bytes. */
enum { LONGEST_TOPIC = 256 };

struct kf_group *kf_group_new(const char *id)
{
    struct kf_group *group = kf_alloc(sizeof *group);
    group->id = kf_strdup(id);
    group->generation = KF_UNKNOWN;
    return group;
}

static void free_member(struct kf_member *member)
{
    for (size_t i = 0; i < member->seats.count; i++) {
        free(member->seats.items[i]->id);
        free(member->seats.items[i]);
    }
    free(member->seats.items);
    free(member->owned.items);
    free(member->claimed.items);
    free(member->name);
    free(member->instance_id);
    free(member);
}

void kf_rebalance_free(struct kf_rebalance *rebalance)
{
    for (size_t i = 0; i < rebalance->handovers.count; i++) {
        struct kf_handover *handover = rebalance->handovers.items[i];
        if (handover->partition->handover == handover)
            handover->partition->handover = NULL;
        free(handover);
    }
    free(rebalance->handovers.items);
    free(rebalance);
}

void kf_group_free(struct kf_group *group)
{
    for (size_t i = 0; i < group->rebalances.count; i++)
        kf_rebalance_free(group->rebalances.items[i]);
    for (size_t i = 0; i < group->members.count; i++)
        free_member(group->members.items[i]);
    for (size_t i = 0; i < group->partitions.count; i++) {
        free(group->partitions.items[i]->topic);
        free(group->partitions.items[i]);
    }
    kf_map_free(&group->seats_by_id, NULL);
    kf_map_free(&group->members_by_name, NULL);
    kf_map_free(&group->partitions_by_key, NULL);
    kf_arena_free(&group->texts);
    free(group->members.items);
    free(group->counted.items);
    free(group->partitions.items);
    free(group->tenures.items);
    free(group->rebalances.items);
    free(group->assignor);
    free(group->id);
    free(group);
}

const char *kf_protocol_name(enum kf_protocol protocol)
{
#define NAME(constant, name) name,
    static const char *const names[] = {KF_PROTOCOLS(NAME)};
#undef NAME
    return names[protocol];
}

#define WORDS(constant, name, phrase) {name, phrase},
static const struct {
    const char *name, *phrase;
} cause_words[] = {KF_CAUSES(WORDS)};

const char *kf_cause_name(enum kf_cause_kind kind)
{
    return cause_words[kind].name;
}

const char *kf_cause_phrase(enum kf_cause_kind kind)
{
    return cause_words[kind].phrase;
}

bool kf_group_is_followed(const struct kf_group *group)
{
    return group->protocol != KF_PROTOCOL_SHARE && group->protocol != KF_PROTOCOL_STREAMS;
}

bool kf_group_is_stable(const struct kf_group *group)
{
    return !group->rebalance && group->counted.count > 0;
}

bool kf_group_awaits_removal(const struct kf_group *group)
{
    for (size_t i = 0; i < group->counted.count; i++)
        if (group->counted.items[i]->member->kill)
            return true;
    return false;
}

size_t kf_group_unfetched(const struct kf_group *group)
{
    size_t count = 0;
    for (size_t i = 0; i < group->partitions.count; i++) {
        const struct kf_partition *partition = group->partitions.items[i];
        count += partition->owner && !partition->owner->kill && partition->handover &&
                 partition->handover->awaits_fetch;
    }
    return count;
}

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
    partition->topic = kf_strdup(topic);
    partition->index = index;
    struct partition_key key;
    kf_map_put(&group->partitions_by_key, make_key(&key, topic, index), partition);
    KF_PUSH(&group->partitions, partition);
    return partition;
}

void kf_group_name_topic(struct kf_group *group, const char *id, const char *name)
{
    struct partition_key key;
    for (size_t i = 0; i < group->partitions.count; i++) {
        struct kf_partition *partition = group->partitions.items[i];
        if (strcmp(partition->topic, id) != 0)
            continue;
        kf_map_remove(&group->partitions_by_key, make_key(&key, id, partition->index));
        kf_replace(&partition->topic, name);
        kf_map_put(&group->partitions_by_key, make_key(&key, name, partition->index), partition);
    }
}

struct kf_seat *kf_group_seat(const struct kf_group *group, const char *member_id)
{
    return member_id ? kf_map_get(&group->seats_by_id, kf_text_key(member_id)) : NULL;
}

struct kf_seat *kf_member_seat(const struct kf_member *member)
{
    return member->seats.count ? member->seats.items[member->seats.count - 1] : NULL;
}

bool kf_member_is_counted(const struct kf_member *member)
{
    for (size_t i = member->seats.count; i-- > 0;)
        if (member->seats.items[i]->counted)
            return true;
    return false;
}
