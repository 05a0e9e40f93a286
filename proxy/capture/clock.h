/* The time of an import, which is that of its packets. A process imports one capture at a time. */
#ifndef KF_CAPTURE_CLOCK_H
#define KF_CAPTURE_CLOCK_H

#include "decode/activity_summary.h"

int64_t kf_capture_now_ms(void);
void kf_capture_clock_start(int64_t at_ms);
/* Flushes the summaries on the way, as the relay's timer does. It never goes back. */
void kf_capture_clock_advance(struct kf_activity_summaries *summaries, int64_t at_ms);

#endif
