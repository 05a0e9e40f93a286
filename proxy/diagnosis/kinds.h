/* Every diagnosis. */
#ifndef KF_DIAGNOSIS_KINDS_H
#define KF_DIAGNOSIS_KINDS_H

#include "diagnosis/diagnosis.h"

/* The gravest first. Free them with kf_diagnoses_free. */
struct kf_diagnoses kf_diagnose(const struct kf_analysis *analysis);

/* Each is in the file of its name. */
void kf_diagnose_refusals(struct kf_diagnoses *diagnoses);
void kf_diagnose_cluster(struct kf_diagnoses *diagnoses);
void kf_diagnose_losses(struct kf_diagnoses *diagnoses, const struct kf_group *group);
void kf_diagnose_commits(struct kf_diagnoses *diagnoses, const struct kf_group *group);
void kf_diagnose_assignment(struct kf_diagnoses *diagnoses, const struct kf_group *group);

#endif
