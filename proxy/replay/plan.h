/* The steps that would make a recording happen again. docs/replay.md explains them. */
#ifndef KF_REPLAY_PLAN_H
#define KF_REPLAY_PLAN_H

#include "replay/steps.h"

/* Zeroed is empty. */
struct kf_plan {
    const struct kf_group *group;
    kf_groups groups;   /* that one, and the others of its application */
    json_t *brokers;    /* the ids that it cannot do without */
    kf_members members; /* by number, from 1 */
    size_t most_members;
    json_t *script; /* as kf_script_text takes it */
};

/* `group_id` may be NULL. The plan borrows from the scan, which must have ended. Free it anyway.
 */
KF_MUST_USE bool kf_plan_make(struct kf_plan *plan, struct kf_scan *scan, const char *group_id,
                              struct kf_error *error);
void kf_plan_free(struct kf_plan *plan);

#endif
