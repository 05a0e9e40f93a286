/* The faults that were armed in a recording, as moments. */
#ifndef KF_REPLAY_INJECTED_H
#define KF_REPLAY_INJECTED_H

#include "replay/survey.h"

/* Takes a fault's arming, hit or end. */
void kf_injected_hear_fault(struct kf_survey *survey, const struct kf_event *event);
/* `sender` may be NULL. */
void kf_injected_hear_call(struct kf_survey *survey, const struct kf_call_event *call,
                           const struct kf_member *sender);
void kf_injected_end(struct kf_survey *survey);
void kf_injected_free(struct kf_survey *survey);

#endif
