/*
 * The time for which a partition stands still. It begins with a release, a kill or a freeze, or
 * when its owner stops making progress. One that a new owner ends belongs to that rebalance. Any
 * other is a stall.
 */
#ifndef KF_MODEL_PAUSE_H
#define KF_MODEL_PAUSE_H

#include "model/group.h"

/* Does nothing if it is paused already, or if someone can read it. */
void kf_pause_begin(struct kf_partition *partition, struct kf_event_ref since);
/* For an owner that is about to lose it: the pause began when that stopped making progress. */
void kf_pause_if_idle(struct kf_partition *partition, const struct kf_ownership *ownership,
                      int64_t at_ms);
/* The owner has made progress. `reassignment` is the one that awaited that, or NULL. */
void kf_pause_end(struct kf_partition *partition, struct kf_ownership *ownership,
                  struct kf_reassignment *reassignment, struct kf_event_ref event);
/* Finds the partitions that have stalled, and notes for which paused ones someone is there. */
void kf_pauses_tick(struct kf_group *group, int64_t at_ms);
/* The pause that the partition is in. Its `to_ms` is 0 if it has none, or no one should read it. */
struct kf_stall kf_open_stall(const struct kf_partition *partition);
/* When the member last read the partition on, had nothing to read, or committed part of a backlog.
 */
int64_t kf_progress_ms(const struct kf_ownership *ownership);
/* Whether it has left or fallen silent for good, while its process runs on with no other consumer.
 */
bool kf_member_has_quit(const struct kf_member *member);
/* Whether the owner of some partition that has moved has records to handle, and has committed none.
 */
bool kf_group_awaits_progress(const struct kf_group *group);

#endif
