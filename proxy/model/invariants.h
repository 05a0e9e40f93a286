/* What must hold of a group between events. Only the tests' build checks it. */
#ifndef KF_MODEL_INVARIANTS_H
#define KF_MODEL_INVARIANTS_H

#include "model/group.h"

void kf_group_assert_invariants(const struct kf_group *group);

#endif
