/*
 * Gives what a run shares with other runs other names on the broker's side: its groups, its
 * transactional ids, and the internal topics of Kafka Streams.
 */
#ifndef KF_WIRE_FRESH_NAMES_H
#define KF_WIRE_FRESH_NAMES_H

#include "base/map.h"
#include "wire/message.h"

/* Set the first four, and zero the rest. Free both maps. */
struct kf_fresh_names {
    const char *suffix;
    bool (*applies)(const void *context, const char *group);
    const void *context;
    bool renames_transactions;
    struct kf_map applications; /* the ids of Streams groups */
    struct kf_map topics;       /* that were renamed, without the suffix */
};

/* A copy with the suffix on each such name, or the request itself if it has none. */
const struct kf_message *kf_with_fresh_names(const struct kf_message *request,
                                             const char *client_id, struct kf_fresh_names *names);
/* Returns whether there was any suffix to take off. */
bool kf_strip_fresh_names(struct kf_message *response, const struct kf_fresh_names *names);

#endif
