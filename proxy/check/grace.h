/* The time for which a member is excused, because a fault or the cluster kept it from acting. */
#ifndef KF_CHECK_GRACE_H
#define KF_CHECK_GRACE_H

#include "model/model.h"

/* Zeroed is empty. */
struct kf_grace {
    struct kf_map clients; /* by the key of the model's client */
    struct kf_map outages; /* failures to connect, by source address and broker */
    int64_t swept_ms;
};

/* Call it before the model has the event, while that still knows a connection that closes. */
void kf_grace_on_event(struct kf_grace *grace, const struct kf_model *model,
                       const struct kf_event *event);
void kf_grace_on_observation(struct kf_grace *grace, const struct kf_observation *observation);
/*
 * Until when the member is excused. That is now while something still stops it, and may lie ahead
 * while it backs off from reconnecting. 0 if it never was.
 */
int64_t kf_grace_until_ms(const struct kf_grace *grace, const struct kf_member *member);
void kf_grace_free(struct kf_grace *grace);

#endif
