#include "event/digest.h"

#include <stdlib.h>

/* Some clients work out each fetch's wait from a deadline, so that no two are equal. */
enum { WAIT_TOLERANCE_MS = 500 };

static void make_pending(struct kf_digests *digests, struct kf_digest *digest)
{
    if (!digest->pending)
        KF_PUSH(&digests->pending, digest);
    digest->pending = true;
}

void kf_digest_identify(struct kf_digest *digest, const char *address, const char *client_id,
                        int64_t pid)
{
    uint64_t hash = kf_hash(kf_text_key(address)) ^ kf_hash(kf_number_key(&pid)) ^
                    kf_hash(kf_text_key(client_id ? client_id : ""));
    digest->client_slot = hash % KF_CLIENT_SLOTS;
}

void kf_digest_assigned(struct kf_digests *digests, const struct kf_digest *digest)
{
    digests->assignments[digest->client_slot]++;
}

static struct kf_position position_of(const struct kf_fetched *entry)
{
    return (struct kf_position){entry->topic->name, entry->partition, entry->offset,
                                !entry->active};
}

static void announce(struct kf_digests *digests, struct kf_digest *digest)
{
    KF_VEC(struct kf_position) news = {0};
    for (size_t i = 0; i < digest->session.entries.count; i++) {
        struct kf_fetched *entry = &digest->session.entries.items[i];
        if (entry->active && !entry->announced) {
            KF_PUSH(&news, position_of(entry));
            entry->announced = entry->summarised_active = true;
            entry->changed = false;
        }
    }
    digest->session.has_news = false;
    struct kf_event event = {KF_EVENT_FETCH, .connection = digest->activity.connection,
                             .fetch = {news.items, news.count}};
    if (news.count)
        kf_stream_emit(digests->stream, &event);
    free(news.items);
}

void kf_digest_fetch_request(struct kf_digests *digests, struct kf_digest *digest,
                             const struct kf_message *request, int64_t received_ms)
{
    struct kf_fetch_session *session = &digest->session;
    if (digest->assignments_seen != digests->assignments[digest->client_slot]) {
        /* How far the last owners had read must be told before where the next one starts. */
        if (digests->pending.count)
            kf_digests_flush(digests);
        digest->assignments_seen = digests->assignments[digest->client_slot];
        for (size_t i = 0; i < session->entries.count; i++)
            session->entries.items[i].announced = false;
        session->has_news = true;
    }
    kf_fetch_session_update(session, &digests->catalog, request);
    if (session->has_news)
        announce(digests, digest);
    digest->activity.fetches++;
    digest->activity.fetch_ms = received_ms;
    make_pending(digests, digest);
}

void kf_digest_fetcher(struct kf_digests *digests, struct kf_digest *digest,
                       const struct kf_message *request, const struct kf_message *forwarded,
                       int64_t broker)
{
    const struct kf_value *rack = kf_get(&request->root, "RackId");
    if (!kf_bytes_of(rack).size && forwarded != request)
        rack = kf_get(&forwarded->root, "RackId");
    int64_t wait_ms = KF_MAX(kf_get_number(&forwarded->root, "MaxWaitMs"), 0);
    uint64_t hash = kf_hash(kf_bytes_of(rack)) | 1;
    if (hash == digest->rack && wait_ms <= digest->wait_ms + WAIT_TOLERANCE_MS)
        return;
    digest->rack = hash;
    digest->wait_ms = wait_ms;
    struct kf_event event = {
        KF_EVENT_FETCHER, .connection = digest->activity.connection,
        .fetcher = {broker, wait_ms, kf_bytes_of(rack).size ? kf_text(rack) : NULL}};
    kf_stream_emit(digests->stream, &event);
}

void kf_digest_fetch_response(struct kf_digests *digests, struct kf_digest *digest, int64_t bytes)
{
    digest->activity.fetched_bytes += bytes;
    if (bytes)
        make_pending(digests, digest);
}

bool kf_digest_heartbeat(struct kf_digests *digests, struct kf_digest *digest, uint64_t fingerprint,
                         int64_t forwarded_ms)
{
    bool repeats = fingerprint && fingerprint == digest->last_heartbeat;
    digest->last_heartbeat = fingerprint;
    if (repeats) {
        digest->activity.heartbeats++;
        digest->activity.heartbeat_ms = forwarded_ms;
        make_pending(digests, digest);
    } else if (digest->activity.heartbeats) {
        /* Repeats refer to the last heartbeat event, so they must come before the next. */
        kf_digests_flush(digests);
    }
    return repeats;
}

void kf_digest_other_call(struct kf_digests *digests, struct kf_digest *digest)
{
    digest->activity.other_calls++;
    make_pending(digests, digest);
}

static struct kf_activity take_activity(struct kf_digest *digest, struct kf_arena *arena)
{
    struct kf_position *positions =
        kf_arena_alloc(arena, digest->session.entries.count * sizeof *positions);
    struct kf_activity activity = digest->activity;
    activity.positions.items = positions;
    for (size_t i = 0; i < digest->session.entries.count; i++) {
        struct kf_fetched *entry = &digest->session.entries.items[i];
        if (entry->changed || entry->active != entry->summarised_active)
            positions[activity.positions.count++] = position_of(entry);
        entry->changed = false;
        entry->summarised_active = entry->active;
    }
    digest->activity = (struct kf_activity){.connection = activity.connection};
    digest->pending = false;
    return activity;
}

void kf_digests_flush(struct kf_digests *digests)
{
    struct kf_arena arena = {0};
    size_t count = digests->pending.count;
    struct kf_activity *activities = kf_arena_alloc(&arena, count * sizeof *activities);
    for (size_t i = 0; i < count; i++)
        activities[i] = take_activity(digests->pending.items[i], &arena);
    digests->pending.count = 0;
    struct kf_event event = {KF_EVENT_PROGRESS, .progress = {activities, count}};
    kf_stream_emit(digests->stream, &event);
    kf_arena_free(&arena);
}

void kf_digest_close(struct kf_digests *digests, struct kf_digest *digest)
{
    if (digest->pending)
        kf_digests_flush(digests);
    free(digest->session.entries.items);
    digest->session = (struct kf_fetch_session){0};
}

void kf_digests_free(struct kf_digests *digests)
{
    free(digests->pending.items);
    kf_catalog_free(&digests->catalog);
}
