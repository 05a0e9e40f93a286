/* One event as one line of a recording. docs/recording.md describes the format. */
#ifndef KF_RECORDING_LINE_H
#define KF_RECORDING_LINE_H

#include "event/event.h"
#include "recording/json_in.h"

/* What an event that was read borrows from. Zeroed is empty. */
struct kf_line {
    struct kf_arena arena;
    json_t *object; /* no type of event has two */
};

#define KF_FORMAT_NAME "kafault-recording"
enum { KF_FORMAT_VERSION = 1 };

const char *kf_event_type_name(enum kf_event_type type);
/* Ends with a newline. */
void kf_line_write(const struct kf_event *event, struct kf_buffer *out);
/*
 * The event borrows from `json` and `line`. A type of event that this release does not know gives
 * true, and the type KF_EVENT_TYPES.
 */
KF_MUST_USE bool kf_line_read(struct kf_line *line, const struct kf_json *json,
                              struct kf_event *event, struct kf_error *error);
/* It can then be used again. */
void kf_line_free(struct kf_line *line);

#endif
