/* Kafka Streams: the tasks that members are given, and how they map to partitions under KIP-1071.
 */
#ifndef KF_MODEL_STREAMS_H
#define KF_MODEL_STREAMS_H

#include "model/group.h"

/* Added if need be. */
struct kf_streams_member *kf_streams_of(struct kf_member *member);
/* Makes these the member's tasks. Needs only their subtopology, partition and role, and sorts them.
 */
void kf_streams_assign(struct kf_member *member, struct kf_task *tasks, size_t count,
                       int64_t at_ms);
/* Whether the member has the task now, in that role. */
bool kf_streams_has(const struct kf_member *member, const struct kf_task *task,
                    enum kf_task_role role);

/* These take the body of a StreamsGroupHeartbeat. */
void kf_streams_on_request(struct kf_member *member, const struct kf_value *request);
void kf_streams_on_assignment(struct kf_member *member, const struct kf_value *response,
                              int64_t at_ms);
/* Adds the source partitions of its active tasks. Returns false if it says nothing of tasks. */
bool kf_streams_read_partitions(struct kf_group *group, const struct kf_value *body,
                                kf_partitions *partitions);

#endif
