/* The transactional producers, for the JSON and the text report. */
#ifndef KF_REPORT_PRODUCERS_H
#define KF_REPORT_PRODUCERS_H

#include "check/analysis.h"
#include "report/page.h"

json_t *kf_producers_json(const struct kf_analysis *analysis);
void kf_producers_text(const struct kf_page *page, const struct kf_analysis *analysis);

#endif
