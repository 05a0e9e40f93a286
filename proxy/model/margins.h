/* Measures how near each member comes to its session timeout and its poll interval. */
#ifndef KF_MODEL_MARGINS_H
#define KF_MODEL_MARGINS_H

#include "model/model.h"

/* Call these before the member's client state has the request. */
void kf_margins_on_request(struct kf_member *member, int64_t at_ms);
/* `commits` is false for a fetch. */
void kf_margins_on_poll(struct kf_member *member, bool commits, int64_t at_ms);
void kf_margins_on_leave(struct kf_member *member, int64_t at_ms);
void kf_margins_on_join(struct kf_member *member, int64_t at_ms);
void kf_margins_tick(struct kf_group *group, int64_t at_ms);

#endif
