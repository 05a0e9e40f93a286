/* SplitMix64: seeded chance that is the same on every platform. Not for secrets. */
#ifndef KF_BASE_RANDOM_H
#define KF_BASE_RANDOM_H

#include <stdint.h>

static inline uint64_t kf_random_next(uint64_t *state)
{
    uint64_t mixed = *state += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
    return mixed ^ (mixed >> 31);
}

/* From 0 up to, but not including, 1. */
static inline double kf_random_fraction(uint64_t *state)
{
    return (double)(kf_random_next(state) >> 11) * 0x1p-53;
}

#endif
