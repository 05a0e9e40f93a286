/* Reads a recording back into events, a line at a time. */
#ifndef KF_RECORD_READER_H
#define KF_RECORD_READER_H

#include <stdio.h>

#include "event/stream.h"

enum kf_reading {
    KF_READ_WHOLE,
    KF_READ_CUT, /* all but a last line that stops short; the error is worded as a warning */
    KF_READ_FAILED,
};

/*
 * `name` is for messages. Events keep the times that they were recorded with. One of a type that
 * this release does not know has the type KF_EVENT_TYPES, so that listeners can count lines.
 */
enum kf_reading kf_read_recording(FILE *file, const char *name, kf_listener *hear, void *context,
                                  struct kf_error *error);

#endif
