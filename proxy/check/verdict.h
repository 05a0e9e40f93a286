/* Whether a run passed, and the reasons if it did not. */
#ifndef KF_CHECK_VERDICT_H
#define KF_CHECK_VERDICT_H

#include "check/analysis.h"

/* In order of precedence: 2, then 1, then 3. */
enum kf_exit {
    KF_EXIT_PASSED = 0,
    KF_EXIT_FAILED = 1,
    KF_EXIT_ERROR = 2,
    KF_EXIT_UNTESTED = 3,
};

enum kf_reason_subject {
    KF_ABOUT_KAFAULT,
    KF_ABOUT_SCRIPT,
    KF_ABOUT_COMMAND,
    KF_ABOUT_CHECKS,
    KF_ABOUT_FAULTS,
};

struct kf_reason {
    enum kf_exit exit;
    enum kf_reason_subject subject;
    char *text;
};

struct kf_verdict {
    enum kf_exit exit;
    KF_VEC(struct kf_reason) reasons;
};

struct kf_verdict kf_verdict_of(const struct kf_analysis *analysis);
/* Whether an instance of the command failed by itself. */
bool kf_command_has_failed(const struct kf_outcome *outcome);
const char *kf_verdict_name(enum kf_exit exit);
void kf_verdict_free(struct kf_verdict *verdict);

#endif
