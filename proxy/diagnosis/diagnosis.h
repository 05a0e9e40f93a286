/*
 * What is wrong with a group, and what to change. Diagnoses are worked out afresh for each report,
 * and never change a verdict. docs/diagnoses.md lists them.
 */
#ifndef KF_DIAGNOSIS_DIAGNOSIS_H
#define KF_DIAGNOSIS_DIAGNOSIS_H

#include "check/analysis.h"
#include "diagnosis/library.h"

enum kf_culprit { KF_APPLICATION, KF_SETTING, KF_CLIENT_LIBRARY, KF_CLUSTER };

/* It borrows from the analysis. */
struct kf_diagnosis {
    const char *kind;
    enum kf_culprit culprit; /* the likeliest */
    bool is_inferred;
    const char *group; /* or NULL */
    KF_VEC(const char *) members;
    struct kf_event_ref events[KF_MOST_EVIDENCE];
    struct kf_buffer message, cure;
};

struct kf_diagnoses {
    const struct kf_analysis *analysis;
    KF_VEC(struct kf_diagnosis *) all;
};

/* The pointer is good until the diagnoses are freed. */
KF_NONNULL_RESULT struct kf_diagnosis *kf_diagnosis_add(struct kf_diagnoses *diagnoses,
                                                        const char *kind, enum kf_culprit culprit,
                                                        const char *group);
/* The one of that kind about the group, or NULL. */
struct kf_diagnosis *kf_diagnosis_find(const struct kf_diagnoses *diagnoses, const char *kind,
                                       const char *group);
/* Adds a member, once, and the event that shows its part. The name may be NULL. */
void kf_diagnosis_cite(struct kf_diagnosis *diagnosis, const char *name, struct kf_event_ref event);
/* Appends to the message, as in "c0, c1 and 3 more". */
void kf_diagnosis_tell_members(struct kf_diagnosis *diagnosis);
/* Appends what the rebalances cost in which one of its members was lost. */
void kf_diagnosis_tell_cost(struct kf_diagnosis *diagnosis, const struct kf_group *group);
/* Of its first event. */
int64_t kf_diagnosis_ms(const struct kf_diagnosis *diagnosis);
/* Whether the report is about the group, which may be NULL. */
bool kf_diagnoses_cover(const struct kf_diagnoses *diagnoses, const char *group);
void kf_diagnoses_free(struct kf_diagnoses *diagnoses);

/* Its name in JSON. */
const char *kf_culprit_name(enum kf_culprit culprit);
/* As in "a setting". */
const char *kf_culprit_words(enum kf_culprit culprit);

#define kf_tell(diagnosis, ...) kf_buffer_printf(&(diagnosis)->message, __VA_ARGS__)
#define kf_advise(diagnosis, ...) kf_buffer_printf(&(diagnosis)->cure, __VA_ARGS__)

#endif
