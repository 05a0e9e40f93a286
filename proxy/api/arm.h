/* Arming and undoing faults, with the same guards whoever asks. */
#ifndef KF_API_ARM_H
#define KF_API_ARM_H

#include "fault/faults.h"

/* Takes the rule, even if it refuses. `member`, unless NULL, is whom the rule names. */
struct kf_fault *kf_api_arm(struct kf_faults *faults, struct kf_rule *rule, void *owner,
                            const struct kf_member *member, struct kf_fault_limits limits,
                            struct kf_error *error);
/* Ends every kill of the members with that name, or with NULL of all. Returns the faults' ids. */
json_t *kf_api_revive(struct kf_faults *faults, const struct kf_group *group, const char *name);

#endif
