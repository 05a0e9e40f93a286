/* Things that the model sees done, for checks to weigh. None is a judgement. */
#ifndef KF_MODEL_OBSERVATION_H
#define KF_MODEL_OBSERVATION_H

#include "model/group.h"

enum kf_observation_kind {
    /* The broker gave `partition` to `member` while `other` had it. */
    KF_OBSERVATION_GRANTED_TWICE,
    /* `member` fetched `partition`, from `offset`, for the first time since its grant. */
    KF_OBSERVED_FIRST_FETCH,
    /* `member` fetched or claimed `partition`, and knows that it is no longer its own. */
    KF_OBSERVATION_STRAY_FETCH,
    KF_OBSERVATION_STRAY_CLAIM,
    /* The broker accepted `offset`. The partition still has the commit before it. */
    KF_OBSERVATION_COMMIT,
    /* `member` started over without its id, or without `partition`. */
    KF_OBSERVATION_DROPPED_ID,
    KF_OBSERVATION_DROPPED_PARTITION,
    /* The coordinator stopped waiting for `member` to rejoin. */
    KF_OBSERVATION_OUTWAITED,
    /* The group's last rebalance has ended. */
    KF_OBSERVED_REBALANCE_END,
};

struct kf_observation {
    enum kf_observation_kind kind;
    const struct kf_group *group;
    const struct kf_member *member, *other;
    const struct kf_partition *partition;
    int64_t offset;
    int64_t received_ms, forwarded_ms; /* of a commit */
    struct kf_event_ref earlier;       /* that the observation is at odds with */
};

typedef void kf_observer(void *context, const struct kf_observation *observation);

/* Passes it to the observer of the group's model. */
void kf_observe(struct kf_observation observation);

#endif
