/* Writes steady input. */
#ifndef KF_RDKAFKA_FEED_H
#define KF_RDKAFKA_FEED_H

#include "rdkafka/cluster.h"
#include "rdkafka/ids.h"

struct kf_feed {
    rd_kafka_t *producer; /* NULL if nothing is fed */
    rd_kafka_topic_t *topic;
    struct kf_ids *ids;
    const char *value, *key; /* templates; the second may be NULL */
    int32_t partitions;
    int64_t rate, backlog;
    int64_t began_ms; /* 0 while it does not feed */
    size_t sent;
    rd_kafka_resp_err_t refusal; /* of the first record that could not be written */
};

KF_MUST_USE bool kf_feed_open(struct kf_feed *feed, const json_t *spec,
                              const struct kf_cluster *cluster, struct kf_ids *ids,
                              struct kf_error *error);
/* Writes the records that are due, and learns the offsets of those before. */
KF_MUST_USE bool kf_feed_advance(struct kf_feed *feed, struct kf_error *error);
/* Waits until every record has its offset. */
void kf_feed_stop(struct kf_feed *feed);

#endif
