/* The parts of the JSON report, which scripts and the control port also show. */
#ifndef KF_REPORT_JSON_PARTS_H
#define KF_REPORT_JSON_PARTS_H

#include "report/json_number.h"
#include "report/totals.h"

json_t *kf_member_json(const struct kf_member *member);
json_t *kf_partition_json(const struct kf_partition *partition);
json_t *kf_cause_json(const struct kf_cause *cause);
json_t *kf_rebalance_json(const struct kf_rebalance *rebalance);
json_t *kf_costs_json(const struct kf_costs *costs);
/* All of a group that is short: no members, ownership, tasks or rebalances. */
json_t *kf_group_summary_json(const struct kf_analysis *analysis, const struct kf_group *group);
/* All of the report but its groups. */
json_t *kf_run_json(const struct kf_analysis *analysis);

#endif
