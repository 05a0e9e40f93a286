/* Committed offsets, as the broker has them and as members are told them. */
#ifndef KF_MODEL_OFFSETS_H
#define KF_MODEL_OFFSETS_H

#include "base/set.h"
#include "model/model.h"

/* For a call of any API; only commits, offset fetches and the ends of transactions matter. */
void kf_offsets_on_event(struct kf_model *model, const struct kf_known_connection *connection,
                         const struct kf_call_event *call);
void kf_offsets_free(struct kf_model *model);

/* Adds the topics of offsets that wait for their transactions. */
void kf_offsets_note_topics(const struct kf_model *model, struct kf_set *used);

#endif
