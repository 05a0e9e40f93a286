/* The report as one HTML file that needs nothing else. */
#ifndef KF_REPORT_HTML_H
#define KF_REPORT_HTML_H

#include <stdio.h>

#include "check/analysis.h"

void kf_report_html(const struct kf_analysis *analysis, FILE *out);
/* The same page for the control port to serve, which it then asks for updates. */
void kf_report_live_html(const struct kf_analysis *analysis, FILE *out);
/* The page's data about the run as a whole, as one JSON object. */
void kf_html_run(FILE *out, const struct kf_analysis *analysis, kf_groups listed);

#endif
