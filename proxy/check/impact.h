/* What the faults really reached. A run whose faults reached nothing has tested nothing. */
#ifndef KF_CHECK_IMPACT_H
#define KF_CHECK_IMPACT_H

#include "model/model.h"

/* Zeroed is empty. */
struct kf_impact {
    int64_t hits, launches;
    bool met_client;         /* some fault hit a process that consumes or produces */
    bool saw_client;         /* any such process came through */
    bool hit_unknown_client; /* some fault hit a connection before its client said who it is */
    struct kf_map processes; /* by address and pid */

    int64_t first_kill; /* the id of the first that hit, or 0 */
    char *first_victim;
    bool had_survivor; /* while some kill was in force, another member could take over */

    /* The first process that ended without recovering from a fault, or 0. */
    int64_t quit_fault, quit_after_ms;
};

/* Call it before the model has the event, while that still knows a connection that closes. */
void kf_impact_on_event(struct kf_impact *impact, const struct kf_model *model,
                        const struct kf_event *event);
void kf_impact_free(struct kf_impact *impact);

static inline bool kf_impact_met_client(const struct kf_impact *impact)
{
    return impact->met_client || (impact->hit_unknown_client && impact->saw_client);
}

#endif
