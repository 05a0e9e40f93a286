/* Has the launcher act on its brokers. tools/launcher/broker_control.py is the other side. */
#ifndef KF_PROCESS_BROKER_CONTROL_H
#define KF_PROCESS_BROKER_CONTROL_H

#include <event2/event.h>

#include "fault/real_brokers.h"

struct kf_broker_control {
    struct kf_real_brokers brokers; /* first, so that its functions can find the rest */
    struct event_base *base;
    struct kf_faults *faults;
    const char *path;       /* of the launcher's socket; set it before any fault begins */
    struct kf_map requests; /* by the id of their fault */
};

/* Lets the faults act on `count` brokers. */
void kf_broker_control_open(struct kf_broker_control *control, struct event_base *base,
                            struct kf_faults *faults, int64_t count);
/* The launcher then starts any broker that is still down. */
void kf_broker_control_free(struct kf_broker_control *control);

#endif
