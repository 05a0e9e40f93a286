/* Diagnoses and margins, as text and as JSON. */
#ifndef KF_REPORT_DIAGNOSES_H
#define KF_REPORT_DIAGNOSES_H

#include "diagnosis/culprit.h"
#include "diagnosis/kinds.h"
#include "report/page.h"

/* The first and the last of a series of one are the same event, which is shown once. */
bool kf_evidence_is_shown(const struct kf_event_ref evidence[KF_MOST_EVIDENCE], size_t index);
json_t *kf_evidence_json(const struct kf_event_ref evidence[KF_MOST_EVIDENCE]);
json_t *kf_diagnoses_json(const struct kf_diagnoses *diagnoses);
void kf_diagnosis_text(const struct kf_page *page, const struct kf_diagnosis *diagnosis);
/* All but the gravest, which stands with the verdict. */
void kf_more_diagnoses_text(const struct kf_page *page, const struct kf_diagnoses *diagnoses);
/* One line on who is likeliest behind the check's first finding. */
void kf_blame_text(const struct kf_page *page, const struct kf_diagnoses *diagnoses,
                   const struct kf_check *check);

/* The member's subscription and margins. */
json_t *kf_margins_json(const struct kf_member *member);
void kf_margins_text(const struct kf_page *page, const struct kf_group *group);

#endif
