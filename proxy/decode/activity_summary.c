#include "decode/activity_summary.h"

#include <stdlib.h>

/* Some clients work out each fetch's wait from a deadline, so that no two are equal. */
enum { WAIT_TOLERANCE_MS = 500 };
enum { NOTICEABLY_LATE_MS = 1000 };

static void make_pending(struct kf_activity_summaries *summaries,
                         struct kf_activity_summary *summary)
{
    if (!summary->pending)
        KF_PUSH(&summaries->pending, summary);
    summary->pending = true;
}

void kf_summary_identify(struct kf_activity_summary *summary, const char *address,
                         const char *client_id, int64_t pid)
{
    uint64_t hash = kf_hash(kf_text_key(address)) ^ kf_hash(kf_number_key(&pid)) ^
                    kf_hash(kf_text_key(client_id ? client_id : ""));
    summary->client_slot = hash % KF_CLIENT_SLOTS;
}

void kf_summary_assigned(struct kf_activity_summaries *summaries,
                         const struct kf_activity_summary *summary)
{
    summaries->assignments[summary->client_slot]++;
}

static struct kf_position position_of(const struct kf_fetched *entry)
{
    return (struct kf_position){entry->topic->name,
                                entry->partition,
                                entry->offset,
                                !entry->active,
                                entry->end,
                                entry->is_exact && entry->reached > entry->offset ? entry->reached
                                                                                  : KF_UNKNOWN};
}

static void announce(struct kf_activity_summaries *summaries, struct kf_activity_summary *summary)
{
    KF_VEC(struct kf_position) news = {0};
    /* How far the last readers had come must be told before where this one starts. */
    if (summaries->pending.count)
        kf_summaries_flush(summaries);
    for (size_t i = 0; i < summary->session.entries.count; i++) {
        struct kf_fetched *entry = &summary->session.entries.items[i];
        if (entry->active && !entry->announced) {
            KF_PUSH(&news, (struct kf_position){entry->topic->name, entry->partition, entry->offset,
                                                0, KF_UNKNOWN, entry->jumped_from});
            entry->jumped_from = KF_UNKNOWN;
            entry->announced = entry->summarised_active = true;
            entry->changed = false;
        }
    }
    summary->session.has_news = false;
    struct kf_event event = {KF_EVENT_FETCH, .connection = summary->activity.connection,
                             .fetch = {news.items, news.count}};
    if (news.count)
        kf_bus_emit(summaries->bus, &event);
    free(news.items);
}

/* A fetch event would say that the reader started at these offsets, which is not known. */
static void summarise_first_seen(struct kf_activity_summaries *summaries,
                                 struct kf_fetch_session *session)
{
    for (size_t i = 0; i < session->entries.count; i++)
        session->entries.items[i].announced = true;
    session->has_news = session->may_lack_fetches = false;
    kf_summaries_flush(summaries);
}

void kf_summary_fetch_request(struct kf_activity_summaries *summaries,
                              struct kf_activity_summary *summary, const struct kf_message *request,
                              int64_t received_ms)
{
    struct kf_fetch_session *session = &summary->session;
    if (summary->assignments_seen != summaries->assignments[summary->client_slot]) {
        /* The session still has the positions from before the assignment. */
        if (summaries->pending.count)
            kf_summaries_flush(summaries);
        summary->assignments_seen = summaries->assignments[summary->client_slot];
        for (size_t i = 0; i < session->entries.count; i++)
            session->entries.items[i].announced = false;
        session->has_news = true;
    }
    kf_fetch_session_resume(session, &summaries->closed_sessions, request);
    kf_fetch_session_update(session, &summaries->topic_table, request);
    if (session->has_news && !session->may_lack_fetches)
        announce(summaries, summary);
    summary->activity.fetches++;
    summary->activity.fetch_ms = received_ms;
    make_pending(summaries, summary);
    if (session->may_lack_fetches)
        summarise_first_seen(summaries, session);
}

void kf_summary_fetcher(struct kf_activity_summaries *summaries,
                        struct kf_activity_summary *summary, const struct kf_message *request,
                        const struct kf_message *forwarded, int64_t broker)
{
    const struct kf_value *rack = kf_get(&request->root, "RackId");
    if (!kf_bytes_of(rack).size && forwarded != request)
        rack = kf_get(&forwarded->root, "RackId");
    int64_t wait_ms = KF_MAX(kf_get_number(&forwarded->root, "MaxWaitMs"), 0);
    uint64_t hash = kf_hash(kf_bytes_of(rack)) | 1;
    if (hash == summary->rack && wait_ms <= summary->wait_ms + WAIT_TOLERANCE_MS)
        return;
    summary->rack = hash;
    summary->wait_ms = wait_ms;
    struct kf_event event = {
        KF_EVENT_FETCHER, .connection = summary->activity.connection,
        .fetcher = {broker, wait_ms, kf_bytes_of(rack).size ? kf_text(rack) : NULL}};
    kf_bus_emit(summaries->bus, &event);
}

