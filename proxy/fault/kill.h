/*
 * Keeping a killed member out.
 *
 * A client with one member owns its group and fetch connections, so those are cut. Where a client
 * holds several, fetches cannot be told apart: the victim's next heartbeat is told that its id is
 * unknown, which makes it stop fetching, and only its group requests are kept out. A Connect worker
 * loses every connection of its process.
 */
#ifndef KF_FAULT_KILL_H
#define KF_FAULT_KILL_H

#include "fault/call_context.h"
#include "fault/faults.h"

enum kf_kill_action_kind {
    KF_KILL_ACTION_NONE,
    KF_KILL_ACTION_RESET,
    KF_KILL_ACTION_SILENCE,
    KF_KILL_ACTION_FENCE, /* answer this heartbeat UNKNOWN_MEMBER_ID */
    KF_KILL_ACTION_EVICT, /* the same, and send the broker a leave in its place */
};

struct kf_kill_action {
    enum kf_kill_action_kind kind;
    struct kf_fault *fault;
};

/* Both count a hit for any kill action that they return. */
struct kf_kill_action kf_kill_judge_request(struct kf_faults *faults,
                                            const struct kf_call_context *call_context);
/* For an open connection. `only_consumes` tells that it has consumed, and never produced. */
struct kf_kill_action kf_kill_judge_connection(struct kf_faults *faults, int64_t connection,
                                               bool only_consumes);

/* The leave that stands in for an evicted member's heartbeat, in the heartbeat's arena. */
struct kf_message *kf_kill_leave_request(const struct kf_message *heartbeat, int version,
                                         const char *reason);

#endif
