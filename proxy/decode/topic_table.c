#include "decode/topic_table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/set.h"
#include "wire/embedded.h"
#include "wire/uuid.h"

static struct kf_topic *add_topic(struct kf_topic_table *topic_table, const char *name)
{
    struct kf_topic *topic = kf_alloc(sizeof *topic);
    topic->name = kf_strdup(name);
    topic->serial = topic_table->topics_made++;
    topic->partitions = KF_UNKNOWN;
    KF_PUSH(&topic_table->topics, topic);
    return topic;
}

static struct kf_topic *topic_named(struct kf_topic_table *topic_table, const char *name)
{
    struct kf_topic *topic = kf_map_get(&topic_table->by_name, kf_text_key(name));
    if (!topic) {
        topic = add_topic(topic_table, name);
        kf_map_put(&topic_table->by_name, kf_text_key(name), topic);
    }
    return topic;
}

static void give_id(struct kf_topic_table *topic_table, struct kf_topic *topic, struct kf_bytes id)
{
    memcpy(topic->id, id.data, KF_UUID_SIZE);
    topic->has_id = true;
    kf_map_put(&topic_table->by_id, id, topic);
}

/* Returns whether the id is news. */
static bool learn_id(struct kf_topic_table *topic_table, struct kf_topic *topic, struct kf_bytes id)
{
    static const uint8_t none[KF_UUID_SIZE];
    if (!id.size || memcmp(id.data, none, id.size) == 0)
        return false;
    if (topic->has_id && memcmp(topic->id, id.data, id.size) == 0)
        return false;
    struct kf_topic *known = kf_map_get(&topic_table->by_id, id);
    topic->is_wanted |= known && known->is_wanted;
    give_id(topic_table, topic, id);
    /* Fetches that came before the name keep their own entry, which goes by the name from now on.
     */
    if (known && known != topic) {
        kf_replace(&known->name, topic->name);
        give_id(topic_table, known, id);
    }
    return true;
}

/* Brokers list partitions in any order, and a replica's place in its list does not matter here. */
static uint64_t hash_replicas(const struct kf_value *partitions)
{
    uint64_t hash = 0;
    KF_EACH (partition, partitions) {
        const struct kf_value *replicas = kf_get(partition, "ReplicaNodes");
        uint64_t index = (uint64_t)kf_get_number(partition, "PartitionIndex");
        KF_EACH (replica, replicas)
            hash += kf_random_next(&(uint64_t){index << 32 ^ (uint64_t)replica->number});
    }
    return hash;
}

static struct kf_buffer show_replicas(const struct kf_value *partitions)
{
    size_t count = kf_length(partitions);
    const struct kf_value **lists = kf_alloc(count * sizeof *lists);
    KF_EACH (partition, partitions) {
        size_t index = (size_t)kf_get_number(partition, "PartitionIndex");
        if (index < count)
            lists[index] = kf_get(partition, "ReplicaNodes");
    }
    struct kf_buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        kf_buffer_puts(&text, i ? ";" : "");
        KF_EACH (replica, lists[i])
            kf_buffer_printf(&text, "%s%" PRId64, replica == kf_first(lists[i]) ? "" : ",",
                             replica->number);
    }
    free(lists);
    return text;
}

static void tell(struct kf_topic_table *topic_table, struct kf_topic *topic,
                 const struct kf_event_bus *bus)
{
    topic->is_wanted = true;
    if (!topic->untold)
        return;
    struct kf_uuid_text id = kf_uuid_show(topic->id);
    kf_bus_emit(bus, &(struct kf_event){KF_EVENT_TOPIC,
                                        .topic = {topic->name, topic->has_id ? id.text : NULL,
                                                  topic->partitions, topic->untold}});
    kf_replace(&topic->untold, NULL);
    topic_table->untold--;
}

static void learn_topic(struct kf_topic_table *topic_table, struct kf_topic *topic,
                        const struct kf_value *entry)
{
    const struct kf_value *partitions = kf_get(entry, "Partitions");
    int64_t count = (int64_t)kf_length(partitions);
    uint64_t replicas = hash_replicas(partitions);
    if (!learn_id(topic_table, topic, kf_bytes_of(kf_get(entry, "TopicId"))) &&
        count == topic->partitions && replicas == topic->replicas)
        return;
    topic->partitions = count;
    topic->replicas = replicas;
    struct kf_buffer shown = show_replicas(partitions);
    topic_table->untold += !topic->untold;
    kf_replace(&topic->untold, kf_buffer_text(&shown));
    kf_buffer_free(&shown);
}

static void free_topic(struct kf_topic *topic)
{
    free(topic->untold);
    free(topic->name);
    free(topic);
}

static bool is_kept(void *chosen, struct kf_bytes key, void *topic)
{
    (void)key;
    return !kf_set_has(chosen, topic);
}

/* Takes `chosen`. */
static void drop_topics(struct kf_topic_table *topic_table, struct kf_set *chosen)
{
    size_t kept = 0;
    kf_map_filter(&topic_table->by_name, is_kept, chosen);
    kf_map_filter(&topic_table->by_id, is_kept, chosen);
    for (size_t i = 0; i < topic_table->topics.count; i++) {
        struct kf_topic *topic = topic_table->topics.items[i];
        if (!kf_set_has(chosen, topic)) {
            topic_table->topics.items[kept++] = topic;
            continue;
        }
        topic_table->untold -= topic->untold != NULL;
        free_topic(topic);
    }
    topic_table->topics.count = kept;
    kf_set_free(chosen);
}

