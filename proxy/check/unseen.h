/* Which checks can still judge a group when a capture lacks some of its traffic. */
#ifndef KF_CHECK_UNSEEN_H
#define KF_CHECK_UNSEEN_H

#include "model/model.h"

/*
 * What the check needs and the capture has lacked so far, as in "calls"; or NULL. What was missed
 * may mislead the model for good, so no later time is free of it. `group` may be NULL.
 */
const char *kf_gap_that_stops(const char *check, const struct kf_model *model,
                              const struct kf_group *group);

#endif
