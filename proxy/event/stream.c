#include "event/stream.h"

#include <stdlib.h>

void kf_stream_subscribe(struct kf_stream *stream, kf_listener *hear, void *context)
{
    KF_PUSH(&stream->subscribers, (struct kf_subscriber){hear, context});
}

void kf_stream_emit(const struct kf_stream *stream, struct kf_event *event)
{
    event->at_ms = stream->now_ms();
    for (size_t i = 0; i < stream->subscribers.count; i++)
        stream->subscribers.items[i].hear(stream->subscribers.items[i].context, event);
}

void kf_stream_note(const struct kf_stream *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = kf_vformat(format, arguments);
    va_end(arguments);
    kf_stream_emit(stream, &(struct kf_event){KF_EVENT_NOTE, .note = {.text = text}});
    free(text);
}

void kf_stream_free(struct kf_stream *stream)
{
    free(stream->subscribers.items);
}

void kf_stream_unsubscribe(struct kf_stream *stream, const void *context)
{
    size_t kept = 0;
    for (size_t i = 0; i < stream->subscribers.count; i++)
        if (stream->subscribers.items[i].context != context)
            stream->subscribers.items[kept++] = stream->subscribers.items[i];
    stream->subscribers.count = kept;
}
