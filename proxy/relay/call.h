/*
 * One request and its response.
 *
 *   WAITING --its turn, and no delay or hold left--> SENT --response--> ANSWERED --likewise--> DONE
 *      |                                              `--acks=0--> DONE     ^
 *      `-------------------- an error that the broker must not see ---------'
 */
#ifndef KF_RELAY_CALL_H
#define KF_RELAY_CALL_H

#include "fault/match.h"

enum kf_call_state { KF_CALL_WAITING, KF_CALL_SENT, KF_CALL_ANSWERED, KF_CALL_DONE };

enum kf_reply {
    KF_REPLY_EXPECTED,
    KF_REPLY_NONE,    /* Produce with acks=0 */
    KF_REPLY_PERHAPS, /* a Produce that did not decode */
    KF_REPLY_TOKEN,   /* a bare SASL token, with no header either way */
    KF_REPLY_DISOWNS, /* a heartbeat that went as a leave; it is answered UNKNOWN_MEMBER_ID */
    KF_REPLY_FROM_US, /* the request is not forwarded */
};

struct kf_call {
    struct kf_call *next;
    struct kf_arena arena;
    enum kf_call_state state;
    enum kf_reply reply;
    const struct kf_api *api; /* NULL if the table lacks it */
    int16_t key, version;
    int32_t correlation_id;

    /* A later stage has the same pointer as the one before it, unless something was changed. */
    struct kf_message *messages[KF_STAGES];
    int64_t stage_ms[KF_STAGES];
    int stages_told;
    bool stirs_group; /* other members may feel it before it is answered */
    int undecodable;
    size_t counted_size;  /* of the arena, in its queue's total */
    uint64_t fingerprint; /* of a heartbeat and its answer */
    KF_VEC(int64_t) faults;

    struct kf_match match;          /* on the request, and then on the response */
    struct kf_fault *request_fault; /* whose error or emptiness is laid over the response */
    int64_t arrived_us;             /* of the request, and then of the response */
    int64_t not_before_us;
    struct kf_bytes frame; /* what is to be sent next: lent by a socket, or `owned` */
    struct kf_buffer owned;
    /* What toxics have made of that frame so far. */
    bool is_shaped;
    size_t written;
    int64_t latency_us;
};

struct kf_call *kf_call_new(void);
void kf_call_free(struct kf_call *call);
void kf_call_add_fault(struct kf_call *call, int64_t id);
void kf_call_set_match(struct kf_call *call, struct kf_match match);
/* The message that leaves the proxy at `stage`, copied from the one before on first use. */
struct kf_message *kf_call_change(struct kf_call *call, enum kf_stage stage);
/* Emits the stages reached since it was last told of, if there are any. */
void kf_call_emit(struct kf_call *call, const struct kf_event_bus *bus, int64_t connection);
/* Whether its end deserves an event of its own, apart from any that it has had. */
bool kf_call_is_remarkable(const struct kf_call *call);

#endif
