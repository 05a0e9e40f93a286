/* What the broker has given each member, whether or not the answer was delivered. */
#ifndef KF_GROUP_OFFER_H
#define KF_GROUP_OFFER_H

#include "group/group.h"

/* `given` is the member's whole assignment. */
void kf_offer(const struct kf_member *member, const kf_partitions *given, int64_t at_ms);

#endif
