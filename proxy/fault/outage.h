/* Taking a broker away from some clients or from all, in both directions or in one. */
#ifndef KF_FAULT_OUTAGE_H
#define KF_FAULT_OUTAGE_H

#include "fault/call_context.h"
#include "fault/faults.h"

/* The outages that one connection is under, with a reference to each. Zeroed is none. */
struct kf_outages {
    struct kf_fault *reset;
    struct kf_fault *requests, *responses; /* that direction passes nothing */
};

/*
 * Brings `under` up to date. The call is a request, which counts as a hit of each outage that it
 * meets, or has no API and stands for its connection, which counts once.
 */
void kf_outages_judge(struct kf_faults *faults, const struct kf_call_context *call_context,
                      struct kf_outages *under);
void kf_outages_release(struct kf_outages *under);

/* Takes a FindCoordinator call. */
void kf_coordinators_learn(struct kf_faults *faults, const struct kf_message *request,
                           const struct kf_message *response);
/* The broker that clients were last told coordinates the group, or KF_UNKNOWN. */
int64_t kf_coordinator_of(const struct kf_faults *faults, const char *group);

#endif
