/* librdkafka's clients for the workload, and the topics that it creates, inspects and deletes. */
#ifndef KF_RDKAFKA_CLUSTER_H
#define KF_RDKAFKA_CLUSTER_H

#include <jansson.h>
#include <librdkafka/rdkafka.h>

#include "base/error.h"

/* On every record that kafault feeds, so that a later run can tell them from other people's. */
#define KF_FED_HEADER "kafault"

enum { KF_CLUSTER_TIMEOUT_MS = 30000 };

/* Takes `conf`. `settings` has keys and values in turn, and ends with NULL. */
rd_kafka_t *kf_client_open(const json_t *spec, rd_kafka_type_t type, rd_kafka_conf_t *conf,
                           const char *const *settings, struct kf_error *error);

struct kf_cluster {
    rd_kafka_t *client; /* a consumer that also reads what is not committed */
    json_t *partitions; /* how many, by topic */
    json_t *created;    /* the topics that this run made; true for those that are its alone */
};

/* Logs in, and creates each topic of the spec that is missing. */
KF_MUST_USE bool kf_cluster_open(struct kf_cluster *cluster, const json_t *spec,
                                 struct kf_error *error);
int32_t kf_cluster_partitions(const struct kf_cluster *cluster, const char *topic);
KF_MUST_USE bool kf_cluster_offsets(const struct kf_cluster *cluster, const char *topic,
                                    int32_t partition, int64_t *first, int64_t *end,
                                    struct kf_error *error);
/* Fails if the topic's first or latest records were written by anyone but kafault. */
KF_MUST_USE bool kf_cluster_check_unused(const struct kf_cluster *cluster, const char *topic,
                                         struct kf_error *error);
void kf_cluster_delete_created(const struct kf_cluster *cluster);

#endif
