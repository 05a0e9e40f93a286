/*
 * One client connection and its own broker connection: their state. forwarding.h moves the bytes.
 *
 *   HANDSHAKING --> DIALLING --> RELAYING --client closes or is reset--> CLIENT_GONE --.
 *                                   '------broker closes---------------> BROKER_GONE --+
 *   CLOSED <--nothing left to do, from any state-- BOTH_GONE <--the other side too-----'
 *
 * The broker is dialled only after the client's TLS handshake, so a client that cannot prove itself
 * costs the broker nothing. Its process is looked up then too.
 * Once the client has gone, delayed and held requests are still sent;
 * once the broker has, the client still gets what was answered. In any state, a fault may block it.
 */
#ifndef KF_RELAY_CONNECTION_H
#define KF_RELAY_CONNECTION_H

#include "fault/intercept.h"
#include "fault/outage.h"
#include "relay/outgoing.h"
#include "relay/proxy.h"

enum kf_connection_state {
    KF_CONNECTION_HANDSHAKING,
    KF_CONNECTION_DIALLING,
    KF_CONNECTION_RELAYING,
    KF_CONNECTION_CLIENT_GONE,
    KF_CONNECTION_BROKER_GONE,
    KF_CONNECTION_BOTH_GONE,
    KF_CONNECTION_CLOSED,
};

enum kf_connection_input {
    KF_CLIENT_READY,
    KF_BROKER_DIALLED,
    KF_CLIENT_ENDED,
    KF_BROKER_ENDED,
    KF_CLOSE
};

/* Why no call passes in either direction. */
enum kf_block {
    KF_NOT_BLOCKED,
    KF_BLOCKED_BY_SILENCE, /* a kill; traffic goes on when that ends */
    KF_BLOCKED_BY_STALL,   /* a dropped call; the client is reset when the rule ends */
    KF_BLOCKED_FOR_GOOD,   /* the client has been cut off, and nothing more may reach the broker */
};

#define KF_CLOSE_REASONS(X)              \
    X(CLIENT, "client-closed")           \
    X(BROKER, "broker-closed")           \
    X(UNREACHABLE, "broker-unreachable") \
    X(FAULT, "fault")                    \
    X(BAD_CLIENT, "bad-request")         \
    X(BAD_BROKER, "bad-response")        \
    X(OVER_LIMIT, "over-limit")          \
    X(SHUTDOWN, "shutdown")

#define KF_CLOSE_CONSTANT(constant, name) KF_CLOSE_##constant,
enum kf_close_reason { KF_CLOSE_NO_REASON, KF_CLOSE_REASONS(KF_CLOSE_CONSTANT) };

/* A call, and what the relay adds to it. */
struct kf_inflight {
    struct kf_call call; /* first, so that the decoder's calls can be converted back */
    struct kf_inflight *next;
    struct kf_intercept intercept;
    bool evicts; /* a heartbeat that went as a leave, and is answered UNKNOWN_MEMBER_ID */
    struct kf_outgoing frame; /* the request, and then the response */
    int64_t arrived_us;       /* likewise */
    size_t counted_size;      /* of the call's arena, in its queue's total */
    bool has_met_toxics;      /* the present frame */
    int64_t latency_us;       /* that they gave it */
};

/* Calls in the order of their requests, which is the order that responses must keep. */
struct kf_inflight_queue {
    struct kf_inflight *head, *tail;
    struct kf_inflight *unsent; /* the first that is RECEIVED */
    struct kf_inflight *newest; /* whose frame has just come, and may be lent */
    size_t count;
    size_t held_requests, held_responses, decoded; /* in bytes */
};

/* One direction of a connection, as toxics see it. */
struct kf_flow {
    struct kf_fault *stopped_by; /* a timeout */
    int64_t stopped_since_us, free_at_us;
    int64_t limited_by, passed; /* a limit_data's id, and the bytes under it */
};

/* The last heartbeat and its answer, as frames. See repeat.h. */
struct kf_repeat {
    struct kf_buffer request, response;
    uint64_t fingerprint; /* of the two; 0 while they cannot be repeated */
    int16_t key;
    int64_t sent_ms; /* 0 unless a repeat awaits its answer */
};

struct kf_connection {
    struct kf_connection *next, *previous;
    struct kf_proxy *proxy;
    const struct kf_route *route;
    enum kf_connection_state state;
    char *peer_host;
    size_t bootstrap_index;
    struct kf_socket client, broker;
    bool seeks_process;
    struct kf_dial *dial;
    struct event *timer;
    int64_t held; /* its share of the proxy's */

    struct kf_decoder decoder;
    struct kf_inflight_queue calls;
    struct kf_repeat repeat;
    int64_t responses;
    int leave_version; /* the newest LeaveGroup that the broker takes */

    enum kf_block block;
    struct kf_fault *blocked_by;
    struct kf_fault *spared_by; /* a kill whose answer to a heartbeat is on this connection */
    struct kf_outages outages;
    struct kf_flow flows[2]; /* downstream, then upstream */
    int64_t close_delayed_us, rack_changes_seen;
    bool has_reduced_share_session;

    /* Of its end. The first reason given is the one recorded. */
    enum kf_close_reason reason;
    char *detail;
    int64_t closing_fault;
    bool resets_client;      /* because the broker's side broke */
    int64_t linger_until_us; /* 0 before the hangup event, and INT64_MAX while requests remain */
};

/* The one place that changes the state. */
void kf_connection_advance(struct kf_connection *connection, enum kf_connection_input input);
/* `fault` is NULL to unblock it. */
void kf_connection_block(struct kf_connection *connection, enum kf_block block,
                         const struct kf_fault *fault);
void kf_connection_give_reason(struct kf_connection *connection, enum kf_close_reason reason,
                               const char *detail);
/* Resets the client. The broker's side stays until what it was sent is answered. */
void kf_connection_cut(struct kf_connection *connection, const struct kf_fault *fault);
/* A client that tries the bootstrap port again should meet another broker. */
void kf_connection_avoid_bootstrap(const struct kf_connection *connection);

static inline bool kf_client_is_gone(const struct kf_connection *connection)
{
    return connection->state == KF_CONNECTION_CLIENT_GONE ||
           connection->state >= KF_CONNECTION_BOTH_GONE;
}

static inline bool kf_broker_is_gone(const struct kf_connection *connection)
{
    return connection->state >= KF_CONNECTION_BROKER_GONE;
}

#endif
