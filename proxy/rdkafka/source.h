/* Follows the records that the user's own producer writes, and learns their ids. */
#ifndef KF_RDKAFKA_SOURCE_H
#define KF_RDKAFKA_SOURCE_H

#include "rdkafka/ids.h"
#include "rdkafka/reader.h"

struct kf_source {
    struct kf_topic_reader reader;
    struct kf_ids *ids;
    const char *place; /* of a record's id, as --source-id spells it */
    bool is_stopped, has_problem;
};

KF_MUST_USE bool kf_source_open(struct kf_source *source, const json_t *spec,
                                const struct kf_cluster *cluster, struct kf_ids *ids,
                                struct kf_error *error);

#endif
