/* Things that the model sees done, for checks to weigh. None is a judgement. */
#ifndef KF_GROUP_DEED_H
#define KF_GROUP_DEED_H

#include "group/group.h"

enum kf_deed_kind {
    /* The broker gave `partition` to `member` while `other` had it. */
    KF_DEED_GRANTED_TWICE,
    /* `member` fetched `partition`, from `offset`, for the first time since its grant. */
    KF_DEED_FIRST_FETCH,
    /* `member` fetched or claimed `partition`, and knows that it is no longer its own. */
    KF_DEED_STRAY_FETCH,
    KF_DEED_STRAY_CLAIM,
    /* The broker accepted `offset`. The partition still has the commit before it. */
    KF_DEED_COMMIT,
    /* `member` started over without its id, or without `partition`. */
    KF_DEED_DROPPED_ID,
    KF_DEED_DROPPED_PARTITION,
    /* The coordinator stopped waiting for `member` to rejoin. */
    KF_DEED_OUTWAITED,
    /* The group's last rebalance has ended. */
    KF_DEED_SETTLED,
};

struct kf_deed {
    enum kf_deed_kind kind;
    const struct kf_group *group;
    const struct kf_member *member, *other;
    const struct kf_partition *partition;
    int64_t offset;
    int64_t received_ms, forwarded_ms; /* of a commit */
    struct kf_sighting earlier;        /* that the deed is at odds with */
};

typedef void kf_witness(void *context, const struct kf_deed *deed);

/* Passes it to the witness of the group's model. */
void kf_deed_tell(struct kf_deed deed);

#endif
