/* Keeps the model of a proxy that runs for weeks from growing. */
#ifndef KF_MODEL_RETENTION_H
#define KF_MODEL_RETENTION_H

#include "model/model.h"

/*
 * Keeps about `most` of each group's rebalances, of each member's ids, and of the groups that are
 * empty. A member is forgotten once no kept history names it. Whatever has a reference stays.
 * Call it between events.
 */
void kf_model_forget(struct kf_model *model, size_t most);

/* Takes groups out of `in_use`, one tick after they fell idle, so that checks see them so once. */
void kf_model_set_idle_aside(struct kf_model *model, int64_t at_ms);

#endif
