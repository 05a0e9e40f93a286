/* The JSON report, and its parts. Each returns a new reference. */
#ifndef KF_REPORT_JSON_H
#define KF_REPORT_JSON_H

#include "report/story.h"

json_t *kf_report_json(const struct kf_story *story);
json_t *kf_member_json(const struct kf_member *member);
json_t *kf_partition_json(const struct kf_partition *partition);
json_t *kf_rebalance_json(const struct kf_rebalance *rebalance);
/* null for KF_UNKNOWN. */
json_t *kf_known_number(int64_t number);

#endif
