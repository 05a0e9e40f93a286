/* Sums up steady heartbeats and fetches, so that only changes are events of their own. */
#ifndef KF_EVENT_DIGEST_H
#define KF_EVENT_DIGEST_H

#include "event/fetch_session.h"

enum { KF_CLIENT_SLOTS = 1024 };

/* One connection's. Zero it, then set `activity.connection`. */
struct kf_digest {
    struct kf_activity activity;
    struct kf_fetch_session session;
    uint64_t last_heartbeat;
    size_t client_slot;
    uint32_t assignments_seen;
    uint64_t rack;   /* a hash of the one in its last fetcher event; 0 before the first */
    int64_t wait_ms; /* likewise */
    bool pending;
};

struct kf_digests {
    const struct kf_stream *stream;
    struct kf_catalog catalog;
    KF_VEC(struct kf_digest *) pending;
    /* Counted by a hash of the client: a collision costs only one needless fetch event. */
    uint32_t assignments[KF_CLIENT_SLOTS];
};

void kf_digest_identify(struct kf_digest *digest, const char *address, const char *client_id,
                        int64_t pid);
/* The client was given an assignment, so its next fetch of every partition is an event. */
void kf_digest_assigned(struct kf_digests *digests, const struct kf_digest *digest);
void kf_digest_fetch_request(struct kf_digests *digests, struct kf_digest *digest,
                             const struct kf_message *request, int64_t received_ms);
/* For the same request, once it is known what goes to the broker. */
void kf_digest_fetcher(struct kf_digests *digests, struct kf_digest *digest,
                       const struct kf_message *request, const struct kf_message *forwarded,
                       int64_t broker);
void kf_digest_fetch_response(struct kf_digests *digests, struct kf_digest *digest, int64_t bytes);
/*
 * Whether a heartbeat and its answer, as `fingerprint` tells, only repeat the last. If so, it is
 * counted. A fingerprint of 0 stands for one that is an event anyway.
 */
bool kf_digest_heartbeat(struct kf_digests *digests, struct kf_digest *digest, uint64_t fingerprint,
                         int64_t forwarded_ms);
void kf_digest_other_call(struct kf_digests *digests, struct kf_digest *digest);
/* Emits what is still unsaid about the connection, and frees its digest's memory. */
void kf_digest_close(struct kf_digests *digests, struct kf_digest *digest);

/* Emits a progress event, even an empty one: it is how time passes in a recording. */
void kf_digests_flush(struct kf_digests *digests);
void kf_digests_free(struct kf_digests *digests);

#endif
