/* Makes one recorder's numbers, addresses and times fit among those of others. */
#ifndef KF_RECORDING_RENUMBERING_H
#define KF_RECORDING_RENUMBERING_H

#include "base/map.h"
#include "event/bus.h"

/* Zeroed is empty. */
struct kf_renumbering {
    struct kf_map connections, faults, scripts, processes;
};

struct kf_renaming {
    size_t source;
    size_t origin; /* sources that have the same one have the same clients */
    int64_t offset_ms;
};

/* Changes the event in place, with new memory from `arena`. False if it is to be left out. */
bool kf_renumber(struct kf_renumbering *renumbering, const struct kf_renaming *renaming,
                 struct kf_event *event, struct kf_arena *arena);
enum kf_source_end { KF_ENDS_WITH_CLIENTS, KF_ENDS_IN_RESTART, KF_ENDS_IN_GAP };

/* The origin of a client, by the address that it was given here. */
size_t kf_renumbered_origin(const char *address);

/* Tells of the end of a source's connections and faults, and perhaps of its clients' processes. */
void kf_renumbering_end_source(struct kf_renumbering *renumbering, size_t source,
                               enum kf_source_end how, int64_t at_ms, kf_event_handler *handler,
                               void *context);
void kf_renumbering_free(struct kf_renumbering *renumbering);

#endif
