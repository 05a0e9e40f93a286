#include "rdkafka/reader.h"

#include <unistd.h>

#include "base/memory.h"
#include "rdkafka/link.h"
#include "relay/clock.h"

enum {
    MOST_AT_ONCE = 20000,
    POLL_MS = 10,
    NOTICEABLE_MS = 3000,
    /* A transaction's default timeout is 60 s, and the broker looks for expired ones every 10 s. */
    LONGEST_TRANSACTION_MS = 90000,
};

bool kf_topic_reader_open(struct kf_topic_reader *reader, const json_t *spec,
                          const struct kf_cluster *cluster, const char *topic,
                          struct kf_error *error)
{
    static const char *const settings[] = {"isolation.level",
                                           "read_committed",
                                           "enable.partition.eof",
                                           "true",
                                           "fetch.wait.max.ms",
                                           "100",
                                           "fetch.error.backoff.ms",
                                           "100",
                                           "queued.max.messages.kbytes",
                                           "8192",
                                           "auto.offset.reset",
                                           "earliest",
                                           NULL};
    reader->cluster = cluster;
    reader->consumer =
        kf_client_open(spec, RD_KAFKA_CONSUMER, rd_kafka_conf_new(), settings, error);
    if (!reader->consumer)
        return false;
    reader->topic = rd_kafka_topic_new(reader->consumer, topic, NULL);
    reader->queue = rd_kafka_queue_new(reader->consumer);
    reader->count = kf_cluster_partitions(cluster, topic);
    reader->partitions = kf_alloc((size_t)reader->count * sizeof *reader->partitions);
    return true;
}

bool kf_topic_reader_start(struct kf_topic_reader *reader, int32_t partition, int64_t offset,
                           struct kf_error *error)
{
    int64_t first;
    if (offset < 0 && !kf_cluster_offsets(reader->cluster, rd_kafka_topic_name(reader->topic),
                                          partition, &first, &offset, error))
        return false;
    reader->partitions[partition] = (struct kf_read_partition){true, false, offset};
    rd_kafka_consume_start_queue(reader->topic, partition, offset, reader->queue);
    return true;
}

size_t kf_topic_reader_poll(struct kf_topic_reader *reader)
{
    size_t count = 0;
    for (rd_kafka_message_t *record; reader->consumer && count < MOST_AT_ONCE &&
                                     (record = rd_kafka_consume_queue(reader->queue, 0));) {
        bool is_at_end = record->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
        if ((!record->err || is_at_end) && record->partition >= 0 &&
            record->partition < reader->count) {
            reader->partitions[record->partition].next = record->offset + !is_at_end;
            reader->partitions[record->partition].is_at_end = is_at_end;
        }
        if (record->err == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
            record->err == RD_KAFKA_RESP_ERR__BAD_COMPRESSION ||
            record->err == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED)
            kf_link_say(KF_WORKLOAD_FAILED, "cannot read the topic %s: %s",
                        rd_kafka_topic_name(reader->topic), rd_kafka_err2str(record->err));
        if (!record->err)
            reader->handler(reader->context, record);
        count += !record->err;
        rd_kafka_message_destroy(record);
    }
    if (reader->consumer)
        rd_kafka_poll(reader->consumer, 0);
    return count;
}

bool kf_topic_reader_is_at_end(const struct kf_topic_reader *reader)
{
    for (int32_t i = 0; i < reader->count; i++)
        if (reader->partitions[i].is_started && !reader->partitions[i].is_at_end)
            return false;
    return true;
}

bool kf_topic_reader_drain(struct kf_topic_reader *reader, struct kf_error *error)
{
    const char *name = rd_kafka_topic_name(reader->topic);
    int64_t first;
    for (int32_t i = 0; i < reader->count; i++)
        if (reader->partitions[i].is_started &&
            !kf_cluster_offsets(reader->cluster, name, i, &first, &reader->partitions[i].goal,
                                error))
            return false;
    bool has_told = false;
    int64_t read_ms = kf_monotonic_ms();
    for (int32_t i = 0; i < reader->count;) {
        int64_t idle_ms = kf_monotonic_ms() - read_ms;
        if (reader->partitions[i].next >= reader->partitions[i].goal) {
            i++;
        } else if (kf_topic_reader_poll(reader)) {
            read_ms = kf_monotonic_ms();
        } else if (idle_ms > LONGEST_TRANSACTION_MS) {
            return KF_FAIL(error,
                           "%s/%d could not be read to its end, as when a transaction is left "
                           "open; give the producer a transaction.timeout.ms of 60 s or less",
                           name, i);
        } else if (idle_ms > NOTICEABLE_MS && !has_told) {
            kf_link_say(
                KF_WORKLOAD_NOTE,
                "waiting for an open transaction in %s to time out, since it hides later records",
                name);
            has_told = true;
        } else {
            usleep(POLL_MS * 1000);
        }
    }
    return true;
}
