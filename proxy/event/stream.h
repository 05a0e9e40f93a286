/* The one stream that every event of a live run passes through. */
#ifndef KF_EVENT_STREAM_H
#define KF_EVENT_STREAM_H

#include "event/event.h"

/* Must not emit. */
typedef void kf_listener(void *context, const struct kf_event *event);

struct kf_subscriber {
    kf_listener *hear;
    void *context;
};

struct kf_stream {
    int64_t (*now_ms)(void);
    KF_VEC(struct kf_subscriber) subscribers;
};

void kf_stream_subscribe(struct kf_stream *stream, kf_listener *hear, void *context);
void kf_stream_unsubscribe(struct kf_stream *stream, const void *context);
/* Stamps the event with the time. */
void kf_stream_emit(const struct kf_stream *stream, struct kf_event *event);
/* Something that the user should be told now. */
KF_PRINTF(2) void kf_stream_note(const struct kf_stream *stream, const char *format, ...);
void kf_stream_free(struct kf_stream *stream);

#endif
