/* The topics that members ask for. */
#ifndef KF_MODEL_SUBSCRIPTION_H
#define KF_MODEL_SUBSCRIPTION_H

#include "model/group.h"

/* Takes an array of topic names. Returns whether the member had others before. */
bool kf_member_subscribe(struct kf_member *member, const struct kf_value *names);
/* Null means unchanged, and empty means none. */
void kf_member_set_rack(struct kf_member *member, const char *rack);

/* `is_new` tells that the partition came to light after the last rebalance began. */
typedef void kf_unowned_visitor(void *context, const struct kf_known_topic *topic, int32_t index,
                                bool is_new);
/* Visits each partition that a member subscribes to and no one owns. */
void kf_group_visit_unowned(const struct kf_group *group, kf_unowned_visitor *visit, void *context);

#endif
