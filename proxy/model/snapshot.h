/* Members as they stood when a piece of a flight recording began. */
#ifndef KF_MODEL_SNAPSHOT_H
#define KF_MODEL_SNAPSHOT_H

#include "event/bus.h"
#include "model/model.h"

/*
 * Emits each member that came through the proxy and is in its group, and what each connection
 * fetches, in events that bring an empty model to the same state.
 */
void kf_snapshot_emit_members(const struct kf_model *model, int64_t at_ms,
                              kf_event_handler *handler, void *context);
/* Takes a member event. */
void kf_snapshot_restore_member(struct kf_model *model, struct kf_known_connection *connection,
                                const struct kf_event *event);

#endif
