/*
 * One request and its response.
 *
 *   RECEIVED --forwarded--> SENT --response--> ANSWERED --delivered--> DONE
 *      |                     `--no response comes--> DONE  ^
 *      `------------- the proxy answers it itself ---------'
 */
#ifndef KF_DECODE_CALL_H
#define KF_DECODE_CALL_H

#include "event/bus.h"

enum kf_call_state { KF_CALL_RECEIVED, KF_CALL_SENT, KF_CALL_ANSWERED, KF_CALL_DONE };

/* A call that waits longer than this, beyond what it asked to, is an event. */
enum { KF_SLOW_CALL_MS = 1000 };

enum kf_reply {
    KF_REPLY_EXPECTED,
    KF_REPLY_NONE,    /* Produce with acks=0 */
    KF_REPLY_PERHAPS, /* a Produce that did not decode */
    KF_REPLY_TOKEN,   /* a bare SASL token, with no header either way */
};

/* Zeroed is new. */
struct kf_call {
    struct kf_arena arena;
    enum kf_call_state state;
    enum kf_reply reply;
    struct kf_call *next_sent; /* among those that await a response */

    const struct kf_api *api; /* NULL if the table lacks it */
    int16_t key, version;
    int32_t correlation_id;
    /* A later stage has the same pointer as the one before it, unless something was changed. */
    struct kf_message *messages[KF_STAGES];
    int64_t stage_ms[KF_STAGES];

    int stages_emitted;
    bool affects_group; /* other members may notice it before it is answered */
    bool is_trimmed;    /* see metadata.h */
    int undecodable;
    uint64_t fingerprint; /* of a heartbeat and its answer */
    KF_VEC(int64_t) faults;
};

/* Frees what it holds. */
void kf_call_clear(struct kf_call *call);
void kf_call_add_fault(struct kf_call *call, int64_t id);
/* The message that leaves the proxy at `stage`, copied from the one before on first use. */
struct kf_message *kf_call_change(struct kf_call *call, enum kf_stage stage);
/* Emits the stages reached since its last event, if there are any. */
void kf_call_emit(struct kf_call *call, const struct kf_event_bus *bus, int64_t connection);
/* Whether its end gets an event of its own, and is not just counted. */
bool kf_call_is_notable(const struct kf_call *call);

#endif
