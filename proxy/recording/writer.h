/* Writes events to a recording. They are buffered until the next progress event at the latest. */
#ifndef KF_RECORDING_WRITER_H
#define KF_RECORDING_WRITER_H

#include "event/event.h"
#include "recording/snapshot.h"

/* Set the first two fields, and zero the rest. */
struct kf_writer {
    /* To go on from after a gap. Both must get each event before the writer does. */
    const struct kf_piece_snapshot *snapshot;
    const struct kf_model *model;

    const char *path; /* borrowed */
    int fd;
    bool created;
    struct kf_recording_file *file; /* the spool's */
    struct kf_spool *spool;         /* NULL until it has begun */
    struct kf_buffer pending;
    int64_t gap_since_ms; /* 0 unless events are being left out, since the file does not keep up */
    bool has_gap;
    bool failed; /* nothing more is written; `failure` says why */
    struct kf_error failure;
};

/* Locks the file, and refuses one that holds anything unless `overwrite`.
 * A name that ends in .gz is gzipped. */
KF_MUST_USE bool kf_writer_open(struct kf_writer *writer, const char *path, bool overwrite,
                                struct kf_error *error);
/* A kf_event_handler whose context is the writer. */
void kf_writer_on_event(void *context, const struct kf_event *event);
/* For lines that kf_line_write has made. It waits for the file, so no live run may call it. */
void kf_writer_add_lines(struct kf_writer *writer, struct kf_bytes lines);
/* Until this call events are only buffered, so that a run that cannot start changes no file. */
void kf_writer_begin(struct kf_writer *writer);
/* Waits until the file has all the events so far. */
void kf_writer_sync(struct kf_writer *writer);
/* Removes a file that it created and never wrote to. */
void kf_writer_close(struct kf_writer *writer);

#endif
