/* The formats of a report, for the command line and for HTTP. */
#ifndef KF_REPORT_FORMAT_H
#define KF_REPORT_FORMAT_H

#include <stdio.h>

#include "check/analysis.h"

enum kf_format {
    KF_FORMAT_TEXT,
    KF_FORMAT_JSON,
    KF_FORMAT_HTML,
    KF_FORMAT_JUNIT,
    KF_FORMAT_MARKDOWN,
    KF_FORMAT_COUNT
};

struct kf_format_words {
    const char *name, *extension, *media_type;
};
extern const struct kf_format_words KF_FORMATS[KF_FORMAT_COUNT];

KF_MUST_USE bool kf_format_named(const char *name, enum kf_format *format, struct kf_error *error);
void kf_report_as(enum kf_format format, const struct kf_analysis *analysis, FILE *out,
                  bool has_colour);

#endif
