/* Reads a recording back into events, a line at a time. */
#ifndef KF_RECORDING_READER_H
#define KF_RECORDING_READER_H

#include <stdio.h>

#include "event/bus.h"
#include "recording/integrity.h"
#include "recording/line.h"
#include "recording/lines.h"

enum kf_reading {
    KF_READ_WHOLE,
    KF_READ_CUT,     /* a piece that is still being written; the error is worded as a warning */
    KF_READ_DAMAGED, /* it was cut, trimmed, filtered or sorted; likewise */
    KF_READ_FAILED,
};

/* Set `lines.file` and `name`, and zero the rest. */
struct kf_reader {
    struct kf_lines lines;
    const char *name;
    size_t number; /* of the last line */
    struct kf_integrity integrity;
    enum kf_reading result;
    struct kf_line line;
};

/* The event lasts until the next call. False at the end, where `result` tells how it went. */
KF_MUST_USE bool kf_reader_next(struct kf_reader *reader, struct kf_event *event,
                                struct kf_error *error);
/* Leaves the file open. */
void kf_reader_free(struct kf_reader *reader);

/*
 * `name` is for messages. Events keep the times that they were recorded with. One of a type that
 * this release does not know has the type KF_EVENT_TYPES, so that listeners can count lines.
 */
enum kf_reading kf_read_recording(gzFile file, const char *name, kf_event_handler *handler,
                                  void *context, struct kf_error *error);

#endif
