#include "decode/metadata.h"

#include "wire/codec.h"

/* A reply with no more topics than this is kept whole. */
enum { FEW_TOPICS = 20 };

bool kf_request_lists_all_topics(const struct kf_message *metadata_request)
{
    const struct kf_value *topics = kf_get(&metadata_request->root, "Topics");
    return topics->is_null || (metadata_request->version == 0 && !kf_length(topics));
}

static bool has_error(const struct kf_value *topic)
{
    const struct kf_value *partitions = kf_get(topic, "Partitions");
    KF_EACH (partition, partitions)
        if (kf_get_number(partition, "ErrorCode"))
            return true;
    return kf_get_number(topic, "ErrorCode");
}

static void trim(struct kf_value *topics, const struct kf_topic_table *topic_table)
{
    int32_t kept = 0;
    size_t failed = 0;
    KF_EACH (topic, topics)
        if (kf_topic_table_is_wanted(topic_table, kf_get_text(topic, "Name")) ||
            (failed < FEW_TOPICS && has_error(topic) && ++failed))
            topics->items[kept++] = *topic;
    topics->length = kept;
}

static struct kf_message *move_to(struct kf_arena *arena, const struct kf_message *message)
{
    struct kf_buffer bytes = {0};
    kf_encode(message, &bytes);
    struct kf_message *moved = kf_decode(arena, message->api, message->version,
                                         message->is_response, kf_buffer_bytes(&bytes));
    kf_buffer_free(&bytes);
    return moved;
}

void kf_trim_metadata(struct kf_call *call, const struct kf_topic_table *topic_table)
{
    struct kf_message **messages = call->messages;
    if (call->is_trimmed || !messages[KF_RECEIVED] || !messages[KF_ANSWERED] ||
        !kf_request_lists_all_topics(messages[KF_RECEIVED]) ||
        kf_length(kf_get(&messages[KF_ANSWERED]->root, "Topics")) <= FEW_TOPICS)
        return;
    struct kf_arena old = call->arena;
    call->arena = (struct kf_arena){0};
    call->is_trimmed = true;
    const struct kf_message *before = NULL;
    for (int stage = 0; stage < KF_STAGES; stage++) {
        const struct kf_message *message = messages[stage];
        if (message && message->is_response && message != before)
            trim(kf_get(&message->root, "Topics"), topic_table);
        if (message)
            messages[stage] =
                stage && message == before ? messages[stage - 1] : move_to(&call->arena, message);
        before = message;
    }
    kf_arena_free(&old);
}
