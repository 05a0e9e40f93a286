/* Reads a recording's events into steps. */
#ifndef KF_REPLAY_SCAN_H
#define KF_REPLAY_SCAN_H

#include "replay/steps.h"

/* A kf_event_handler whose context is the scan. */
void kf_scan_on_event(void *context, const struct kf_event *event);
/* Sorts the steps by time. */
void kf_scan_end(struct kf_scan *scan);
void kf_scan_free(struct kf_scan *scan);

#endif
