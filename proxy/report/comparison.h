/* Separate runs side by side. Only their totals are kept, so each analysis can be freed in turn. */
#ifndef KF_REPORT_COMPARISON_H
#define KF_REPORT_COMPARISON_H

#include <stdio.h>

#include "check/analysis.h"

/* One element of the list "runs" in the JSON comparison. */
json_t *kf_comparison_entry(const char *file, const struct kf_analysis *analysis);
void kf_comparison_text(const json_t *runs, FILE *out, bool has_colour, bool is_markdown);

#endif
