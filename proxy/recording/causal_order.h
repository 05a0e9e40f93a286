/*
 * What must have come before what, in recordings whose clocks may disagree.
 *
 * A barrier is a moment at the coordinator, such as the start of a generation. The requests that
 * brought it about are its causes, and the answers that tell of it are its effects.
 */
#ifndef KF_RECORDING_CAUSAL_ORDER_H
#define KF_RECORDING_CAUSAL_ORDER_H

#include "base/map.h"
#include "event/event.h"

/* One event of one track. */
struct kf_spot {
    size_t recorder;
    int64_t number, at_ms;
};

struct kf_barrier {
    KF_VEC(struct kf_spot) causes;
    KF_VEC(struct kf_spot) effects;
    bool is_simultaneous; /* the coordinator sends all its effects at once */
    size_t causes_passed; /* for whoever merges the tracks */
};

/* Zeroed is empty. */
struct kf_causal_order {
    KF_VEC(struct kf_barrier *) barriers;
    struct kf_map barriers_by_name, open_calls, registrations, partitions;
};

/* Give it every call event, a track at a time. */
void kf_causal_order_on_event(struct kf_causal_order *causal_order, struct kf_spot spot,
                              const struct kf_event *event);
/*
 * Then, once: sets what to add to each track's times for them to agree. Drops the
 * barriers that no clock could explain, as when a group was deleted and counted from 1 again.
 */
void kf_causal_order_align(struct kf_causal_order *causal_order, int64_t *offsets_ms,
                           size_t recorders);
void kf_causal_order_free(struct kf_causal_order *causal_order);

#endif
