#include "decode/record_watch.h"

#include "wire/places.h"

/* The other types release a record to be delivered again, or renew its lock. */
enum { GAP = 0, ACCEPT = 1, REJECT = 3 };

static void tell_produced(const struct kf_record_watcher *watcher,
                          struct kf_topic_table *topic_table, const struct kf_call *call)
{
    const struct kf_value *topics = kf_get(&call->messages[KF_ANSWERED]->root, "Responses");
    KF_EACH (topic, topics) {
        const char *name = kf_topic_table_topic(topic_table, topic)->name;
        const struct kf_value *partitions = kf_get(topic, "PartitionResponses");
        KF_EACH (partition, partitions)
            if (!kf_get_number(partition, "ErrorCode"))
                watcher->on_produced(watcher->context, name, kf_get_number(partition, "Index"),
                                     kf_get_number(partition, "BaseOffset"),
                                     call->stage_ms[KF_ANSWERED]);
    }
}

static bool was_accepted(const struct kf_message *response, struct kf_topic_table *topic_table,
                         const struct kf_topic *wanted, int64_t index)
{
    const char *field =
        response->api->key == KF_API_SHARE_FETCH ? "AcknowledgeErrorCode" : "ErrorCode";
    const struct kf_value *topics = kf_get(&response->root, "Responses");
    KF_EACH (topic, topics) {
        const struct kf_value *partitions =
            kf_topic_table_topic(topic_table, topic) == wanted ? kf_get(topic, "Partitions") : NULL;
        KF_EACH (partition, partitions)
            if (kf_get_number(partition, "PartitionIndex") == index)
                return !kf_get_number(partition, field);
    }
    return !kf_get_number(&response->root, "ErrorCode");
}

/* A batch has one type for all its records, or one for each. */
static void tell_batch(const struct kf_record_watcher *watcher, const char *topic,
                       struct kf_offset_range range, const struct kf_value *batch)
{
    const struct kf_value *types = kf_get(batch, "AcknowledgeTypes");
    int64_t last = kf_get_number(batch, "LastOffset");
    range.offset = kf_get_number(batch, "FirstOffset");
    if (range.offset < 0 || last < range.offset || last == INT64_MAX)
        return;
    range.count = kf_length(types) == 1 ? last - range.offset + 1 : 1;
    KF_EACH (type, types) {
        if (type->number == GAP || type->number == ACCEPT || type->number == REJECT)
            watcher->on_acknowledged(watcher->context, topic, range);
        range.offset += range.offset < last;
    }
}

static void tell_acknowledged(const struct kf_record_watcher *watcher,
                              struct kf_topic_table *topic_table, const struct kf_call *call)
{
    const struct kf_value *topics = kf_get(&call->messages[KF_FORWARDED]->root, "Topics");
    KF_EACH (each, topics) {
        const struct kf_topic *topic = kf_topic_table_topic(topic_table, each);
        const struct kf_value *partitions = kf_get(each, "Partitions");
        KF_EACH (partition, partitions) {
            struct kf_offset_range range = {kf_get_number(partition, "PartitionIndex"),
                                            .at_ms = call->stage_ms[KF_RECEIVED]};
            const struct kf_value *batches = kf_get(partition, "AcknowledgementBatches");
            if (kf_length(batches) &&
                was_accepted(call->messages[KF_ANSWERED], topic_table, topic, range.partition))
                KF_EACH (batch, batches)
                    tell_batch(watcher, topic->name, range, batch);
        }
    }
}

void kf_record_watcher_tell(const struct kf_record_watcher *watcher,
                            struct kf_topic_table *topic_table, const struct kf_call *call)
{
    int64_t key = call->messages[KF_FORWARDED] && call->messages[KF_ANSWERED]
                      ? call->messages[KF_FORWARDED]->api->key
                      : KF_UNKNOWN;
    if (key == KF_API_PRODUCE)
        tell_produced(watcher, topic_table, call);
    else if (key == KF_API_SHARE_FETCH || key == KF_API_SHARE_ACKNOWLEDGE)
        tell_acknowledged(watcher, topic_table, call);
}