void kf_summary_answer(struct kf_activity_summaries *summaries, struct kf_activity_summary *summary,
                       const struct kf_message *request, const struct kf_message *response,
                       bool has_records)
{
    int64_t throttled_ms = KF_MAX(kf_get_number(&response->root, "ThrottleTimeMs"), 0);
    summary->activity.throttled_ms += throttled_ms;
    if ((request->api->key == KF_API_FETCH &&
         kf_fetch_session_learn(&summary->session, &summaries->topic_table, request, response,
                                has_records)) ||
        throttled_ms)
        make_pending(summaries, summary);
}

void kf_summary_fetch_response(struct kf_activity_summaries *summaries,
                               struct kf_activity_summary *summary, int64_t bytes)
{
    summary->activity.fetched_bytes += bytes;
    if (bytes)
        make_pending(summaries, summary);
}

bool kf_summary_heartbeat(struct kf_activity_summaries *summaries,
                          struct kf_activity_summary *summary, uint64_t fingerprint,
                          int64_t forwarded_ms)
{
    bool repeats = fingerprint && fingerprint == summary->last_heartbeat;
    summary->last_heartbeat = fingerprint;
    if (repeats) {
        summary->activity.heartbeats++;
        summary->activity.heartbeat_ms = forwarded_ms;
        make_pending(summaries, summary);
    } else if (summary->activity.heartbeats) {
        /* Repeats refer to the last heartbeat event, so they must come before the next. */
        kf_summaries_flush(summaries);
    }
    return repeats;
}

void kf_summary_other_call(struct kf_activity_summaries *summaries,
                           struct kf_activity_summary *summary, bool is_produce)
{
    summary->activity.other_calls++;
    summary->activity.produces += is_produce;
    make_pending(summaries, summary);
}

static struct kf_activity take_activity(struct kf_activity_summary *summary, struct kf_arena *arena)
{
    struct kf_position *positions =
        kf_arena_alloc(arena, summary->session.entries.count * sizeof *positions);
    struct kf_activity activity = summary->activity;
    activity.positions.items = positions;
    for (size_t i = 0; i < summary->session.entries.count; i++) {
        struct kf_fetched *entry = &summary->session.entries.items[i];
        if (entry->active && !entry->announced)
            continue;
        if (entry->changed || entry->active != entry->summarised_active)
            positions[activity.positions.count++] = position_of(entry);
        entry->changed = false;
        entry->summarised_active = entry->active;
    }
    summary->activity = (struct kf_activity){.connection = activity.connection};
    summary->pending = false;
    return activity;
}

void kf_summaries_flush(struct kf_activity_summaries *summaries)
{
    struct kf_arena arena = {0};
    size_t count = summaries->pending.count;
    struct kf_activity *activities = kf_arena_alloc(&arena, count * sizeof *activities);
    for (size_t i = 0; i < count; i++)
        activities[i] = take_activity(summaries->pending.items[i], &arena);
    summaries->pending.count = 0;
    struct kf_event event = {KF_EVENT_PROGRESS, .progress = {{activities, count}}};
    int64_t late_ms = summaries->due_ms ? summaries->bus->now_ms() - summaries->due_ms : 0;
    if (late_ms > NOTICEABLY_LATE_MS) {
        event.progress.late_ms = late_ms;
        summaries->due_ms = 0;
    }
    kf_bus_emit(summaries->bus, &event);
    kf_arena_free(&arena);
}

void kf_summary_close(struct kf_activity_summaries *summaries, struct kf_activity_summary *summary)
{
    if (summary->pending)
        kf_summaries_flush(summaries);
    kf_fetch_session_close(&summary->session, &summaries->closed_sessions);
}

void kf_summaries_free(struct kf_activity_summaries *summaries)
{
    free(summaries->pending.items);
    free(summaries->watchers.items);
    kf_closed_sessions_free(&summaries->closed_sessions);
    kf_map_free(&summaries->open_transactions, NULL);
    kf_topic_table_free(&summaries->topic_table);
}
