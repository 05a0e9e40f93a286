/* Which groups a fault may touch: those of --only-group, and of the scope that it was armed in. */
#ifndef KF_FAULT_GROUP_FILTER_H
#define KF_FAULT_GROUP_FILTER_H

#include "fault/faults.h"

/* In both, a NULL `fault` stands for one that only --only-group bounds. */
bool kf_group_filter_allows_group(const struct kf_faults *faults, const struct kf_fault *fault,
                                  const char *group);
/* Under any bounds, a call whose group is not certain is out of them. */
bool kf_group_filter_allows_call(const struct kf_faults *faults, const struct kf_fault *fault,
                                 const struct kf_call_context *call_context);
/* A signal is felt by every member in the victim's process. */
bool kf_group_filter_allows_process(const struct kf_faults *faults, const struct kf_fault *fault,
                                    int64_t pid);

#endif
