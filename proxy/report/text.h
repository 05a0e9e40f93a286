/* The report as people read it. It stays short, however large the run. */
#ifndef KF_REPORT_TEXT_H
#define KF_REPORT_TEXT_H

#include "check/analysis.h"
#include "report/page.h"

void kf_report_text(const struct kf_analysis *analysis, FILE *out, bool has_colour);
/* Only the verdict, and every check with more of its findings. */
void kf_report_checks(const struct kf_analysis *analysis, FILE *out, bool has_colour);

/* Tells of at most so many of the group's rebalances, the most telling ones. */
void kf_text_group(const struct kf_page *page, const struct kf_analysis *analysis,
                   const struct kf_group *group, size_t most_rebalances);
/* As in "line 12 (Heartbeat, REBALANCE_IN_PROGRESS)", for each. The caller frees it. */
char *kf_evidence_words(const struct kf_finding *finding);

/* The longest of its pauses that no rebalance ended. */
void kf_text_stalls(const struct kf_page *page, const struct kf_analysis *analysis,
                    const struct kf_group *group);

#endif
