/*
 * KIP-848 consumer groups, in which one heartbeat does everything. A member's epoch stands in for
 * the generation. Null in a message means unchanged.
 */
#ifndef KF_GROUP_CONSUMER_H
#define KF_GROUP_CONSUMER_H

#include "group/model.h"

void kf_consumer_hear(struct kf_model *model, struct kf_connection *connection,
                      const char *group_id, const struct kf_call_event *call, int64_t at_ms);
/* Draws what follows from time passing. */
void kf_consumer_tick(struct kf_group *group, int64_t at_ms);

#endif
