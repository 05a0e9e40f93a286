/* The orders in which reports list things. */
#ifndef KF_REPORT_SORTING_H
#define KF_REPORT_SORTING_H

#include "model/group.h"

int kf_compare_partitions(const struct kf_partition *a, const struct kf_partition *b);
/* The rebalance's reassignments, by topic and partition, for the caller to free. */
const struct kf_reassignment **kf_sorted_reassignments(const struct kf_rebalance *rebalance);
/* The group's tasks, ended or not, by time and then by task, for the caller to free. */
const struct kf_task **kf_sorted_tasks(const struct kf_group *group, size_t *count);

#endif
