/* Errors that no fault caused, broker outages and throttling, for the JSON and the text report. */
#ifndef KF_REPORT_TROUBLE_H
#define KF_REPORT_TROUBLE_H

#include "check/analysis.h"
#include "report/page.h"

/* An object with the three lists. */
json_t *kf_trouble_json(const struct kf_analysis *analysis);
void kf_trouble_text(const struct kf_page *page, const struct kf_analysis *analysis);

#endif
