/* Forgets the topics that nothing uses any more, so that a proxy can run for weeks. */
#ifndef KF_MODEL_TOPIC_RETENTION_H
#define KF_MODEL_TOPIC_RETENTION_H

#include "model/model.h"

/* Keeps about the latest `most` of them. Returns whether it forgot any. */
bool kf_model_forget_topics(struct kf_model *model, size_t most);

#endif
