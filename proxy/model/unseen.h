/* What an imported capture lacks of each client. A live run has no gaps. */
#ifndef KF_MODEL_UNSEEN_H
#define KF_MODEL_UNSEEN_H

#include "model/group.h"

/* For each kind, until when the latest gap to have begun lasts. 0 without one. */
struct kf_gaps {
    int64_t until_ms[KF_UNSEEN_KINDS];
};

void kf_gaps_on_event(struct kf_model *model, const struct kf_event *event);

/* Of all its members. Without a group, of all clients. */
struct kf_gaps kf_group_gaps(const struct kf_model *model, const struct kf_group *group);
/* Until when its silence shows nothing, or 0. */
int64_t kf_calls_unseen_until_ms(const struct kf_member *member);
/* Whether the owner may be fetching it, or may have given it up, unseen. */
bool kf_may_fetch_unseen(const struct kf_ownership *ownership);

#endif
