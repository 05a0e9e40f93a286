#include "replay/selection.h"

#include <stdlib.h>

#include "base/nearest.h"
#include "base/text.h"

enum {
    /* A group that is stable for less is still in one rebalance, as far as a replay goes. */
    SHORTEST_CALM_MS = 500,
    /* For more, only their number is kept from how the group formed. */
    MOST_ORDERED_JOINS = 10,
};

static size_t weight_of(const struct kf_scan *scan, const struct kf_group *group)
{
    size_t weight = 0;
    for (size_t i = 0; i < scan->steps.count; i++) {
        const struct kf_step *step = scan->steps.items[i];
        if (kf_step_is_played(step) && step->group == group)
            weight += kf_step_disturbs(step) ? 1000 : 1;
    }
    for (size_t i = 0; weight && i < KF_CHECK_COUNT; i++) {
        const struct kf_check *check = &scan->analysis.outcome.checks.all[i];
        for (size_t f = 0; f < check->findings.count; f++)
            weight += kf_text_equal(check->findings.items[f].group, group->id) ? 100000 : 0;
    }
    return weight;
}

const struct kf_group *kf_select_group(const struct kf_scan *scan, const char *id,
                                       struct kf_error *error)
{
    const struct kf_model *model = &scan->analysis.model;
    const struct kf_group *chosen = NULL;
    struct kf_nearest nearest = {.typed = id};
    size_t most = 0;
    for (size_t i = 0; kf_group_or_readers(model, i); i++) {
        const struct kf_group *group = kf_group_or_readers(model, i);
        size_t weight = id && strcmp(id, group->id) != 0 ? 0 : weight_of(scan, group);
        chosen = weight > most ? group : chosen;
        most = KF_MAX(most, weight);
        if (id)
            kf_nearest_offer(&nearest, group->id);
    }
    if (!kf_group_or_readers(model, 0))
        kf_error_set(error, "the recording has no consumer group, so there is nothing to replay");
    else if (id && !kf_model_group(model, id))
        kf_nearest_explain(&nearest, "group", error);
    else if (!chosen)
        kf_error_set(error,
                     "no member joined or was in a stable group in that part of the recording");
    return chosen;
}

static struct kf_step *next_step(const struct kf_scan *scan, size_t index)
{
    while (++index < scan->steps.count)
        if (kf_step_is_played(scan->steps.items[index]))
            return scan->steps.items[index];
    return NULL;
}

static void drop_fleeting_calms(const struct kf_scan *scan)
{
    for (size_t i = scan->steps.count; i-- > 0;) {
        struct kf_step *step = scan->steps.items[i];
        const struct kf_step *next =
            step->kind == KF_STEP_STABLE && step->at_ms > scan->from_ms ? next_step(scan, i) : NULL;
        if (next && next->at_ms - step->at_ms < SHORTEST_CALM_MS)
            step->is_dropped |= kf_step_is_reaction(next) && next->api->key != KF_API_OFFSET_COMMIT;
    }
}

/* A proxy that starts beside a running group comes to know its members one by one. */
static void drop_discoveries(const struct kf_scan *scan)
{
    for (size_t i = 0; i < scan->steps.count; i++) {
        struct kf_step *step = scan->steps.items[i];
        const struct kf_step *next = kf_step_is_played(step) ? next_step(scan, i) : NULL;
        if (!next)
            continue;
        if (step->kind != KF_STEP_STABLE || next->kind != KF_STEP_STABLE)
            return;
        step->is_dropped = true;
    }
}

/* The last calm before anything is done to the group, or before the rebalance that went wrong. */
static struct kf_step *find_opening(const struct kf_scan *scan)
{
    struct kf_step *last_calm = NULL;
    struct kf_step *before_failure = NULL;
    for (size_t i = 0; i < scan->steps.count; i++) {
        struct kf_step *step = scan->steps.items[i];
        if (!kf_step_is_played(step))
            continue;
        bool is_before_failure = scan->failed_ms && step->at_ms <= scan->failed_ms;
        if (kf_step_disturbs(step))
            return is_before_failure || !scan->failed_ms ? last_calm : before_failure;
        if (step->kind == KF_STEP_STABLE)
            last_calm = step;
        else if (is_before_failure && step->api && step->api->key != KF_API_OFFSET_COMMIT)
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

static void drop_prologue(const struct kf_scan *scan, struct kf_step *opening)
{
    for (size_t i = 0; opening && scan->steps.items[i] != opening; i++) {
        struct kf_step *step = scan->steps.items[i];
        step->is_prologue = true;
        step->is_dropped |= step->kind != KF_STEP_JOINS ||
                            opening->members.count > MOST_ORDERED_JOINS ||
                            !has_member(&opening->members, step->member);
    }
}

/* Keeps up to the calm that follows the last thing of interest. */
static void drop_epilogue(const struct kf_scan *scan)
{
    int64_t last_ms = scan->failed_ms;
    int64_t last_required_ms = 0;
    for (size_t i = 0; i < scan->steps.count; i++) {
        const struct kf_step *step = scan->steps.items[i];
        if (kf_step_is_played(step) && (kf_step_disturbs(step) || step->kind == KF_STEP_END))
            last_ms = KF_MAX(last_ms, step->at_ms);
        if (kf_step_is_played(step) && kf_step_disturbs(step) && !step->is_optional)
            last_required_ms = step->at_ms;
    }
    bool is_over = false;
    bool is_first = true;
    for (size_t i = 0; i < scan->steps.count; i++) {
        struct kf_step *step = scan->steps.items[i];
        if (!kf_step_is_played(step))
            continue;
        step->is_dropped = is_over;
        if (step->kind == KF_STEP_STABLE) {
            step->is_optional = step->at_ms > last_required_ms && !is_first;
            is_over |= last_ms && step->at_ms > last_ms;
        } else if (step->kind == KF_STEP_JOINS) {
            step->is_optional = last_ms && step->at_ms > last_ms;
        }
        is_first = false;
    }
}

/* Of one member's commits between two other steps, one is enough. Alone, it races with no one. */
static void thin_out_order(const struct kf_scan *scan, const struct kf_group *group)
{
    kf_members committers = {0};
    for (size_t i = 0; i < scan->steps.count; i++) {
        struct kf_step *step = scan->steps.items[i];
        bool sends = step->kind == KF_STEP_SENDS;
        if (!kf_step_is_played(step))
            continue;
        if (sends && group->members.count < 2) {
            step->is_dropped = step->api->key != KF_API_JOIN_GROUP;
        } else if (sends && step->api->key == KF_API_OFFSET_COMMIT) {
            step->is_dropped = has_member(&committers, step->member);
            if (!step->is_dropped)
                KF_PUSH(&committers, step->member);
        } else {
            committers.count = 0;
        }
    }
    free(committers.items);
}

void kf_select_steps(struct kf_scan *scan, const struct kf_group *group)
{
    for (size_t i = 0; i < scan->steps.count; i++) {
        struct kf_step *step = scan->steps.items[i];
        step->is_dropped |=
            (step->group && step->group != group) || (step->begun && step->begun->is_dropped);
    }
    thin_out_order(scan, group);
    drop_fleeting_calms(scan);
    drop_discoveries(scan);
    drop_prologue(scan, find_opening(scan));
    drop_epilogue(scan);
}
