/* Real signals to a member's process. A STOP lasts until it is continued; the rest end at once. */
#ifndef KF_FAULT_SIGNALLING_H
#define KF_FAULT_SIGNALLING_H

#include "fault/faults.h"

KF_MUST_USE bool kf_signal_is_allowed(const struct kf_faults *faults,
                                      const struct kf_member *member, struct kf_error *error);
/* For a fault that has just found its victim. If it may not, a note says why. */
bool kf_signal_send(const struct kf_faults *faults, const struct kf_fault *fault);
/* For one that has just ended. */
void kf_signal_undo(const struct kf_faults *faults, const struct kf_fault *fault);

#endif
