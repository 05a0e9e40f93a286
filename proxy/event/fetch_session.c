#include "event/fetch_session.h"

static bool comes_before(const struct kf_fetched *entry, const struct kf_topic *topic,
                         int32_t partition)
{
    return entry->topic == topic ? entry->partition < partition
                                 : entry->topic->serial < topic->serial;
}

static struct kf_fetched *entry_for(struct kf_fetch_session *session, const struct kf_topic *topic,
                                    int32_t partition)
{
    size_t low = 0;
    for (size_t high = session->entries.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (comes_before(&session->entries.items[middle], topic, partition))
            low = middle + 1;
        else
            high = middle;
    }
    if (low < session->entries.count && session->entries.items[low].topic == topic &&
        session->entries.items[low].partition == partition)
        return &session->entries.items[low];

    struct kf_fetched added = {topic, partition, .summarised_offset = KF_UNKNOWN};
    KF_PUSH(&session->entries, added);
    struct kf_fetched *entry = &session->entries.items[low];
    memmove(entry + 1, entry, (session->entries.count - 1 - low) * sizeof *entry);
    *entry = added;
    return entry;
}

void kf_fetch_session_update(struct kf_fetch_session *session, struct kf_catalog *catalog,
                             const struct kf_message *fetch)
{
    bool incremental = kf_get_number(&fetch->root, "SessionEpoch") > 0;
    for (size_t i = 0; !incremental && i < session->entries.count; i++)
        session->entries.items[i].active = false;

    const struct kf_value *forgotten = kf_get(&fetch->root, "ForgottenTopicsData");
    KF_EACH (each, forgotten) {
        const struct kf_topic *topic = kf_catalog_topic(catalog, each);
        const struct kf_value *numbers = kf_get(each, "Partitions");
        KF_EACH (number, numbers)
            entry_for(session, topic, (int32_t)number->number)->active = false;
    }

    const struct kf_value *topics = kf_get(&fetch->root, "Topics");
    KF_EACH (each, topics) {
        const struct kf_topic *topic = kf_catalog_topic(catalog, each);
        const struct kf_value *partitions = kf_get(each, "Partitions");
        KF_EACH (partition, partitions) {
            struct kf_fetched *entry =
                entry_for(session, topic, (int32_t)kf_get_number(partition, "Partition"));
            int64_t offset = kf_get_number(partition, "FetchOffset");
            entry->announced &= offset >= entry->offset;
            entry->offset = offset;
            entry->active = true;
            session->has_news |= !entry->announced;
        }
    }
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
