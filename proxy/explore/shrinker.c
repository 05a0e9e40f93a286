#include "explore/shrinker.h"

enum { MOST_TRIES = 3 };

struct kf_schedule kf_shrinker_next(const struct kf_shrinker *shrinker)
{
    if (shrinker->state == KF_COMPARING)
        return (struct kf_schedule){0};
    return shrinker->state == KF_SHRINKING
               ? kf_schedule_without(&shrinker->schedule, shrinker->removal)
               : shrinker->schedule;
}

bool kf_shrinker_learn(struct kf_shrinker *shrinker, unsigned failures)
{
    bool recurs = failures & shrinker->failures;
    if (shrinker->state == KF_COMPARING) {
        recurs = !(shrinker->failures & ~failures);
        shrinker->failures &= recurs ? failures : ~failures;
        shrinker->state = recurs ? KF_NEEDS_NO_FAULT : KF_SHRINKING;
    } else if (recurs) {
        shrinker->schedule = kf_shrinker_next(shrinker);
        shrinker->failures &= failures;
        shrinker->state = shrinker->state == KF_CONFIRMING ? KF_COMPARING : KF_SHRINKING;
    } else if (shrinker->state == KF_SHRINKING) {
        shrinker->removal++;
    } else if (++shrinker->tries == MOST_TRIES) {
        shrinker->state = KF_UNCONFIRMED;
    }
    /* A run with no fault at all has passed already. */
    if (shrinker->state == KF_SHRINKING &&
        (shrinker->schedule.count == 1 || shrinker->removal >= shrinker->schedule.count))
        shrinker->state = KF_PROVEN;
    return recurs;
}
