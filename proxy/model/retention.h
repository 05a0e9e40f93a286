/* Keeps the model of a proxy that runs for weeks from growing. */
#ifndef KF_MODEL_RETENTION_H
#define KF_MODEL_RETENTION_H

#include "base/set.h"
#include "model/model.h"

/*
 * Keeps about `most` of each group's rebalances, of each member's ids, and of the groups that are
 * empty. A member goes with the last mention of it. The groups and members in `used` stay, and the
 * model adds to that set. Call it between events.
 */
void kf_model_forget(struct kf_model *model, size_t most, struct kf_set *used);

#endif
