#include "decode/stream.h"

#include <stdlib.h>

#include "decode/recognition.h"
#include "wire/codec.h"

enum {
    /* Past the first, large frames get holes. Past the second, old calls are given up. */
    MOST_HELD = 64 << 20,
    MOST_HELD_WITH_CALLS = 72 << 20,
    SMALL_FRAME = 16 << 10,
    MOST_OPEN_CALLS = 1000,
};

/* A whole frame. `start` is all of it, unless `gathering` has holes. */
struct frame {
    struct kf_bytes start;
    struct kf_gathering *gathering;
    size_t size;
    int64_t began_ms;
};

static int64_t now_ms(const struct kf_stream *stream)
{
    return stream->decoder.shared->bus->now_ms();
}

static void lose(struct kf_stream *stream, const struct kf_call *call, bool is_response,
                 int64_t since_ms)
{
    /* Otherwise the next fetch would seem to pass over the records of a lost response. */
    struct kf_fetch_session *session = &stream->decoder.summary.session;
    for (size_t i = 0; i < session->entries.count; i++)
        session->entries.items[i].reached = KF_UNKNOWN;
    if (stream->owner->on_loss)
        stream->owner->on_loss(stream, call, is_response, since_ms);
}

static void lose_oldest_response(struct kf_stream *stream)
{
    struct kf_call *call = kf_decoder_give_up(&stream->decoder);
    if (call->reply == KF_REPLY_EXPECTED)
        lose(stream, call, true, call->stage_ms[KF_FORWARDED]);
}

/* Decodes it apart, since fields made of the wrong bytes could hold records or credentials. */
static bool lacks_only_records(const struct frame *frame, const struct kf_api *api, int version,
                               bool is_response)
{
    if (!api || (api->key != KF_API_PRODUCE && !kf_api_is(api, KF_FETCHES)))
        return false;
    struct kf_arena arena = {0};
    struct kf_request header;
    struct kf_bytes filled = kf_gathering_frame(frame->gathering);
    const struct kf_message *message = NULL;
    if (is_response)
        message = kf_response_parse(&arena, filled, api, version).message;
    else if (kf_request_parse(filled, &header))
        message = kf_decode(&arena, api, version, false, header.body);
    bool is_sound = message && kf_gathering_lacks_only_records(frame->gathering, message);
    kf_arena_free(&arena);
    return is_sound;
}

/* What the decoder is to read: the frame, or only its start if a hole has taken fields. */
static struct kf_bytes readable_part(const struct frame *frame, const struct kf_api *api,
                                     int version, bool is_response)
{
    if (frame->start.size == frame->size)
        return frame->start;
    return lacks_only_records(frame, api, version, is_response)
               ? kf_gathering_frame(frame->gathering)
               : kf_gathering_start(frame->gathering);
}

/* Once the client is known, its id marks its requests. */
static bool is_first_request(const struct kf_stream *stream, struct kf_bytes start)
{
    struct kf_request header;
    if (!stream->is_open || !stream->decoder.client_id || !*stream->decoder.client_id)
        return kf_is_request(start);
    return kf_request_parse(start, &header) && header.readable &&
           kf_hash(header.client_id) == stream->decoder.client_id_hash;
}

static void open_stream(struct kf_stream *stream, int side)
{
    stream->is_open = true;
    stream->client_side = side;
    kf_gathering_free(&stream->sides[!side].frame);
    stream->sides[!side] = (struct kf_stream_side){0};
    if (stream->owner->on_open)
        stream->owner->on_open(stream);
}

