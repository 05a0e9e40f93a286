/* Arming and undoing faults, with the same guards whoever asks. */
#ifndef KF_API_ARM_H
#define KF_API_ARM_H

#include "fault/faults.h"

/* Whether a script or a rule must name its group, since the first one seen could be anyone's. */
bool kf_api_needs_group(const struct kf_faults *faults, const struct kf_fault_limits *limits);
/* Takes the rule, even if it refuses. `member`, unless NULL, is whom the rule names. */
struct kf_fault *kf_api_arm(struct kf_faults *faults, struct kf_rule *rule, void *owner,
                            const struct kf_member *member, struct kf_fault_limits limits,
                            struct kf_error *error);
/* Ends every kill in the group, or only those of `member`, or of `name`. Returns the faults' ids.
 */
json_t *kf_api_revive(struct kf_faults *faults, const struct kf_group *group,
                      const struct kf_member *member, const char *name);

#endif
