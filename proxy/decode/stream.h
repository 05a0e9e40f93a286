/*
 * Decodes a connection that is only watched, from its bytes in pieces of any size. It may have
 * begun earlier, lack bytes, or not be Kafka's at all. Where it is not known where a frame begins,
 * each piece is tried as the start of one.
 */
#ifndef KF_DECODE_STREAM_H
#define KF_DECODE_STREAM_H

#include "decode/decoder.h"
#include "decode/gathering.h"

struct kf_stream;

/* Any of the functions may be NULL. */
struct kf_stream_owner {
    /* Before the first event: a request has shown which side the client is. */
    void (*on_open)(struct kf_stream *stream);
    void (*on_request)(struct kf_stream *stream, const struct kf_call *call);
    void (*on_response)(struct kf_stream *stream, const struct kf_call *call);
    /* A message is missing or incomplete. `call` is its call, or NULL if that is not known. */
    void (*on_loss)(struct kf_stream *stream, const struct kf_call *call, bool is_response,
                    int64_t since_ms);
    size_t held; /* by all its streams, in unfinished frames and calls */
};

struct kf_stream_side {
    struct kf_gathering frame;
    size_t frame_size; /* 0 until it is known */
    int64_t began_ms;  /* the frame, or the first hole in it, at the earliest */
    bool is_aligned;   /* the frame surely is one */
};

/* Set `decoder` as its header says, by `on_open` at the latest, and `owner`; zero the rest. */
struct kf_stream {
    struct kf_decoder decoder;
    struct kf_stream_owner *owner;
    void *context;
    bool has_hung_up; /* the client, so that no response is delivered; the caller sets it */

    bool is_open;
    int client_side;     /* once it is open */
    bool is_replication; /* so the rest is ignored */
    struct kf_stream_side sides[2];
    KF_VEC(struct kf_call *) open_calls;
    size_t held;
};

/*
 * `side` is 0 or 1. NULL data stands for that many bytes that were not seen, and were sent no
 * earlier than `at_ms`. Events and calls have the time of the bus's clock.
 */
void kf_stream_feed(struct kf_stream *stream, int side, struct kf_bytes piece, int64_t at_ms);
void kf_stream_close(struct kf_stream *stream);

#endif
