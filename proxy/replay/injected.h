/* The faults that were armed in a recording, as steps. */
#ifndef KF_REPLAY_INJECTED_H
#define KF_REPLAY_INJECTED_H

#include "replay/steps.h"

/* Takes a fault's arming, hit or end. */
void kf_injected_on_fault(struct kf_scan *scan, const struct kf_event *event);
/* `sender` may be NULL. */
void kf_injected_on_call(struct kf_scan *scan, const struct kf_call_event *call,
                         const struct kf_member *sender);
void kf_injected_end(struct kf_scan *scan);
void kf_injected_free(struct kf_scan *scan);

#endif
