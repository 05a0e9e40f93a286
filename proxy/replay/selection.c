#include "replay/selection.h"

#include <stdlib.h>

#include "base/nearest.h"

enum {
    /* A group that is stable for less is still in one rebalance, as far as a replay goes. */
    SHORTEST_CALM_MS = 500,
    /* For more, only their number is kept from how the group formed. */
    MOST_ORDERED_JOINS = 10,
};

static size_t weight_of(const struct kf_survey *survey, const struct kf_group *group)
{
    size_t weight = 0;
    for (size_t i = 0; i < survey->moments.count; i++) {
        const struct kf_moment *moment = survey->moments.items[i];
        if (kf_moment_is_step(moment) && moment->group == group)
            weight += kf_moment_disturbs(moment) ? 1000 : 1;
    }
    for (size_t i = 0; weight && i < KF_CHECK_COUNT; i++) {
        const struct kf_check *check = &survey->story.outcome.checks.all[i];
        for (size_t f = 0; f < check->findings.count; f++)
            weight += check->findings.items[f].group == group ? 100000 : 0;
    }
    return weight;
}

const struct kf_group *kf_select_group(const struct kf_survey *survey, const char *id,
                                       struct kf_error *error)
{
    const struct kf_model *model = &survey->story.model;
    const struct kf_group *chosen = NULL;
    struct kf_nearest nearest = {.typed = id};
    size_t most = 0;
    for (size_t i = 0; i < model->groups.count; i++) {
        const struct kf_group *group = model->groups.items[i];
        size_t weight = id && strcmp(id, group->id) != 0 ? 0 : weight_of(survey, group);
        chosen = weight > most ? group : chosen;
        most = KF_MAX(most, weight);
        if (id)
            kf_nearest_offer(&nearest, group->id);
    }
    if (!model->groups.count)
        kf_error_set(error, "the recording has no consumer group, so there is nothing to replay");
    else if (id && !kf_model_group(model, id))
        kf_nearest_explain(&nearest, "group", error);
    else if (!chosen)
        kf_error_set(error,
                     "no member joined or was in a stable group in that part of the recording");
    return chosen;
}

static struct kf_moment *next_step(const struct kf_survey *survey, size_t index)
{
    while (++index < survey->moments.count)
        if (kf_moment_is_step(survey->moments.items[index]))
            return survey->moments.items[index];
    return NULL;
}

static void drop_fleeting_calms(const struct kf_survey *survey)
{
    for (size_t i = survey->moments.count; i-- > 0;) {
        struct kf_moment *moment = survey->moments.items[i];
        const struct kf_moment *next =
            moment->kind == KF_MOMENT_STABLE && moment->at_ms > survey->from_ms
                ? next_step(survey, i)
                : NULL;
        if (next && next->at_ms - moment->at_ms < SHORTEST_CALM_MS)
            moment->is_dropped |=
                kf_moment_is_reaction(next) && next->api->key != KF_API_OFFSET_COMMIT;
    }
}

/* A proxy that starts beside a running group comes to know its members one by one. */
static void drop_discoveries(const struct kf_survey *survey)
{
    for (size_t i = 0; i < survey->moments.count; i++) {
        struct kf_moment *moment = survey->moments.items[i];
        const struct kf_moment *next = kf_moment_is_step(moment) ? next_step(survey, i) : NULL;
        if (!next)
            continue;
        if (moment->kind != KF_MOMENT_STABLE || next->kind != KF_MOMENT_STABLE)
            return;
        moment->is_dropped = true;
    }
}

