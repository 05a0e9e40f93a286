/* What the two sides of the classic protocol share. */
#ifndef KF_MODEL_CLASSIC_CALL_H
#define KF_MODEL_CLASSIC_CALL_H

#include "model/model.h"

/* One call, as each of its stages needs it. */
struct kf_classic_call {
    struct kf_known_connection *connection;
    struct kf_group *group;
    const struct kf_call_event *call;
    struct kf_caller caller;
    struct kf_registration *registration; /* that the request names, or NULL */
};

void kf_classic_received(struct kf_classic_call *classic);
void kf_classic_forwarded(const struct kf_classic_call *classic);
void kf_classic_answered(struct kf_classic_call *classic);
void kf_classic_delivered(const struct kf_classic_call *classic);

/* NULL unless it is a member's JoinGroup or SyncGroup. */
struct kf_open_call *kf_classic_open_call(const struct kf_classic_call *classic);
void kf_open_call_set_awaiting(struct kf_open_call *call, bool is_awaiting);

static inline const struct kf_value *kf_classic_body(const struct kf_classic_call *classic,
                                                     enum kf_stage stage)
{
    return &classic->call->messages[stage]->root;
}

static inline int64_t kf_classic_time(const struct kf_classic_call *classic, enum kf_stage stage)
{
    return classic->call->stage_ms[stage];
}

#endif
