/* Finds a partition that has stood still for too long while faults were at work. */
#ifndef KF_FAULT_WATCHDOG_H
#define KF_FAULT_WATCHDOG_H

#include "fault/faults.h"

/* Set `limit_ms`, and zero the rest. */
struct kf_watchdog {
    int64_t limit_ms;
    int64_t since_ms; /* from when some fault has been at work without a break, or 0 */
    struct kf_map positions;
    bool has_said_partly_seen;
};

/* Call it a few times a second. Returns what it found, for the caller to free, or NULL. */
char *kf_watchdog_poll(struct kf_watchdog *watchdog, const struct kf_faults *faults);
void kf_watchdog_free(struct kf_watchdog *watchdog);

#endif
