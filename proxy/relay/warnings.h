/* Notes for the user about connections, of which none is repeated within a minute. */
#ifndef KF_RELAY_WARNINGS_H
#define KF_RELAY_WARNINGS_H

#include "base/map.h"
#include "event/bus.h"

/* Set `bus`, and zero the rest. */
struct kf_warnings {
    const struct kf_event_bus *bus;
    struct kf_map given;
    int64_t since_ms;
};

KF_PRINTF(2) void kf_warn(struct kf_warnings *warnings, const char *format, ...);

#endif
