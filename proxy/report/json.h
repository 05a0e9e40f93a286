/* The JSON report. docs/report.md describes it, and scripts see its parts as tables. */
#ifndef KF_REPORT_JSON_H
#define KF_REPORT_JSON_H

#include <stdio.h>

#include "report/totals.h"

/* It is written piece by piece, since the whole may not fit in memory. */
void kf_report_json(const struct kf_analysis *analysis, FILE *out);

/* Null for KF_UNKNOWN. */
static inline json_t *kf_known_number(int64_t number)
{
    return number == KF_UNKNOWN ? json_null() : json_integer(number);
}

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
