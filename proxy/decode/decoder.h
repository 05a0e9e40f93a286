/*
 * One connection's frames and times in; calls and events out. It touches no socket and reads no
 * clock. The caller owns each call, and takes it through its stages in this order:
 *
 *   kf_decode_request, kf_decoder_note_fetch, kf_decoder_forward,
 *   kf_decoder_match, kf_decode_response, kf_decoder_note_response, kf_decoder_finish
 *
 * Between them it may change the messages, as faults do. stream.h does it all for one that does
 * not.
 */
#ifndef KF_DECODE_DECODER_H
#define KF_DECODE_DECODER_H

#include "decode/activity_summary.h"
#include "decode/call.h"
#include "wire/frame.h"

/* Set the first four fields, and zero the rest. */
struct kf_decoder {
    struct kf_activity_summaries *shared;
    int64_t connection;
    const char *address; /* the client's; borrowed */
    int32_t broker;      /* or KF_UNKNOWN */

    int64_t pid; /* the caller may set it before the first request */
    char *client_id;
    uint64_t client_id_hash;
    bool is_identified;
    bool consumes, produces; /* it has, at some time */
    bool expects_tokens;
    uint64_t last_heartbeat_hash;
    struct kf_call *first_sent, *last_sent;
    int64_t unacknowledged; /* Produce requests with acks=0 that have had no response */
    struct kf_activity_summary summary;
};

/* Fills in a new call. False if the frame is too short for a request. `header` borrows the frame.
 */
KF_MUST_USE bool kf_decode_request(struct kf_decoder *decoder, struct kf_call *call,
                                   struct kf_bytes frame, int64_t at_ms, struct kf_request *header);
/* Adds a fetch to the connection's session, and ignores any other call. */
void kf_decoder_note_fetch(struct kf_decoder *decoder, const struct kf_call *call);
/* For the same call, once it is known what the broker will get. */
void kf_decoder_note_fetcher(struct kf_decoder *decoder, const struct kf_call *call);
/* The broker has been sent the request. One that gets no response is DONE after this. */
void kf_decoder_forward(struct kf_decoder *decoder, struct kf_call *call, int64_t at_ms);

/* Whether the frame answers a Produce with acks=0, as some brokers do. No one waits for that. */
bool kf_decoder_is_unwanted(struct kf_decoder *decoder, struct kf_bytes frame);
/* The call that a response frame belongs to, or NULL. Those that it passes over are DONE. */
struct kf_call *kf_decoder_match(struct kf_decoder *decoder, struct kf_bytes frame);
/* Returns the frame's header. */
struct kf_bytes kf_decode_response(struct kf_call *call, struct kf_bytes frame, int64_t at_ms);
/* Learns topics, end offsets and throttling. `has_records` is false if the frame has holes for
 * them. */
void kf_decoder_note_response(struct kf_decoder *decoder, const struct kf_call *call,
                              bool has_records);
/* Emits or counts the call. `delivered_ms` is 0 if the client got no response. */
void kf_decoder_finish(struct kf_decoder *decoder, struct kf_call *call, int64_t delivered_ms);

/* For the oldest call that awaits a response, if that was not seen. Returns it, DONE. */
struct kf_call *kf_decoder_give_up(struct kf_decoder *decoder);

/* Emits the stages so far of a call that is kept waiting. Its messages may move. */
void kf_decoder_emit(const struct kf_decoder *decoder, struct kf_call *call);
/* For each call that is not DONE when the connection closes, and then for the connection. */
void kf_decoder_abandon(const struct kf_decoder *decoder, struct kf_call *call);
void kf_decoder_close(struct kf_decoder *decoder);

#endif
