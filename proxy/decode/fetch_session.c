#include "decode/fetch_session.h"

#include <stdlib.h>

#include "decode/batches.h"

/* The first is the default size of a broker's own cache. */
enum { MOST_CLOSED_SESSIONS = 1000, MOST_CLOSED_ENTRIES = 100000 };

static int compare_entries(const void *left, const void *right)
{
    const struct kf_fetched *a = left;
    const struct kf_fetched *b = right;
    if (a->topic != b->topic)
        return a->topic->serial < b->topic->serial ? -1 : 1;
    return kf_compare(a->partition, b->partition);
}

/* Searches the first `sorted` entries. A new one goes to the end, until sort_in_new_entries. */
static struct kf_fetched *entry_for(struct kf_fetch_session *session, size_t sorted,
                                    const struct kf_topic *topic, int64_t partition)
{
    struct kf_fetched wanted = {topic,      (int32_t)partition, .offset = KF_UNKNOWN,
                                KF_UNKNOWN, KF_UNKNOWN,         KF_UNKNOWN,
                                KF_UNKNOWN};
    struct kf_fetched *found =
        sorted ? bsearch(&wanted, session->entries.items, sorted, sizeof wanted, compare_entries)
               : NULL;
    if (found)
        return found;
    KF_PUSH(&session->entries, wanted);
    return &session->entries.items[session->entries.count - 1];
}

static void sort_in_new_entries(struct kf_fetch_session *session)
{
    struct kf_fetched *entries = session->entries.items;
    size_t kept = 1;
    qsort(entries, session->entries.count, sizeof *entries, compare_entries);
    for (size_t i = 1; i < session->entries.count; i++)
        if (compare_entries(&entries[kept - 1], &entries[i]) != 0)
            entries[kept++] = entries[i];
    session->entries.count = kept;
}

static void add_listed(struct kf_fetch_session *session, struct kf_topic_table *topic_table,
                       const struct kf_message *fetch)
{
    size_t sorted = session->entries.count;
    const struct kf_value *topics = kf_get(&fetch->root, "Topics");
    KF_EACH (each, topics) {
        const struct kf_topic *topic = kf_topic_table_topic(topic_table, each);
        const struct kf_value *partitions = kf_get(each, "Partitions");
        KF_EACH (partition, partitions) {
            struct kf_fetched *entry =
                entry_for(session, sorted, topic,
                          kf_number(kf_get_role(partition, KF_ROLE_PARTITION), KF_UNKNOWN));
            int64_t offset = kf_get_number(partition, "FetchOffset");
            if (offset < entry->offset || (entry->reached >= 0 && offset > entry->reached)) {
                entry->announced = false;
                entry->jumped_from = KF_MAX(entry->reached, entry->offset);
                entry->reached = KF_UNKNOWN;
            }
            entry->changed |= offset != entry->offset || !entry->summarised_active;
            entry->offset = offset;
            entry->active = true;
            session->has_news |= !entry->announced;
        }
    }
    if (session->entries.count > sorted)
        sort_in_new_entries(session);
}

static void drop_forgotten(struct kf_fetch_session *session, struct kf_topic_table *topic_table,
                           const struct kf_message *fetch)
{
    size_t sorted = session->entries.count;
    const struct kf_value *forgotten = kf_get(&fetch->root, "ForgottenTopicsData");
    KF_EACH (each, forgotten) {
        const struct kf_topic *topic = kf_topic_table_topic(topic_table, each);
        const struct kf_value *numbers = kf_get(each, "Partitions");
        KF_EACH (number, numbers)
            entry_for(session, sorted, topic, number->number)->active = false;
    }
    session->entries.count = sorted;
}

void kf_fetch_session_update(struct kf_fetch_session *session, struct kf_topic_table *topic_table,
                             const struct kf_message *fetch)
{
    bool shares = fetch->api->key == KF_API_SHARE_FETCH;
    int64_t epoch = kf_get_number(&fetch->root, shares ? "ShareSessionEpoch" : "SessionEpoch");
    for (size_t i = 0; epoch <= 0 && i < session->entries.count; i++)
        session->entries.items[i].active = false;
    /* A ShareFetch also lists partitions only to acknowledge their last records. */
    if (!shares || epoch >= 0)
        add_listed(session, topic_table, fetch);
    drop_forgotten(session, topic_table, fetch);
    session->may_lack_entries &= epoch > 0;
}

static struct kf_fetch_session take_closed(struct kf_closed_sessions *closed, size_t index)
{
    struct kf_fetch_session session = closed->all.items[index];
    closed->entries -= session.entries.count;
    closed->all.count--;
    memmove(&closed->all.items[index], &closed->all.items[index + 1],
            (closed->all.count - index) * sizeof session);
    return session;
}

