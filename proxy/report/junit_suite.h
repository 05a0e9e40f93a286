/* JUnit XML, case by case. */
#ifndef KF_REPORT_JUNIT_SUITE_H
#define KF_REPORT_JUNIT_SUITE_H

#include <stdio.h>

#include "base/buffer.h"

enum kf_junit_result {
    KF_JUNIT_PASSED,
    KF_JUNIT_FAILURE,
    KF_JUNIT_ERROR,
    KF_JUNIT_SKIPPED,
    KF_JUNIT_RESULTS
};

/* Zeroed is empty. */
struct kf_junit_suite {
    struct kf_buffer cases;
    size_t counts[KF_JUNIT_RESULTS];
};

/* Appends the text so that it stays text, in XML and in HTML. */
void kf_markup_add(struct kf_buffer *out, const char *text);
/* `details` is escaped already, and is freed. For a case that passed it is a warning. */
void kf_junit_add(struct kf_junit_suite *suite, const char *group, const char *name,
                  enum kf_junit_result result, const char *message, struct kf_buffer details);
/* Frees the suite. */
void kf_junit_write(struct kf_junit_suite *suite, int64_t start_ms, int64_t end_ms, FILE *out);

#endif
