/* Notices that a recording's lines are not all there, or not in their order. */
#ifndef KF_RECORDING_INTEGRITY_H
#define KF_RECORDING_INTEGRITY_H

#include "base/map.h"
#include "event/event.h"

/* Zeroed is empty. */
struct kf_integrity {
    int64_t events, last_ms;
    bool is_piece; /* of the flight recorder, which has no end of its own */
    bool has_ended, has_gap;
    struct kf_map connections, faults; /* that are open */
    const char *damage;                /* the first sign of it, or NULL */
    size_t damaged_line;
};

void kf_integrity_on_event(struct kf_integrity *integrity, const struct kf_event *event,
                           size_t line);
void kf_integrity_free(struct kf_integrity *integrity);

#endif