/* A deleted topic is just left out of the lists. So is one that a client may not see, for a while.
 */
static void drop_unlisted(struct kf_topic_table *topic_table)
{
    enum { LISTINGS_MISSED = 16 };
    struct kf_set chosen = {0};
    if (topic_table->listings % LISTINGS_MISSED)
        return;
    for (size_t i = 0; i < topic_table->topics.count; i++) {
        const struct kf_topic *topic = topic_table->topics.items[i];
        if (!topic->is_wanted && topic->listing + LISTINGS_MISSED < topic_table->listings)
            kf_set_add(&chosen, topic);
    }
    drop_topics(topic_table, &chosen);
}

void kf_topic_table_learn(struct kf_topic_table *topic_table, const struct kf_message *metadata,
                          bool is_listing, const struct kf_event_bus *bus)
{
    const struct kf_value *entries = kf_get(&metadata->root, "Topics");
    topic_table->listings += is_listing;
    KF_EACH (entry, entries) {
        const char *name = kf_get_text(entry, "Name");
        int64_t code = kf_get_number(entry, "ErrorCode");
        if (!name || (code && (code != KF_ERR_UNKNOWN_TOPIC_OR_PARTITION ||
                               !kf_map_get(&topic_table->by_name, kf_text_key(name)))))
            continue;
        struct kf_topic *topic = topic_named(topic_table, name);
        learn_topic(topic_table, topic, entry);
        topic->listing = topic_table->listings;
        if (topic->is_wanted || !is_listing)
            tell(topic_table, topic, bus);
    }
    if (is_listing)
        drop_unlisted(topic_table);
}

/* Any text or id will do: a group that is named like a topic costs one needless event. */
static void tell_named(struct kf_topic_table *topic_table, const struct kf_value *value,
                       const struct kf_event_bus *bus)
{
    enum kf_type type = value->field->type;
    if (value->absent || value->unsent || value->is_null)
        return;
    if (value->is_array || type == KF_STRUCT) {
        size_t count = value->is_array ? kf_length(value) : value->field->child_count;
        for (size_t i = 0; i < count; i++)
            tell_named(topic_table, &value->items[i], bus);
    } else if (type == KF_STRING || type == KF_UUID) {
        struct kf_topic *topic = kf_map_get(
            type == KF_UUID ? &topic_table->by_id : &topic_table->by_name, kf_bytes_of(value));
        if (topic)
            tell(topic_table, topic, bus);
    }
}

void kf_topic_table_tell(struct kf_topic_table *topic_table, const struct kf_message *message,
                         const struct kf_event_bus *bus)
{
    if (!message || !topic_table->untold)
        return;
    if (kf_api_embeds(message->api)) {
        struct kf_message *copy = kf_message_copy(message);
        kf_unfold(copy);
        message = copy;
    }
    tell_named(topic_table, &message->root, bus);
}

bool kf_topic_table_is_wanted(const struct kf_topic_table *topic_table, const char *name)
{
    const struct kf_topic *topic =
        name ? kf_map_get(&topic_table->by_name, kf_text_key(name)) : NULL;
    return topic && topic->is_wanted;
}

void kf_topic_table_forget(struct kf_topic_table *topic_table, const struct kf_map *known,
                           const struct kf_set *fetched)
{
    struct kf_set chosen = {0};
    for (size_t i = 0; i < topic_table->topics.count; i++) {
        const struct kf_topic *topic = topic_table->topics.items[i];
        if (topic->is_wanted && !kf_map_get(known, kf_text_key(topic->name)) &&
            !kf_set_has(fetched, topic))
            kf_set_add(&chosen, topic);
    }
    drop_topics(topic_table, &chosen);
}

const struct kf_topic *kf_topic_table_topic(struct kf_topic_table *topic_table,
                                            const struct kf_value *entry)
{
    const struct kf_value *id = kf_get_role(entry, KF_ROLE_TOPIC_ID);
    const char *name = id ? NULL : kf_text(kf_get_role(entry, KF_ROLE_TOPIC));
    struct kf_topic *topic = id ? kf_map_get(&topic_table->by_id, kf_bytes_of(id))
                                : topic_named(topic_table, name ? name : "");
    if (id && !topic) {
        topic = add_topic(topic_table, kf_uuid_show(id->bytes).text);
        give_id(topic_table, topic, kf_bytes_of(id));
    }
    topic->is_wanted = true;
    return topic;
}

const uint8_t *kf_topic_table_id(const struct kf_topic_table *topic_table, const char *name)
{
    const struct kf_topic *topic = kf_map_get(&topic_table->by_name, kf_text_key(name));
    return topic && topic->has_id ? topic->id : NULL;
}

const char *kf_topic_table_name(const struct kf_topic_table *topic_table, const uint8_t *id)
{
    const struct kf_topic *topic =
        kf_map_get(&topic_table->by_id, (struct kf_bytes){id, KF_UUID_SIZE});
    const uint8_t *current = topic ? kf_topic_table_id(topic_table, topic->name) : NULL;
    return current && memcmp(current, id, KF_UUID_SIZE) == 0 ? topic->name : NULL;
}

void kf_topic_table_free(struct kf_topic_table *topic_table)
{
    for (size_t i = 0; i < topic_table->topics.count; i++)
        free_topic(topic_table->topics.items[i]);
    free(topic_table->topics.items);
    kf_map_free(&topic_table->by_name, NULL);
    kf_map_free(&topic_table->by_id, NULL);
}
