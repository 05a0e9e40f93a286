/* What fetches show: when a pause ends, what is read again, who reads on, and from which rack. */
#ifndef KF_MODEL_FETCHING_H
#define KF_MODEL_FETCHING_H

#include "model/model.h"

void kf_fetching_on_fetcher(struct kf_known_connection *connection, const struct kf_event *event);
void kf_fetching_on_fetch(struct kf_model *model, struct kf_known_connection *connection,
                          const struct kf_event *event);
void kf_fetching_on_activity(struct kf_model *model, struct kf_known_connection *connection,
                             const struct kf_activity *activity);

/* For a client that has just shown the id that it commits under, and so may be a reader. */
void kf_fetching_adopt(struct kf_model *model, const struct kf_client *client);

#endif
