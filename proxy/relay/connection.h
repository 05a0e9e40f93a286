/*
 * One client connection and its own broker connection.
 *
 *   opening ---> relaying --client closes or is reset--> lingering --nothing left open--> closed
 *                 |    ^                                 (delayed and held requests still go)
 *                 v    | a silence ends; a stall ends in a reset
 *                 frozen
 *
 * Opening is the client's TLS handshake, then the dial, then the broker's handshake: a client that
 * cannot prove itself costs the broker nothing.
 *
 * When the broker closes, the client first gets what had been answered. Reading from one side stops
 * while too much waits for the other. A closed connection is freed on a later turn of the loop.
 */
#ifndef KF_RELAY_CONNECTION_H
#define KF_RELAY_CONNECTION_H

#include "fault/outage.h"
#include "relay/call.h"
#include "relay/proxy.h"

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
enum kf_close_reason { KF_CLOSE_REASONS(KF_CLOSE_CONSTANT) };

/* Calls in the order of their requests, which is the order that responses must keep. */
struct kf_call_queue {
    struct kf_call *head, *tail;
    struct kf_call *unsent;     /* the first that is WAITING */
    struct kf_call *unanswered; /* no call before it is SENT */
    struct kf_call *borrower;   /* whose frame is still the socket's */
    size_t count;
    size_t held_requests, held_responses, decoded; /* in bytes */
};

/* One direction of a connection, as toxics see it. */
struct kf_flow {
    struct kf_fault *stopped_by; /* a timeout */
    const struct kf_fault *limited_by;
    int64_t stopped_since_us, free_at_us;
    int64_t passed; /* bytes, under `limited_by` */
};

struct kf_connection {
    struct kf_connection *next, *previous;
    struct kf_proxy *proxy;
    const struct kf_route *route;
    int64_t id;
    int32_t broker_id;
    size_t bootstrap_index;
    char *peer_host;

    struct kf_socket client, broker;
    struct kf_dial *dial;
    bool dialled;
    int64_t held; /* its share of the proxy's */
    struct event *timer;
    struct kf_call_queue calls;
    struct kf_activity_summary summary;

    char *client_id;
    uint64_t client_id_hash, last_heartbeat_hash;
    int64_t pid;
    bool identified;
    bool consumes, produces;
    bool expects_tokens;
    int leave_version; /* the newest LeaveGroup that the broker takes */
    int64_t rack_changes_seen;

    struct kf_outages outages;
    struct kf_flow flows[2]; /* downstream, then upstream */
    int64_t close_delayed_us;
    struct kf_fault *frozen_by;
    const struct kf_fault *spared_by; /* a kill whose answer to a heartbeat is on this connection */
    bool client_done, broker_done;    /* nothing more will be read from that side */
    bool broker_broke, broker_answered;
    bool hangup_told, closed;
    int64_t linger_until_us;

    bool has_reason; /* the first reason for closing is the one told */
    enum kf_close_reason reason;
    char *detail;
    int64_t closing_fault;
};

/* Takes `fd`. */
void kf_connection_open(struct kf_proxy *proxy, const struct kf_route *route, int fd,
                        const struct kf_address *from);
/* Applies what has changed among the faults. */
void kf_connection_review(struct kf_connection *connection);
/* Resets the client. The broker's side stays until what it was sent is answered. */
void kf_connection_cut(struct kf_connection *connection, const struct kf_fault *fault);
/* Closes both sides now. Repeatable. */
void kf_connection_close(struct kf_connection *connection, enum kf_close_reason reason,
                         const char *detail);
void kf_connection_warn_of_broker(const struct kf_connection *connection, const char *detail);
/* Not from inside one of its own callbacks. */
void kf_connection_free(struct kf_connection *connection);

/* One of its calls, as faults see it; without `call`, the connection alone. */
struct kf_call_context kf_connection_call_context(const struct kf_connection *connection,
                                                  const struct kf_call *call, bool is_response);

#endif
