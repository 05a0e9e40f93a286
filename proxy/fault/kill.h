/*
 * Keeping a killed member out.
 *
 * A client with one member owns its group and fetch connections, so those are cut. Where a client
 * holds several, fetches cannot be told apart: the victim's next heartbeat is told that its id is
 * unknown, which makes it stop fetching, and only its group requests are kept out.
 */
#ifndef KF_FAULT_KILL_H
#define KF_FAULT_KILL_H

#include "fault/faults.h"
#include "fault/subject.h"

enum kf_blow_kind {
    KF_BLOW_NONE,
    KF_BLOW_RESET,
    KF_BLOW_SILENCE,
    KF_BLOW_DISOWN, /* answer this heartbeat UNKNOWN_MEMBER_ID */
    KF_BLOW_EVICT,  /* the same, and send the broker a leave in its place */
};

struct kf_blow {
    enum kf_blow_kind kind;
    struct kf_fault *fault;
};

/* Both count a hit for any blow that they return. */
struct kf_blow kf_kill_judge_request(struct kf_faults *faults, const struct kf_subject *subject);
/* For an open connection that has consumed, and never produced. */
struct kf_blow kf_kill_judge_connection(struct kf_faults *faults, int64_t connection);

/* The leave that stands in for an evicted member's heartbeat, in the heartbeat's arena. */
struct kf_message *kf_kill_leave_request(const struct kf_message *heartbeat, int version,
                                         const char *reason);

#endif
