/* /v1/events: the recording's lines as they happen, and each rebalance as it ends. */
#ifndef KF_HTTP_EVENTS_H
#define KF_HTTP_EVENTS_H

#include "http/state.h"

kf_handler kf_get_events;

void kf_events_on_event(const struct kf_control *control, const struct kf_event *event);
void kf_events_on_observation(const struct kf_control *control,
                              const struct kf_observation *observation);

#endif
