/* Decodes a connection that is only watched, from its bytes in pieces of any size. */
#ifndef KF_DECODE_STREAM_H
#define KF_DECODE_STREAM_H

#include "base/error.h"
#include "decode/decoder.h"

/* Set `decoder` as its header says, and `largest_frame`; zero the rest. */
struct kf_stream {
    struct kf_decoder decoder;
    size_t largest_frame;
    struct kf_buffer partial[2]; /* frames that have begun: the client's, then the broker's */
    KF_VEC(struct kf_call *) open_calls;
};

/* Events are stamped by the bus's clock. After a failure the stream can only be closed. */
KF_MUST_USE bool kf_stream_feed(struct kf_stream *stream, bool from_broker, struct kf_bytes bytes,
                                int64_t at_ms, struct kf_error *error);
void kf_stream_close(struct kf_stream *stream);

#endif
