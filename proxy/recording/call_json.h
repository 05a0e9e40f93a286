/* The part of a call's line that is more than plain columns: its stages, faults and messages. */
#ifndef KF_RECORDING_CALL_JSON_H
#define KF_RECORDING_CALL_JSON_H

#include "event/event.h"
#include "recording/json_in.h"

void kf_call_to_json(const struct kf_event *event, struct kf_buffer *out);
KF_MUST_USE bool kf_call_from_json(const struct kf_json *json, struct kf_arena *arena,
                                   struct kf_event *event, struct kf_error *error);

#endif
