/*
 * The partitions that one connection is fetching. An incremental Fetch or ShareFetch lists only
 * what changed, and an empty one still fetches everything in its session.
 */
#ifndef KF_DECODE_FETCH_SESSION_H
#define KF_DECODE_FETCH_SESSION_H

#include "decode/topic_table.h"
#include "wire/places.h"

struct kf_fetched {
    const struct kf_topic *topic;
    int32_t partition;
    bool active;    /* in the session now */
    bool announced; /* a fetch event has told of it, and it has not gone back since */
    bool changed;   /* since the last progress event */
    bool summarised_active;
    int64_t offset;
};

/* Sorted by topic and partition. Zeroed is empty. */
struct kf_fetch_session {
    KF_VEC(struct kf_fetched) entries;
    bool has_news; /* some active entry may be unannounced */
};

void kf_fetch_session_update(struct kf_fetch_session *session, struct kf_topic_table *topic_table,
                             const struct kf_message *fetch);
void kf_fetch_session_visit(const struct kf_fetch_session *session, kf_place_visitor *visit,
                            void *context);

#endif
