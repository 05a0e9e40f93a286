/* Which groups a fault may touch: those of --only-group, and of the scope that it was armed in. */
#ifndef KF_FAULT_BOUNDS_H
#define KF_FAULT_BOUNDS_H

#include "fault/faults.h"

/* In both, a NULL `fault` stands for one that only --only-group bounds. */
bool kf_bounds_hold_group(const struct kf_faults *faults, const struct kf_fault *fault,
                          const char *group);
/* Under any bounds, a call whose group is not certain is out of them. */
bool kf_bounds_hold_call(const struct kf_faults *faults, const struct kf_fault *fault,
                         const struct kf_subject *subject);
/* A signal is felt by every member in the victim's process. */
bool kf_bounds_hold_process(const struct kf_faults *faults, const struct kf_fault *fault,
                            int64_t pid);

#endif
