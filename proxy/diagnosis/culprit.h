/* Whose fault a finding likeliest is, and the client bugs that the zoo knows. */
#ifndef KF_DIAGNOSIS_CULPRIT_H
#define KF_DIAGNOSIS_CULPRIT_H

#include "diagnosis/diagnosis.h"

struct kf_known_bug {
    enum kf_library_kind library;
    int check;
    const char *from, *fixed; /* versions; the second is NULL while it is open */
    const char *link;
};

struct kf_blame {
    enum kf_culprit culprit;
    const struct kf_known_bug *bug; /* that the same check finds in that client, or NULL */
};

struct kf_blame kf_blame_of(const struct kf_diagnoses *diagnoses, const struct kf_check *check,
                            const struct kf_finding *finding);

#endif
