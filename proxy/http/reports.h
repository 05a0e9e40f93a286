/* Reports of a proxy that is still serving. */
#ifndef KF_HTTP_REPORTS_H
#define KF_HTTP_REPORTS_H

#include "http/state.h"
#include "report/format.h"

kf_handler kf_get_report;
kf_handler kf_get_timeline;
kf_handler kf_post_timeline;

/* Reads `format`, as an index for kf_reply_report. */
KF_MUST_USE bool kf_input_format(struct kf_exchange *exchange, enum kf_format *format);
/* Of the groups that the patterns hold, from `since_ms` on, as they are now. */
void kf_reply_report(struct kf_control *control, struct kf_exchange *exchange,
                     enum kf_format format, const json_t *patterns,
                     const struct kf_outcome *outcome, int64_t since_ms);

#endif
