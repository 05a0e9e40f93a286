/* The report for a terminal. */
#ifndef KF_REPORT_TEXT_H
#define KF_REPORT_TEXT_H

#include "report/story.h"

void kf_report_text(const struct kf_story *story, struct kf_buffer *out);

#endif
