/* A failure, from the run that met it until it is confirmed and shrunk, or given up. */
#ifndef KF_EXPLORE_SHRINKER_H
#define KF_EXPLORE_SHRINKER_H

#include "explore/schedule.h"

enum kf_shrinker_state {
    KF_CONFIRMING,
    KF_COMPARING, /* with a fresh run that has no fault */
    KF_SHRINKING,
    KF_PROVEN,
    KF_UNCONFIRMED,
    KF_NEEDS_NO_FAULT,
};

/* Set the schedule and its failures, and zero the rest. */
struct kf_shrinker {
    struct kf_schedule schedule; /* the smallest that has failed */
    unsigned failures;
    enum kf_shrinker_state state;
    size_t tries;   /* to confirm it */
    size_t removal; /* the fault to try it without */
};

/* The schedule to run next, until its state is one of the last three. */
struct kf_schedule kf_shrinker_next(const struct kf_shrinker *shrinker);
/* Takes that run's failures. Returns whether the run shows the failure. */
bool kf_shrinker_learn(struct kf_shrinker *shrinker, unsigned failures);

#endif
