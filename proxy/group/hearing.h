/*
 * Events in; members, ownership and rebalances out. The model reads nothing but events and has no
 * clock but theirs, so that a live run and its recording tell the same story.
 */
#ifndef KF_GROUP_HEARING_H
#define KF_GROUP_HEARING_H

#include "group/model.h"

/* A kf_listener whose context is the model. */
void kf_model_hear(void *context, const struct kf_event *event);

#endif
