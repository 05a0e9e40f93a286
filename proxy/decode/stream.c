#include "decode/stream.h"

#include <stdlib.h>

static bool take_request(struct kf_stream *stream, struct kf_bytes frame, int64_t at_ms,
                         struct kf_error *error)
{
    struct kf_request header;
    struct kf_call *call = kf_alloc(sizeof *call);
    if (!kf_decode_request(&stream->decoder, call, frame, at_ms, &header)) {
        free(call);
        return KF_FAIL(error, "the client sent a frame too short for a request");
    }
    KF_PUSH(&stream->open_calls, call);
    kf_decoder_note_fetch(&stream->decoder, call);
    kf_decoder_note_fetcher(&stream->decoder, call);
    kf_decoder_forward(&stream->decoder, call, at_ms);
    return true;
}

static bool take_response(struct kf_stream *stream, struct kf_bytes frame, int64_t at_ms,
                          struct kf_error *error)
{
    if (kf_decoder_is_unwanted(&stream->decoder, frame))
        return true;
    struct kf_call *call = kf_decoder_match(&stream->decoder, frame);
    if (!call)
        return KF_FAIL(error, "the broker sent a response with a correlation id that was not next");
    kf_decode_response(call, frame, at_ms);
    kf_decoder_note_response(&stream->decoder, call, true);
    kf_decoder_finish(&stream->decoder, call, at_ms);
    return true;
}

static void free_calls(struct kf_stream *stream, bool only_done)
{
    size_t kept = 0;
    for (size_t i = 0; i < stream->open_calls.count; i++) {
        struct kf_call *call = stream->open_calls.items[i];
        if (only_done && call->state != KF_CALL_DONE) {
            stream->open_calls.items[kept++] = call;
            continue;
        }
        kf_decoder_abandon(&stream->decoder, call);
        kf_call_clear(call);
        free(call);
    }
    stream->open_calls.count = kept;
}

bool kf_stream_feed(struct kf_stream *stream, bool from_broker, struct kf_bytes bytes,
                    int64_t at_ms, struct kf_error *error)
{
    struct kf_buffer *partial = &stream->partial[from_broker];
    kf_buffer_add(partial, bytes.data, bytes.size);
    struct kf_bytes rest = kf_buffer_bytes(partial);
    size_t size;
    enum kf_frame_status status;
    while ((status = kf_frame_peek(rest, stream->largest_frame, &size)) == KF_FRAME_WHOLE) {
        if (!(from_broker ? take_response
                          : take_request)(stream, (struct kf_bytes){rest.data, size}, at_ms, error))
            return false;
        rest = (struct kf_bytes){rest.data + size, rest.size - size};
    }
    if (rest.size < partial->size)
        memmove(partial->data, rest.data, partial->size = rest.size);
    free_calls(stream, true);
    return status != KF_FRAME_BAD_SIZE || KF_FAIL(error, "a frame's size is negative or too large");
}

void kf_stream_close(struct kf_stream *stream)
{
    free_calls(stream, false);
    free(stream->open_calls.items);
    kf_buffer_free(&stream->partial[0]);
    kf_buffer_free(&stream->partial[1]);
    kf_decoder_close(&stream->decoder);
}
