/* What no-skips and no-rewinds share: where a reader should have gone on, and who is to blame. */
#ifndef KF_CHECK_JUMP_H
#define KF_CHECK_JUMP_H

#include "check/check.h"

/* Whether the observation is of a fetch that need not follow the last, and can be judged. */
bool kf_is_jump(struct kf_check *check, const struct kf_observation *observation);
/* The finding. It is a warning unless a refusal or a fault brought it, where none came by itself.
 */
struct kf_finding kf_finding_of_jump(struct kf_check *check,
                                     const struct kf_observation *observation);

#endif
