/* What fetches show: when a pause ends, what is read again, who reads on, and from which rack. */
#ifndef KF_GROUP_FETCHING_H
#define KF_GROUP_FETCHING_H

#include "group/model.h"

void kf_fetching_hear_fetcher(struct kf_connection *connection, const struct kf_event *event);
void kf_fetching_hear_fetch(struct kf_model *model, struct kf_connection *connection,
                            const struct kf_event *event);
void kf_fetching_hear_activity(struct kf_model *model, struct kf_connection *connection,
                               const struct kf_activity *activity);

#endif
