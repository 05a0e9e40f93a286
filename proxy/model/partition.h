/* A group's partitions: finding and adding them, and sets of them. */
#ifndef KF_MODEL_PARTITION_H
#define KF_MODEL_PARTITION_H

#include <stdlib.h>

#include "model/group.h"
#include "wire/places.h"

/* NULL if the group has had nothing to do with it. */
struct kf_partition *kf_group_partition(const struct kf_group *group, const char *topic,
                                        int32_t index);
/* As kf_group_partition, added if need be. */
struct kf_partition *kf_group_add_partition(struct kf_group *group, const char *topic,
                                            int32_t index);
/* The group's partition at a place in a message, added if need be. NULL for a whole topic, and for
 * the id of a deleted one. */
struct kf_partition *kf_partition_at(struct kf_group *group, const struct kf_place *place);
/* For one that went by its topic's id. */
void kf_partition_rename(struct kf_group *group, struct kf_partition *partition, const char *topic);
void kf_partition_free(struct kf_partition *partition);

/* These two give NULL if there is none, and else a pointer that the next event may invalidate. */
struct kf_ownership *kf_partition_ownership(const struct kf_partition *partition,
                                            const struct kf_member *member);
struct kf_reassignment *kf_partition_reassignment(const struct kf_partition *partition);

/* Its committed offset, or without one where its reader began; or KF_UNKNOWN. */
int64_t kf_partition_done(const struct kf_partition *partition);
/* The records between that and its end, or KF_UNKNOWN. */
int64_t kf_partition_lag(const struct kf_partition *partition);
/* Whether it holds a stream processor's state, and so is read only while that is restored. */
bool kf_partition_is_changelog(const struct kf_partition *partition);

/*
 * A Connect worker owns connectors and tasks as a consumer owns partitions. Their "topic" is this
 * prefix and the connector's name, which no topic can have, and their index is the task's.
 */
#define KF_CONNECTOR_PREFIX "connector:"
enum { KF_THE_CONNECTOR = -1 };

/* The connector's name, or NULL for a real topic and for NULL. */
const char *kf_connector_in(const char *topic);

struct kf_partition_name {
    char text[300];
};
/* As in "orders/4", "task archive-0" or "connector archive". */
struct kf_partition_name kf_partition_name(const struct kf_partition *partition);

/* Partitions of one group. Zeroed is empty. */
struct kf_partition_set {
    KF_VEC(uint64_t) words;
};

struct kf_partition_set kf_partition_set_of(const kf_partitions *partitions);
void kf_partition_set_add(struct kf_partition_set *set, const struct kf_partition *partition);

static inline bool kf_partition_set_has(const struct kf_partition_set *set,
                                        const struct kf_partition *partition)
{
    return partition->serial / 64 < set->words.count &&
           set->words.items[partition->serial / 64] >> partition->serial % 64 & 1;
}

static inline void kf_partition_set_free(struct kf_partition_set *set)
{
    free(set->words.items);
}

#endif
