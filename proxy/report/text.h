/* The report as people read it. It stays short, however large the run. */
#ifndef KF_REPORT_TEXT_H
#define KF_REPORT_TEXT_H

#include "check/analysis.h"
#include "diagnosis/diagnosis.h"
#include "report/page.h"
#include "report/ranking.h"

void kf_report_text(const struct kf_analysis *analysis, FILE *out, bool has_colour);
void kf_report_markdown(const struct kf_analysis *analysis, FILE *out);

/* As in "line 12 (Heartbeat, REBALANCE_IN_PROGRESS)", for each. The caller frees it. */
char *kf_evidence_words(const struct kf_finding *finding);

/* Its parts, each in the file of its name. */
void kf_text_overview(const struct kf_page *page, const kf_ranking *ranking,
                      const struct kf_diagnoses *diagnoses);
/* In full, it has every check and more of their findings. */
void kf_text_checks(const struct kf_page *page, const struct kf_diagnoses *diagnoses, bool in_full);
void kf_text_faults(const struct kf_page *page, const struct kf_outcome *outcome);
/* False for KF_UNKNOWN, and for a hold by which a replay keeps its steps in order. */
bool kf_text_names_fault(const struct kf_outcome *outcome, int64_t id);
/* Both tell about so many of the group's rebalances, and more where members were lost. */
void kf_text_group(const struct kf_page *run_page, const struct kf_analysis *analysis,
                   const struct kf_group *group, size_t most_rebalances);
void kf_text_rebalances(const struct kf_page *page, const struct kf_analysis *analysis,
                        const struct kf_group *group, size_t most);
void kf_text_rebalance(const struct kf_page *page, const struct kf_analysis *analysis,
                       const struct kf_rebalance *rebalance, size_t number, size_t most_rows);
/* The longest of its pauses that no rebalance ended. */
void kf_text_stalls(const struct kf_page *page, const struct kf_analysis *analysis,
                    const struct kf_group *group);

/* Phrases that a rebalance and a group's totals share. */
void kf_text_add_moves(struct kf_buffer *line, const struct kf_costs *costs);
void kf_text_add_rereading(struct kf_buffer *line, const struct kf_costs *costs);
/* With its Streams application.server, if any. The caller frees it. */
char *kf_text_owner(const struct kf_page *page, const struct kf_member *member);
/* Writes the line if it has any text, and empties it. */
void kf_text_flush(const struct kf_page *page, int indent, const char *label,
                   struct kf_buffer *line);

#endif
