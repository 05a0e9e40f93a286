/* What went wrong in a recording with no fault behind it, as steps that would bring it about. */
#ifndef KF_REPLAY_PASSIVE_H
#define KF_REPLAY_PASSIVE_H

#include "replay/steps.h"

/* Takes every event, before the model has it. */
void kf_passive_on_event(struct kf_scan *scan, const struct kf_event *event);
/* Takes a call after the model has it. `sender` may be NULL. */
void kf_passive_on_call(struct kf_scan *scan, const struct kf_event *event,
                        const struct kf_member *sender);
void kf_passive_end(struct kf_scan *scan);

#endif
