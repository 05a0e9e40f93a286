/* What the broker has given each member, whether or not the answer was delivered. */
#ifndef KF_MODEL_BROKER_ASSIGNMENT_H
#define KF_MODEL_BROKER_ASSIGNMENT_H

#include "model/group.h"

/* `given` is the member's whole assignment. */
void kf_broker_assigns_to(const struct kf_member *member, const kf_partitions *given,
                          int64_t at_ms);

#endif