/* The last calm before anything is done to the group, or before the rebalance that went wrong. */
static struct kf_moment *find_opening(const struct kf_survey *survey)
{
    struct kf_moment *last_calm = NULL;
    struct kf_moment *before_failure = NULL;
    for (size_t i = 0; i < survey->moments.count; i++) {
        struct kf_moment *moment = survey->moments.items[i];
        if (!kf_moment_is_step(moment))
            continue;
        bool is_before_failure = survey->failed_ms && moment->at_ms <= survey->failed_ms;
        if (kf_moment_disturbs(moment))
            return is_before_failure || !survey->failed_ms ? last_calm : before_failure;
        if (moment->kind == KF_MOMENT_STABLE)
            last_calm = moment;
        else if (is_before_failure && moment->api && moment->api->key != KF_API_OFFSET_COMMIT)
            before_failure = last_calm;
    }
    return before_failure;
}

static bool has_member(const kf_members *members, const struct kf_member *member)
{
    for (size_t i = 0; i < members->count; i++)
        if (members->items[i] == member)
            return true;
    return false;
}

static void drop_prologue(const struct kf_survey *survey, struct kf_moment *opening)
{
    for (size_t i = 0; opening && survey->moments.items[i] != opening; i++) {
        struct kf_moment *moment = survey->moments.items[i];
        moment->is_prologue = true;
        moment->is_dropped |= moment->kind != KF_MOMENT_JOINS ||
                              opening->members.count > MOST_ORDERED_JOINS ||
                              !has_member(&opening->members, moment->member);
    }
}

/* Keeps up to the calm that follows the last thing of interest. */
static void drop_epilogue(const struct kf_survey *survey)
{
    int64_t last_ms = survey->failed_ms;
    int64_t last_required_ms = 0;
    for (size_t i = 0; i < survey->moments.count; i++) {
        const struct kf_moment *moment = survey->moments.items[i];
        if (kf_moment_is_step(moment) &&
            (kf_moment_disturbs(moment) || moment->kind == KF_MOMENT_END))
            last_ms = KF_MAX(last_ms, moment->at_ms);
        if (kf_moment_is_step(moment) && kf_moment_disturbs(moment) && !moment->is_optional)
            last_required_ms = moment->at_ms;
    }
    bool is_over = false;
    bool is_first = true;
    for (size_t i = 0; i < survey->moments.count; i++) {
        struct kf_moment *moment = survey->moments.items[i];
        if (!kf_moment_is_step(moment))
            continue;
        moment->is_dropped = is_over;
        if (moment->kind == KF_MOMENT_STABLE) {
            moment->is_optional = moment->at_ms > last_required_ms && !is_first;
            is_over |= last_ms && moment->at_ms > last_ms;
        } else if (moment->kind == KF_MOMENT_JOINS) {
            moment->is_optional = last_ms && moment->at_ms > last_ms;
        }
        is_first = false;
    }
}

/* Of one member's commits between two other steps, one is enough. Alone, it races with no one. */
static void thin_out_order(const struct kf_survey *survey, const struct kf_group *group)
{
    kf_members committers = {0};
    for (size_t i = 0; i < survey->moments.count; i++) {
        struct kf_moment *moment = survey->moments.items[i];
        bool sends = moment->kind == KF_MOMENT_SENDS;
        if (!kf_moment_is_step(moment))
            continue;
        if (sends && group->members.count < 2) {
            moment->is_dropped = moment->api->key != KF_API_JOIN_GROUP;
        } else if (sends && moment->api->key == KF_API_OFFSET_COMMIT) {
            moment->is_dropped = has_member(&committers, moment->member);
            if (!moment->is_dropped)
                KF_PUSH(&committers, moment->member);
        } else {
            committers.count = 0;
        }
    }
    free(committers.items);
}

void kf_select_moments(struct kf_survey *survey, const struct kf_group *group)
{
    for (size_t i = 0; i < survey->moments.count; i++) {
        struct kf_moment *moment = survey->moments.items[i];
        moment->is_dropped |= (moment->group && moment->group != group) ||
                              (moment->begun && moment->begun->is_dropped);
    }
    thin_out_order(survey, group);
    drop_fleeting_calms(survey);
    drop_discoveries(survey);
    drop_prologue(survey, find_opening(survey));
    drop_epilogue(survey);
}
