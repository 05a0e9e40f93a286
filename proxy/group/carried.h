/* Members as they stood when a piece of a flight recording began. */
#ifndef KF_GROUP_CARRIED_H
#define KF_GROUP_CARRIED_H

#include "event/stream.h"
#include "group/model.h"

/*
 * Tells of each member that came through the proxy and is counted, and of what each connection
 * fetches, in events that bring an empty model to the same state.
 */
void kf_carried_tell(const struct kf_model *model, int64_t at_ms, kf_listener *hear, void *context);
/* Takes a member event. */
void kf_carried_hear(struct kf_model *model, struct kf_connection *connection,
                     const struct kf_event *event);

#endif
