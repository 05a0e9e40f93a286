/* Reads the committed records of one topic, with no consumer group. */
#ifndef KF_RDKAFKA_READER_H
#define KF_RDKAFKA_READER_H

#include "rdkafka/cluster.h"

typedef void kf_record_handler(void *context, const rd_kafka_message_t *record);

struct kf_topic_reader {
    const struct kf_cluster *cluster;
    rd_kafka_t *consumer; /* NULL if there is no such topic to read */
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *queue;
    struct kf_read_partition {
        bool is_started, is_at_end;
        int64_t next, goal;
    } * partitions;
    int32_t count;
    kf_record_handler *handler;
    void *context;
};

KF_MUST_USE bool kf_topic_reader_open(struct kf_topic_reader *reader, const json_t *spec,
                                      const struct kf_cluster *cluster, const char *topic,
                                      struct kf_error *error);
/* A negative offset is the partition's present end. */
KF_MUST_USE bool kf_topic_reader_start(struct kf_topic_reader *reader, int32_t partition,
                                       int64_t offset, struct kf_error *error);
/* Returns how many records it has passed to the handler. */
size_t kf_topic_reader_poll(struct kf_topic_reader *reader);
bool kf_topic_reader_is_at_end(const struct kf_topic_reader *reader);
/* Reads up to the present ends. It fails if an open transaction or an outage hides them for too
 * long. */
KF_MUST_USE bool kf_topic_reader_drain(struct kf_topic_reader *reader, struct kf_error *error);

#endif
