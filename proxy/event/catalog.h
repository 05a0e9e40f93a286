/* The topics seen so far, so that a message that has only a topic's id can be given its name. */
#ifndef KF_EVENT_CATALOG_H
#define KF_EVENT_CATALOG_H

#include "base/map.h"
#include "event/stream.h"

/* Lives as long as the catalog. */
struct kf_topic {
    char *name; /* its id as text, until Metadata names it */
    uint8_t id[KF_UUID_SIZE];
    bool has_id;
    size_t serial;
    int64_t partitions;
    uint64_t replicas; /* a hash of where they are */
};

struct kf_catalog {
    struct kf_map by_name, by_id;
    KF_VEC(struct kf_topic *) topics;
};

/* Emits an event for each topic that is new or has changed. */
void kf_catalog_learn(struct kf_catalog *catalog, const struct kf_message *metadata,
                      const struct kf_stream *stream);
/* The topic that a struct in a message names, added if need be. */
const struct kf_topic *kf_catalog_topic(struct kf_catalog *catalog, const struct kf_value *entry);
/* NULL if it is not known. */
const uint8_t *kf_catalog_id(const struct kf_catalog *catalog, const char *name);
/* NULL if it is not known, or has since gone to a topic with another id. */
const char *kf_catalog_name(const struct kf_catalog *catalog, const uint8_t *id);
void kf_catalog_free(struct kf_catalog *catalog);

#endif
