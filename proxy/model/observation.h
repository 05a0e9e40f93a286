/* What the model sees happen, for checks and metrics. It judges none of it. */
#ifndef KF_MODEL_OBSERVATION_H
#define KF_MODEL_OBSERVATION_H

#include "model/group.h"

enum kf_observation_kind {
    /* The broker gives `partitions` to `member`. Each still has its `assigned_to` from before. */
    KF_OBSERVED_ASSIGNMENT,
    /* The broker gave `partition` away while `registration` had it, which implies its removal. */
    KF_OBSERVED_DISPLACEMENT,
    /* The coordinator accepted a request that `registration` sent at `at_ms`. */
    KF_OBSERVED_HEARTBEAT,
    /* The coordinator has `registration` in the group, perhaps not for the first time. */
    KF_OBSERVED_ADMISSION,
    /* The coordinator stopped waiting for `member` to rejoin. */
    KF_OBSERVED_REBALANCE_TIMEOUT,
    /* The group's last rebalance has ended. */
    KF_OBSERVED_REBALANCE_END,

    /* `member` asks to join. Its client state is still the one from before. */
    KF_OBSERVED_JOIN,
    /* `member` lists `partitions` as its own. In a JoinGroup, `previous` is set too. */
    KF_OBSERVED_CLAIM,
    /* `member` fetched `partition`, from `offset`, for the first time since it was given it. */
    KF_OBSERVED_FIRST_FETCH,
    /* `member` fetches `partition` from `offset`, though it had come to `from`. */
    KF_OBSERVED_JUMP,
    /* The pause of `partition`, which began at `at_ms`, has ended. The partition still has it. */
    KF_OBSERVED_PAUSE_END,
    /* `member` was put out of its group, and its `losses` have counted that. */
    KF_OBSERVED_LOSS,
    /* `member` fetched `partition` from `offset` after it had given it up, and before from `from`.
     */
    KF_OBSERVED_FETCH_AFTER_RELEASE,
    /* The broker accepted `offset`. The partition still has the commit before it. */
    KF_OBSERVED_COMMIT,

    /* A kill or a freeze of `member` has ended. It had been unable to connect since `at_ms`. */
    KF_OBSERVED_RECOVERY,
    /* `member` is about to be freed. */
    KF_OBSERVED_MEMBER_FORGOTTEN,
};

/* A classic member, as it was before a JoinGroup. */
struct kf_previous_join {
    enum kf_protocol protocol;
    kf_partitions assigned;
    bool subscription_differs;
};

struct kf_observation {
    enum kf_observation_kind kind;
    const struct kf_group *group;
    const struct kf_member *member;
    const struct kf_partition *partition;
    const kf_partitions *partitions;
    const struct kf_registration *registration;
    const struct kf_previous_join *previous;
    bool keeps_id;    /* of a join, and its claim */
    bool is_inferred; /* the member of a commit, or the end of a pause */
    int64_t offset, from, at_ms;
    int64_t received_ms, forwarded_ms; /* of a commit */
    struct kf_event_ref event;         /* that shows it; kf_observe fills in the current one */
};

typedef void kf_observer(void *context, const struct kf_observation *observation);

/* Passes it to the observer of the group's model. */
void kf_observe(struct kf_observation observation);

#endif
