/* Kafka Connect's "default", "compatible" and "sessioned" protocols. */
#ifndef KF_MODEL_CONNECT_H
#define KF_MODEL_CONNECT_H

#include "model/model.h"

/* Sets the worker's config offset and claims, from the metadata in its JoinGroup. */
void kf_connect_read_join(struct kf_member *worker, struct kf_bytes metadata);
/* These two are as their namesakes in consumer_protocol.h. */
void kf_connect_read_broker_assignment(const struct kf_member *worker, struct kf_bytes assignment,
                                       int64_t at_ms);
void kf_connect_read_assignment(struct kf_member *worker, struct kf_bytes assignment,
                                int64_t at_ms);
/* Notes which connectors and tasks wait for a worker, and forgets those that were deleted. */
void kf_connect_tick(struct kf_group *group, int64_t at_ms);

/* Whether it is a connector whose tasks all have workers, so that records flow without it. */
bool kf_connector_runs_on(const struct kf_group *group, const struct kf_partition *connector);

#endif