/* This and the next return false if it was no such frame. */
static bool take_request(struct kf_stream *stream, int side, const struct frame *frame)
{
    struct kf_request header = {0};
    bool has_holes = frame->start.size < frame->size;
    if (!stream->sides[side].is_aligned && !is_first_request(stream, frame->start))
        return false;
    if (has_holes && (!kf_request_parse(frame->start, &header) || !header.readable))
        return false;
    if (!stream->is_open)
        open_stream(stream, side);
    struct kf_bytes bytes = readable_part(frame, header.api, header.version, false);
    struct kf_call *call = kf_alloc(sizeof *call);
    if (!kf_decode_request(&stream->decoder, call, bytes, now_ms(stream), &header)) {
        free(call);
        return false;
    }
    KF_PUSH(&stream->open_calls, call);
    stream->is_replication = kf_is_replication(call->messages[KF_RECEIVED]);
    if (stream->is_replication)
        return true;
    if (bytes.size < frame->size) {
        call->undecodable = 0;
        lose(stream, call, false, frame->began_ms);
    }
    kf_decoder_note_fetch(&stream->decoder, call);
    kf_decoder_note_fetcher(&stream->decoder, call);
    if (stream->owner->on_request)
        stream->owner->on_request(stream, call);
    kf_decoder_forward(&stream->decoder, call, now_ms(stream));
    return true;
}

static struct kf_call *call_answered_by(const struct kf_stream *stream, struct kf_bytes start)
{
    int32_t id;
    if (!kf_response_correlation_id(start, &id))
        return NULL;
    struct kf_call *call = stream->decoder.first_sent;
    while (call && (call->reply == KF_REPLY_TOKEN || call->correlation_id != id))
        call = call->next_sent;
    return call;
}

static bool take_response(struct kf_stream *stream, const struct frame *frame)
{
    struct kf_decoder *decoder = &stream->decoder;
    const struct kf_call *answered = call_answered_by(stream, frame->start);
    if (frame->start.size < frame->size && frame->start.size < 2 * KF_SIZE_WIDTH)
        return false;
    if (kf_decoder_is_unwanted(decoder, frame->start))
        return true;
    while (answered && decoder->first_sent != answered)
        lose_oldest_response(stream);
    struct kf_bytes bytes =
        answered ? readable_part(frame, answered->api, answered->version, true) : frame->start;
    if (answered && bytes.size < frame->size) {
        if (kf_api_is(answered->api, KF_FETCHES))
            kf_summary_fetch_response(decoder->shared, &decoder->summary, (int64_t)frame->size);
        lose_oldest_response(stream);
        return true;
    }
    /* Any other answers a SASL token, or a request that was not seen. */
    bool is_token = decoder->first_sent && decoder->first_sent->reply == KF_REPLY_TOKEN;
    struct kf_call *call = answered || is_token ? kf_decoder_match(decoder, bytes) : NULL;
    if (!call)
        return true;
    kf_decode_response(call, bytes, now_ms(stream));
    if (stream->owner->on_response && call->messages[KF_ANSWERED])
        stream->owner->on_response(stream, call);
    kf_decoder_note_response(decoder, call, frame->start.size == frame->size);
    kf_decoder_finish(decoder, call, stream->has_hung_up ? 0 : now_ms(stream));
    return true;
}

static bool is_broker(const struct kf_stream *stream, int side)
{
    return stream->is_open && side != stream->client_side;
}

static void end_frame(struct kf_stream_side *half, bool is_aligned)
{
    kf_gathering_free(&half->frame);
    half->frame_size = 0;
    half->is_aligned = is_aligned;
}

/* What comes before the first frame that is recognised was sent before the watching began. */
static void lose_alignment(struct kf_stream *stream, int side, bool is_hole)
{
    struct kf_stream_side *half = &stream->sides[side];
    if (is_hole || half->is_aligned || (stream->is_open && side == stream->client_side))
        lose(stream, NULL, is_broker(stream, side), half->began_ms);
    end_frame(half, false);
}

static void take_frame(struct kf_stream *stream, int side, struct kf_bytes start)
{
    struct kf_stream_side *half = &stream->sides[side];
    struct frame frame = {start, &half->frame, half->frame_size, half->began_ms};
    if (is_broker(stream, side) ? take_response(stream, &frame)
                                : take_request(stream, side, &frame))
        end_frame(half, true);
    else
        lose_alignment(stream, side, start.size < frame.size);
}

