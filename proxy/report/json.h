/* The JSON report. docs/report.md describes it, and scripts see its parts as tables. */
#ifndef KF_REPORT_JSON_H
#define KF_REPORT_JSON_H

#include <stdio.h>

#include "report/json_parts.h"

/* It is written piece by piece, since the whole may not fit in memory. */
void kf_report_json(const struct kf_analysis *analysis, FILE *out);

#endif
