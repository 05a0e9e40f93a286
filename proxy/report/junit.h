/* The verdict as JUnit XML: a test case for each check, and for the command, script and faults. */
#ifndef KF_REPORT_JUNIT_H
#define KF_REPORT_JUNIT_H

#include <stdio.h>

#include "check/analysis.h"

void kf_report_junit(const struct kf_analysis *analysis, FILE *out);

#endif