/* Sets the frame's size once `start` shows it. */
static bool may_begin_frame(struct kf_stream *stream, int side, struct kf_bytes start)
{
    struct kf_stream_side *half = &stream->sides[side];
    size_t size;
    if (kf_frame_peek(start, KF_DEFAULT_LARGEST_FRAME, &size) == KF_FRAME_BAD_SIZE)
        return false;
    half->frame_size = start.size < KF_SIZE_WIDTH ? 0 : size;
    start.size = KF_MIN(start.size, size);
    if (half->is_aligned || !half->frame_size)
        return true;
    if (!is_broker(stream, side))
        return kf_may_begin_request(start);
    return size >= 2 * KF_SIZE_WIDTH &&
           (start.size < 2 * KF_SIZE_WIDTH || call_answered_by(stream, start));
}

/* Returns how much of the piece belongs to the frame, or 0 if the frame proves to be none. */
static size_t gather(struct kf_stream *stream, int side, struct kf_bytes piece)
{
    struct kf_stream_side *half = &stream->sides[side];
    struct kf_gathering *frame = &half->frame;
    if (piece.data ? !frame->size && !may_begin_frame(stream, side, piece) : !half->frame_size)
        return 0;
    piece.size =
        KF_MIN(piece.size, (half->frame_size ? half->frame_size : KF_SIZE_WIDTH) - frame->size);
    if (piece.size == half->frame_size) {
        take_frame(stream, side, piece);
        return piece.size;
    }
    if (stream->owner->held > MOST_HELD && frame->size > SMALL_FRAME)
        piece.data = NULL;
    bool is_judged = half->frame_size && (half->is_aligned || frame->size > SMALL_FRAME);
    kf_gathering_add(frame, piece);
    if (!is_judged && !may_begin_frame(stream, side, kf_gathering_start(frame)))
        return 0;
    if (frame->size == half->frame_size)
        take_frame(stream, side, kf_gathering_start(frame));
    return piece.size;
}

static void free_done_calls(struct kf_stream *stream)
{
    size_t kept = 0;
    size_t held = 0;
    for (size_t i = 0; i < stream->open_calls.count; i++) {
        struct kf_call *call = stream->open_calls.items[i];
        if (call->state == KF_CALL_SENT) {
            stream->open_calls.items[kept++] = call;
            held += sizeof *call + call->arena.total;
        } else {
            kf_call_clear(call);
            free(call);
        }
    }
    stream->open_calls.count = kept;
    for (int side = 0; side < 2; side++)
        held += stream->sides[side].frame.kept.size +
                stream->sides[side].frame.holes.count * sizeof(struct kf_hole);
    stream->owner->held += held - stream->held;
    stream->held = held;
}

void kf_stream_feed(struct kf_stream *stream, int side, struct kf_bytes piece, int64_t at_ms)
{
    struct kf_stream_side *half = &stream->sides[side];
    struct kf_bytes rest = piece;
    bool may_try_again = piece.data && half->frame.size;
    while (rest.size && !stream->is_replication) {
        half->began_ms = half->frame.size ? KF_MIN(half->began_ms, at_ms) : at_ms;
        size_t taken = gather(stream, side, rest);
        if (taken) {
            rest = (struct kf_bytes){rest.data ? rest.data + taken : NULL, rest.size - taken};
            may_try_again &= half->frame.size > 0;
            continue;
        }
        lose_alignment(stream, side, !piece.data);
        /* The pieces before this one may have been the end of something else. */
        rest = may_try_again ? piece : (struct kf_bytes){0};
        may_try_again = false;
    }
    /* Requests pile up where the responses are not seen. */
    size_t most = stream->owner->held > MOST_HELD_WITH_CALLS ? 1 : MOST_OPEN_CALLS;
    for (size_t count = stream->open_calls.count; count > most && stream->decoder.first_sent;
         count--)
        lose_oldest_response(stream);
    free_done_calls(stream);
}

void kf_stream_close(struct kf_stream *stream)
{
    while (stream->decoder.first_sent)
        kf_decoder_give_up(&stream->decoder);
    for (int side = 0; side < 2; side++) {
        struct kf_stream_side *half = &stream->sides[side];
        if (half->frame.holes.count)
            lose(stream, NULL, is_broker(stream, side), half->began_ms);
        end_frame(half, false);
    }
    free_done_calls(stream);
    free(stream->open_calls.items);
    kf_decoder_close(&stream->decoder);
}
