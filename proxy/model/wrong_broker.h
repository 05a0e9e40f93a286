/* Fetches that keep going to a broker which no longer leads their partition. */
#ifndef KF_MODEL_WRONG_BROKER_H
#define KF_MODEL_WRONG_BROKER_H

#include "model/model.h"

/* For a Fetch that the broker itself answered with NOT_LEADER_OR_FOLLOWER. */
void kf_wrong_broker_on_refusal(const struct kf_model *model,
                                const struct kf_known_connection *connection,
                                const struct kf_call_event *call);

#endif
