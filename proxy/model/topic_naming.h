/* KIP-848 assigns by topic id, so a partition goes by that until Metadata gives the name. */
#ifndef KF_MODEL_TOPIC_NAMING_H
#define KF_MODEL_TOPIC_NAMING_H

#include "model/group.h"

void kf_group_name_topic(struct kf_group *group, const char *id, const char *name);

#endif
