/* One group's data for the page. web/data.d.ts describes it. */
#ifndef KF_REPORT_HTML_GROUP_H
#define KF_REPORT_HTML_GROUP_H

#include <stdio.h>

#include "check/analysis.h"

void kf_html_group(FILE *out, const struct kf_analysis *analysis, const struct kf_group *group);

#endif
