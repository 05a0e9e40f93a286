/* The events that are still in force, which a new piece of a recording must open with. */
#ifndef KF_RECORDING_SNAPSHOT_H
#define KF_RECORDING_SNAPSHOT_H

#include "model/model.h"

/* Each maps a key to the lines that hold for it, in the order first seen. Zeroed is empty. */
struct kf_piece_snapshot {
    json_t *start;
    json_t *surroundings; /* brokers, topics and connections */
    json_t *doings;       /* faults and scripts, which may name members */
};

void kf_piece_snapshot_on_event(struct kf_piece_snapshot *snapshot, const struct kf_event *event);
/* Appends a start line for the piece with this number, and the facts, all dated `at_ms`. */
void kf_piece_snapshot_write(const struct kf_piece_snapshot *snapshot, const struct kf_model *model,
                             int64_t piece, int64_t at_ms, struct kf_buffer *out);
void kf_piece_snapshot_free(struct kf_piece_snapshot *snapshot);

#endif
