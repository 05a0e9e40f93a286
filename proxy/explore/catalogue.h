/* The faults that a real cluster, network or host could deal a command. */
#ifndef KF_EXPLORE_CATALOGUE_H
#define KF_EXPLORE_CATALOGUE_H

#include "explore/profile.h"

enum kf_phase {
    KF_STARTING = 1 << 0,
    KF_STEADY = 1 << 1,
    KF_REBALANCING = 1 << 2, /* it follows a fault that starts one */
};

struct kf_candidate {
    json_t *step;
    char *words;
    const char *target, *action; /* for telling which are alike; static */
    int64_t lasts_ms;
    enum kf_phase phase;
    bool starts_rebalance, adds_member;
    bool is_minor; /* it hits the reading of records, which seldom involves the group */
};

typedef KF_VEC(struct kf_candidate) kf_catalogue;

/* Only those for requests that the command sends. */
kf_catalogue kf_catalogue_for(const struct kf_profile *profile);
void kf_catalogue_free(kf_catalogue *catalogue);

#endif
