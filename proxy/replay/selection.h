/* Which of a survey's moments a replay needs. */
#ifndef KF_REPLAY_SELECTION_H
#define KF_REPLAY_SELECTION_H

#include "replay/survey.h"

/* The named group, or else the one that went through most. NULL on error. */
const struct kf_group *kf_select_group(const struct kf_survey *survey, const char *id,
                                       struct kf_error *error);
/* Drops every other moment. Counted calls are kept, though they are no steps. */
void kf_select_moments(struct kf_survey *survey, const struct kf_group *group);

static inline bool kf_moment_is_step(const struct kf_moment *moment)
{
    return !moment->is_dropped && moment->kind != KF_MOMENT_CALLS;
}

/* Whether its call comes by itself, as soon as what went before lets it. */
static inline bool kf_moment_is_reaction(const struct kf_moment *moment)
{
    return moment->kind == KF_MOMENT_SENDS ||
           (moment->kind == KF_MOMENT_FAULT && kf_api_is_reaction(moment->api) &&
            !strchr(json_string_value(json_object_get(moment->keys, "api")), ','));
}

#endif
