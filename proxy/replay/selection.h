/* Which of a scan's steps a replay needs. */
#ifndef KF_REPLAY_SELECTION_H
#define KF_REPLAY_SELECTION_H

#include "base/json.h"
#include "replay/steps.h"

/* The named group, or else the one that went through most. NULL on error. */
const struct kf_group *kf_select_group(const struct kf_scan *scan, const char *id,
                                       struct kf_error *error);
/* The group first, and then the others of its application. The caller frees the items. */
kf_groups kf_select_siblings(const struct kf_scan *scan, const struct kf_group *group);
/*
 * Keeps the first group's steps, and what faults did to the others. Counted calls are kept, though
 * they are no steps.
 */
void kf_select_steps(struct kf_scan *scan, const kf_groups *groups);

static inline bool kf_step_is_played(const struct kf_step *step)
{
    return !step->is_dropped && step->kind != KF_STEP_CALLS;
}

/* Whether its call comes by itself, as soon as what went before lets it. */
static inline bool kf_step_is_reaction(const struct kf_step *step)
{
    return step->kind == KF_STEP_SENDS ||
           (step->kind == KF_STEP_FAULT && kf_api_is_reaction(step->api) &&
            !strchr(kf_json_text(step->keys, "api"), ','));
}

#endif
