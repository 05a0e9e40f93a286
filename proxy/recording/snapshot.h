/* The events that are still in force, which a new piece of a recording must open with. */
#ifndef KF_RECORDING_SNAPSHOT_H
#define KF_RECORDING_SNAPSHOT_H

#include "model/model.h"

/* Zeroed is empty. */
struct kf_piece_snapshot {
    json_t *start;
    struct kf_map
        subjects; /* the lines that hold for each broker, topic, connection, fault and script */
    int64_t subjects_made;
};

/* A kf_event_handler whose context is the snapshot. */
void kf_piece_snapshot_on_event(void *context, const struct kf_event *event);
/* Drops the topics that the model has forgotten. */
void kf_piece_snapshot_forget(struct kf_piece_snapshot *snapshot, const struct kf_model *model);
/* Appends the lines that hold, all dated `at_ms`. */
void kf_piece_snapshot_write_lines(const struct kf_piece_snapshot *snapshot,
                                   const struct kf_model *model, int64_t at_ms,
                                   struct kf_buffer *out);
/* Appends an end for each connection and fault, as is needed before a gap. */
void kf_piece_snapshot_write_ends(const struct kf_piece_snapshot *snapshot, int64_t at_ms,
                                  struct kf_buffer *out);
/* Appends a start line for the piece with this number, and the lines that hold. */
void kf_piece_snapshot_write(const struct kf_piece_snapshot *snapshot, const struct kf_model *model,
                             int64_t piece, int64_t at_ms, struct kf_buffer *out);
void kf_piece_snapshot_free(struct kf_piece_snapshot *snapshot);

#endif
