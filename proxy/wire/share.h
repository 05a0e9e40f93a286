/*
 * A ShareFetch is no plain read: each record in its response is locked, and has used up one of its
 * few delivery attempts. So a fault keeps the broker from handing records out, and never hides any.
 */
#ifndef KF_WIRE_SHARE_H
#define KF_WIRE_SHARE_H

#include "wire/places.h"

/* Takes a partition out of the session that a request continues. Its acknowledgements stay. */
void kf_share_forget(struct kf_message *request, const struct kf_place *place);
/* The highest delivery count of the records in scope that a response hands out, or 0. */
int64_t kf_share_deliveries(const struct kf_message *response, const struct kf_place_filter *scope);

#endif
