/* Members that fell silent, left or started over for reasons of their own, as moments. */
#ifndef KF_REPLAY_ABSENCE_H
#define KF_REPLAY_ABSENCE_H

#include "replay/survey.h"

struct kf_habit {
    int64_t spoke_ms, interval_ms; /* the second is 0 until two heartbeats have been seen */
    int64_t answered_ms;           /* by its coordinator */
    struct kf_moment *absence;     /* that it is in now, or NULL */
};

/* Added if need be. */
struct kf_habit *kf_habit_of(struct kf_survey *survey, const struct kf_member *member);
/* Call it before the model hears an event of that time. */
void kf_absence_listen(struct kf_survey *survey, int64_t at_ms);
void kf_absence_hear_call(struct kf_survey *survey, const struct kf_call_event *call,
                          const struct kf_member *sender);
void kf_absence_end(struct kf_survey *survey);

#endif
