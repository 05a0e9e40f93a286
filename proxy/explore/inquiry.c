#include "explore/inquiry.h"

enum { MOST_TRIES = 3 };

struct kf_schedule kf_inquiry_next(const struct kf_inquiry *inquiry)
{
    return inquiry->state == KF_SHRINKING
               ? kf_schedule_without(&inquiry->schedule, inquiry->removal)
               : inquiry->schedule;
}

bool kf_inquiry_learn(struct kf_inquiry *inquiry, unsigned failures)
{
    bool recurs = failures & inquiry->failures;
    if (recurs) {
        inquiry->schedule = kf_inquiry_next(inquiry);
        inquiry->failures &= failures;
        inquiry->state = KF_SHRINKING;
    } else if (inquiry->state == KF_SHRINKING) {
        inquiry->removal++;
    } else if (++inquiry->tries == MOST_TRIES) {
        inquiry->state = KF_UNCONFIRMED;
    }
    /* A run with no fault at all has passed already. */
    if (inquiry->state == KF_SHRINKING &&
        (inquiry->schedule.count == 1 || inquiry->removal >= inquiry->schedule.count))
        inquiry->state = KF_PROVEN;
    return recurs;
}
