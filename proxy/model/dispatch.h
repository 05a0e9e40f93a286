/*
 * Events in; members, ownership and rebalances out. The model reads nothing but events and has no
 * clock but theirs, so that a live run and its recording give the same analysis.
 */
#ifndef KF_MODEL_DISPATCH_H
#define KF_MODEL_DISPATCH_H

#include "model/model.h"

/* A kf_event_handler whose context is the model. */
void kf_model_on_event(void *context, const struct kf_event *event);
void kf_model_free(struct kf_model *model);

#endif
