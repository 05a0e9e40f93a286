/* The topics seen so far, so that a message that has only a topic's id can be given its name. */
#ifndef KF_DECODE_TOPIC_TABLE_H
#define KF_DECODE_TOPIC_TABLE_H

#include "base/map.h"
#include "base/set.h"
#include "event/bus.h"

/* Lives as long as a fetch session has it. */
struct kf_topic {
    char *name; /* its id as text, until Metadata names it */
    uint8_t id[KF_UUID_SIZE];
    bool has_id;
    size_t serial;
    int64_t partitions;
    uint64_t replicas; /* a hash of where they are */
    char *untold;      /* the replicas for its event, while no client has named it; else NULL */
    bool is_wanted;    /* some client has */
    size_t listing;    /* the last list of all topics that it was in */
};

struct kf_topic_table {
    struct kf_map by_name, by_id;
    KF_VEC(struct kf_topic *) topics;
    size_t topics_made, listings;
    size_t untold; /* how many topics are */
};

/*
 * Emits an event for each topic that is new or has changed. `is_listing` is for the answer to a
 * request for all topics: the event of one that no client has named is then kept back.
 */
void kf_topic_table_learn(struct kf_topic_table *topic_table, const struct kf_message *metadata,
                          bool is_listing, const struct kf_event_bus *bus);
/* Emits what was kept back of each topic that the message names. It takes NULL. */
void kf_topic_table_tell(struct kf_topic_table *topic_table, const struct kf_message *message,
                         const struct kf_event_bus *bus);
bool kf_topic_table_is_wanted(const struct kf_topic_table *topic_table, const char *name);
/* Forgets the named topics that `known` lacks as keys, unless they are in `fetched`. */
void kf_topic_table_forget(struct kf_topic_table *topic_table, const struct kf_map *known,
                           const struct kf_set *fetched);
/* The topic that a struct in a message names, added if need be. */
const struct kf_topic *kf_topic_table_topic(struct kf_topic_table *topic_table,
                                            const struct kf_value *entry);
/* NULL if it is not known. */
const uint8_t *kf_topic_table_id(const struct kf_topic_table *topic_table, const char *name);
/* NULL if it is not known, or has since gone to a topic with another id. */
const char *kf_topic_table_name(const struct kf_topic_table *topic_table, const uint8_t *id);
void kf_topic_table_free(struct kf_topic_table *topic_table);

#endif
