/* Sums up steady heartbeats and fetches, so that only changes are events of their own. */
#ifndef KF_DECODE_ACTIVITY_SUMMARY_H
#define KF_DECODE_ACTIVITY_SUMMARY_H

#include "decode/fetch_session.h"
#include "decode/record_watch.h"

enum { KF_CLIENT_SLOTS = 1024 };

/* One connection's. Zero it, then set `activity.connection`. */
struct kf_activity_summary {
    struct kf_activity activity;
    struct kf_fetch_session session;
    uint64_t last_heartbeat;
    size_t client_slot;
    uint32_t assignments_seen;
    uint64_t rack;   /* a hash of the one in its last fetcher event; 0 before the first */
    int64_t wait_ms; /* likewise */
    bool pending;
};

struct kf_activity_summaries {
    const struct kf_event_bus *bus;
    int64_t due_ms; /* of the next flush, if the caller flushes by a timer; else 0 */
    struct kf_topic_table topic_table;
    KF_VEC(struct kf_activity_summary *) pending;
    struct kf_closed_sessions closed_sessions;
    KF_VEC(struct kf_record_watcher) watchers;
    struct kf_map open_transactions; /* by transactional id */
    /* Counted by a hash of the client: a collision costs only one needless fetch event. */
    uint32_t assignments[KF_CLIENT_SLOTS];
};

void kf_summary_identify(struct kf_activity_summary *summary, const char *address,
                         const char *client_id, int64_t pid);
/* The client was given an assignment, so its next fetch of every partition is an event. */
void kf_summary_assigned(struct kf_activity_summaries *summaries,
                         const struct kf_activity_summary *summary);
void kf_summary_fetch_request(struct kf_activity_summaries *summaries,
                              struct kf_activity_summary *summary, const struct kf_message *request,
                              int64_t received_ms);
/* For the same request, once it is known what goes to the broker. */
void kf_summary_fetcher(struct kf_activity_summaries *summaries,
                        struct kf_activity_summary *summary, const struct kf_message *request,
                        const struct kf_message *forwarded, int64_t broker);
/* For the broker's answer to a fetch or a Produce. `has_records` is false if they are not in
 * memory. */
void kf_summary_answer(struct kf_activity_summaries *summaries, struct kf_activity_summary *summary,
                       const struct kf_message *request, const struct kf_message *response,
                       bool has_records);
void kf_summary_fetch_response(struct kf_activity_summaries *summaries,
                               struct kf_activity_summary *summary, int64_t bytes);
/*
 * Whether a heartbeat and its answer, as `fingerprint` tells, only repeat the last. If so, it is
 * counted. A fingerprint of 0 stands for one that is an event anyway.
 */
bool kf_summary_heartbeat(struct kf_activity_summaries *summaries,
                          struct kf_activity_summary *summary, uint64_t fingerprint,
                          int64_t forwarded_ms);
void kf_summary_other_call(struct kf_activity_summaries *summaries,
                           struct kf_activity_summary *summary, bool is_produce);
/* Emits what is still unsaid about the connection, and frees its summary's memory. */
void kf_summary_close(struct kf_activity_summaries *summaries, struct kf_activity_summary *summary);

/* Emits a progress event, even an empty one: it is how time passes in a recording. */
void kf_summaries_flush(struct kf_activity_summaries *summaries);
void kf_summaries_free(struct kf_activity_summaries *summaries);

#endif
