/* Members that fell silent, left or started over for reasons of their own, as steps. */
#ifndef KF_REPLAY_SILENCE_H
#define KF_REPLAY_SILENCE_H

#include "replay/steps.h"

struct kf_heartbeat_history {
    int64_t last_request_ms, interval_ms; /* the second is the longest ordinary one, or 0 */
    int64_t answered_ms;                  /* by its coordinator */
    struct kf_step *silence;              /* that it is in now, or NULL */
};

/* Added if need be. */
struct kf_heartbeat_history *kf_heartbeat_history_of(struct kf_scan *scan,
                                                     const struct kf_member *member);
/* Call it before the model gets an event of that time. */
void kf_silence_check(struct kf_scan *scan, int64_t at_ms);
void kf_silence_on_call(struct kf_scan *scan, const struct kf_call_event *call,
                        const struct kf_member *sender);
void kf_silence_end(struct kf_scan *scan);

#endif
