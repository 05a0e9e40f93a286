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
    bool announced; /* a fetch event has told of it, and it has not jumped since */
    bool changed;   /* since the last progress event */
    bool summarised_active;
    bool is_exact; /* `reached` is, and is not only the most that it can be */
    int64_t offset;
    int64_t reached, jumped_from; /* see kf_position. Each is KF_UNKNOWN at first */
    int64_t log_end, end;         /* the second leaves out markers and aborted records at the end */
};

/* Sorted by topic and partition. Zeroed is empty. */
struct kf_fetch_session {
    KF_VEC(struct kf_fetched) entries;
    bool has_news; /* some active entry may be unannounced */
    int64_t id;    /* the broker's, or 0 */
    /* A capture began after the connection did, so a partition may have been fetched unseen. */
    bool may_lack_fetches; /* until the first fetch that is seen */
    bool may_lack_entries; /* until the first that lists them all */
};

/*
 * A session is the broker's and outlives its connection: the Java client goes on with it on the
 * next one. These are the latest of closed connections. Zeroed is empty.
 */
struct kf_closed_sessions {
    KF_VEC(struct kf_fetch_session) all;
    size_t entries;
};

/* Takes the session's memory, and leaves it empty. */
void kf_fetch_session_close(struct kf_fetch_session *session, struct kf_closed_sessions *closed);
/* If a connection's first Fetch goes on with a closed one's session, that becomes `session`. */
void kf_fetch_session_resume(struct kf_fetch_session *session, struct kf_closed_sessions *closed,
                             const struct kf_message *fetch);
void kf_closed_sessions_free(struct kf_closed_sessions *closed);

void kf_fetch_session_update(struct kf_fetch_session *session, struct kf_topic_table *topic_table,
                             const struct kf_message *fetch);
/* For a Fetch response. Returns whether any entry has changed. */
bool kf_fetch_session_learn(struct kf_fetch_session *session, struct kf_topic_table *topic_table,
                            const struct kf_message *request, const struct kf_message *response,
                            bool has_records);
void kf_fetch_session_visit(const struct kf_fetch_session *session, kf_place_visitor *visit,
                            void *context);

#endif