void kf_fetch_session_close(struct kf_fetch_session *session, struct kf_closed_sessions *closed)
{
    if (session->id) {
        KF_PUSH(&closed->all, *session);
        closed->entries += session->entries.count;
    } else {
        free(session->entries.items);
    }
    *session = (struct kf_fetch_session){0};
    while (closed->all.count > MOST_CLOSED_SESSIONS || closed->entries > MOST_CLOSED_ENTRIES)
        free(take_closed(closed, 0).entries.items);
}

void kf_fetch_session_resume(struct kf_fetch_session *session, struct kf_closed_sessions *closed,
                             const struct kf_message *fetch)
{
    /* A client that has lost an answer starts its session over, with epoch 0. */
    if (session->entries.items || kf_get_number(&fetch->root, "SessionEpoch") <= 0)
        return;
    int64_t id = kf_get_number(&fetch->root, "SessionId");
    size_t index = 0;
    while (index < closed->all.count && closed->all.items[index].id != id)
        index++;
    if (index == closed->all.count)
        return;
    *session = take_closed(closed, index);
    session->has_news = true;
    for (size_t i = 0; i < session->entries.count; i++)
        session->entries.items[i].announced = session->entries.items[i].summarised_active = false;
}

void kf_closed_sessions_free(struct kf_closed_sessions *closed)
{
    for (size_t i = 0; i < closed->all.count; i++)
        free(closed->all.items[i].entries.items);
    free(closed->all.items);
}

static void learn_extent(struct kf_fetched *entry, const struct kf_value *partition,
                         int64_t log_end, bool has_records)
{
    bool is_empty = !kf_bytes_of(kf_get(partition, "Records")).size;
    struct kf_batch_extent extent =
        has_records && !is_empty ? kf_batch_extent_of(partition) : (struct kf_batch_extent){-1, -1};
    entry->is_exact = is_empty || extent.reached >= 0;
    entry->reached = KF_MAX(entry->is_exact ? extent.reached : log_end, entry->offset);
    if (extent.reached >= log_end)
        entry->end = extent.records_end >= 0 ? extent.records_end
                     : entry->end >= 0       ? KF_MIN(entry->end, entry->offset)
                                             : entry->offset;
    else if (log_end != entry->log_end)
        entry->end = log_end;
    entry->log_end = log_end;
}

/* Records for a partition that no request was seen to list show that it is in the session. */
static void add_answered(struct kf_fetch_session *session, struct kf_topic_table *topic_table,
                         const struct kf_value *topics)
{
    size_t sorted = session->entries.count;
    KF_EACH (each, topics) {
        const struct kf_topic *topic = kf_topic_table_topic(topic_table, each);
        const struct kf_value *partitions = kf_get(each, "Partitions");
        KF_EACH (partition, partitions) {
            size_t count = session->entries.count;
            struct kf_fetched *entry =
                entry_for(session, sorted, topic, kf_get_number(partition, "PartitionIndex"));
            if (session->entries.count > count)
                entry->active = entry->announced = true;
        }
    }
    if (session->entries.count > sorted)
        sort_in_new_entries(session);
}

bool kf_fetch_session_learn(struct kf_fetch_session *session, struct kf_topic_table *topic_table,
                            const struct kf_message *request, const struct kf_message *response,
                            bool has_records)
{
    bool has_changed = false;
    bool reads_committed = kf_get_number(&request->root, "IsolationLevel") == 1;
    const struct kf_value *topics = kf_get(&response->root, "Responses");
    session->id = KF_MAX(kf_get_number(&response->root, "SessionId"), 0);
    if (session->may_lack_entries)
        add_answered(session, topic_table, topics);
    KF_EACH (each, topics) {
        struct kf_fetched wanted = {kf_topic_table_topic(topic_table, each)};
        const struct kf_value *partitions = kf_get(each, "Partitions");
        KF_EACH (partition, partitions) {
            wanted.partition = (int32_t)kf_get_number(partition, "PartitionIndex");
            int64_t log_end =
                kf_get_number(partition, reads_committed ? "LastStableOffset" : "HighWatermark");
            struct kf_fetched *entry =
                session->entries.count && log_end >= 0 && !kf_get_number(partition, "ErrorCode")
                    ? bsearch(&wanted, session->entries.items, session->entries.count,
                              sizeof wanted, compare_entries)
                    : NULL;
            if (!entry)
                continue;
            struct kf_fetched before = *entry;
            learn_extent(entry, partition, log_end, has_records);
            entry->changed |= entry->end != before.end || entry->reached != before.reached;
            has_changed |= entry->changed;
        }
    }
    return has_changed;
}

void kf_fetch_session_visit(const struct kf_fetch_session *session, kf_place_visitor *visit,
                            void *context)
{
    for (size_t i = 0; i < session->entries.count; i++) {
        const struct kf_fetched *entry = &session->entries.items[i];
        struct kf_place place = {
            .topic = entry->topic->name,
            .topic_id = entry->topic->has_id ? entry->topic->id : NULL,
            .partition = entry->partition,
        };
        if (entry->active)
            visit(&place, context);
    }
}
