/* The faults that a real cluster, network or host could deal a command. */
#ifndef KF_EXPLORE_CATALOGUE_H
#define KF_EXPLORE_CATALOGUE_H

#include "explore/profile.h"

enum kf_phase {
    KF_STARTING = 1 << 0,
    KF_STEADY = 1 << 1,
    KF_RECOVERING = 1 << 2, /* it meets a request that another fault has brought about */
};

/* What hurts most in production comes first. */
enum kf_family {
    KF_OF_PROCESSES,
    KF_OF_OUTPUT,
    KF_OF_GROUP,
    KF_OF_BROKERS,
    KF_OF_INPUT,
    KF_FAMILIES
};

struct kf_candidate {
    /*
     * In a step, true stands for the victim's number, for the newest member's under "newcomer", for
     * the fault's id, and for the size that the group should have.
     */
    json_t *steps;
    char *words;
    const char *why; /* what makes it happen in production; static, as are the next two */
    const char *target, *action; /* for telling which are alike */
    enum kf_phase phase;
    enum kf_family family;
    int64_t lasts_ms;
    int64_t key; /* of the API that it is for, or KF_UNKNOWN */
    bool adds_instance;
    bool awaits_expiry;  /* of a session */
    bool stops_a_broker; /* or moves a leader, which every run on the cluster would feel */
};

typedef KF_VEC(struct kf_candidate) kf_catalogue;

/* Only those that the command can meet. `session_ms` is what its members have when one must expire.
 */
kf_catalogue kf_catalogue_for(const struct kf_profile *profile, int64_t session_ms);
void kf_catalogue_free(kf_catalogue *catalogue);

#endif
