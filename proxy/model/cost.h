/* What a rebalance cost beside the least that it could have, and who was left with nothing to do.
 */
#ifndef KF_MODEL_COST_H
#define KF_MODEL_COST_H

#include "model/group.h"

/* For a rebalance that has just ended. */
void kf_cost_compute(struct kf_group *group, struct kf_rebalance *rebalance);
void kf_cost_end_idleness(struct kf_member *member, int64_t at_ms);

#endif
