/* What became of the records, for the JSON and the text report. */
#ifndef KF_REPORT_RECORDS_H
#define KF_REPORT_RECORDS_H

#include "check/analysis.h"
#include "report/page.h"

/* Null with no sink. */
json_t *kf_records_json(const struct kf_tracker *tracker);
/* The counts, which lead the report. */
void kf_records_text(const struct kf_page *page, const struct kf_tracker *tracker);
/* The largest ranges that no check tells of, since the guarantee allows them. */
void kf_record_costs_text(const struct kf_page *page, const struct kf_tracker *tracker);

#endif
