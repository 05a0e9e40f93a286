/* The report as one HTML file that needs nothing else. */
#ifndef KF_REPORT_HTML_H
#define KF_REPORT_HTML_H

#include <stdio.h>

#include "check/analysis.h"

void kf_report_html(const struct kf_analysis *analysis, FILE *out);

#endif
