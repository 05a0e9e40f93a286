/* The brokers and topics that the model has been told of. */
#ifndef KF_MODEL_CLUSTER_H
#define KF_MODEL_CLUSTER_H

#include "model/model.h"

void kf_cluster_on_broker(struct kf_model *model, const struct kf_event *event);
/* Returns whether it names a topic that went by its id so far. */
bool kf_cluster_on_topic(struct kf_model *model, const struct kf_event *event);
/* For the fault, hit and end events of a rack fault. */
void kf_cluster_on_rack(struct kf_model *model, const struct kf_event *event);
void kf_cluster_free(struct kf_model *model);

/* Its true rack; if it has none, the one that a fault gives it; else NULL. */
const char *kf_cluster_rack(const struct kf_model *model, int64_t broker);
/* Added if need be. */
struct kf_known_topic *kf_cluster_topic(struct kf_model *model, const char *name);

/* For a kf_map. */
void kf_known_topic_free(void *memory);

#endif
