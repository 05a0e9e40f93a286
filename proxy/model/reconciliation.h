/*
 * The protocols in which one heartbeat does everything: KIP-848, share and KIP-1071. A member's
 * epoch stands in for the generation. Null in a message means unchanged.
 */
#ifndef KF_MODEL_RECONCILIATION_H
#define KF_MODEL_RECONCILIATION_H

#include "model/model.h"

/* Returns the member that sent the heartbeat, or NULL if the broker has not let it in. */
struct kf_member *kf_reconciliation_on_event(struct kf_group *group,
                                             struct kf_known_connection *connection,
                                             const struct kf_call_event *call);

#endif
