/* /v1/events: the recording's lines as they happen, and each rebalance as it ends. */
#ifndef KF_CONTROL_EVENTS_H
#define KF_CONTROL_EVENTS_H

#include "control/state.h"

kf_handler kf_get_events;

void kf_events_hear(const struct kf_control *control, const struct kf_event *event);
void kf_events_witness(const struct kf_control *control, const struct kf_deed *deed);

#endif
