/* What Kafka Streams puts into the user data of classic subscriptions and assignments. */
#ifndef KF_MODEL_STREAMS_USER_DATA_H
#define KF_MODEL_STREAMS_USER_DATA_H

#include "model/group.h"

#define KF_STREAMS_ASSIGNOR "stream"

/* Both read as far as the data makes sense. */
void kf_streams_read_subscription(struct kf_member *member, struct kf_bytes data);
void kf_streams_read_assignment(struct kf_member *member, struct kf_bytes data, int64_t at_ms);
/* Whether the assignment asks for a later rebalance, to see if warm-up tasks have caught up. */
bool kf_streams_schedules_probe(struct kf_bytes data);

#endif
