/* What went wrong in a recording with no fault behind it, as moments that would bring it about. */
#ifndef KF_REPLAY_PASSIVE_H
#define KF_REPLAY_PASSIVE_H

#include "replay/survey.h"

/* Takes every event, before the model has heard it. */
void kf_passive_hear(struct kf_survey *survey, const struct kf_event *event);
/* Takes a call after the model has heard it. `sender` may be NULL. */
void kf_passive_hear_call(struct kf_survey *survey, const struct kf_event *event,
                          const struct kf_member *sender);
void kf_passive_end(struct kf_survey *survey);

#endif
