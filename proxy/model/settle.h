/* Decides when a rebalance is over, which no message says. */
#ifndef KF_MODEL_SETTLE_H
#define KF_MODEL_SETTLE_H

#include "model/group.h"

/* Ends the rebalance under way if nothing is pending any more. */
void kf_group_settle(struct kf_group *group, int64_t at_ms);

#endif
