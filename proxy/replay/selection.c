#include "replay/selection.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/nearest.h"
#include "base/text.h"
#include "replay/processes.h"
#include "replay/surroundings.h"

enum {
    /* A group that is stable for less is still in one rebalance, as far as a replay goes. */
    SHORTEST_CALM_MS = 500,
    /* For more, only their number is kept from how the group formed. */
    MOST_ORDERED_JOINS = 10,
    MOST_GROUPS = 50,
};

/* Gives what the steps weigh, by group. */
static struct kf_map weigh_steps(const struct kf_scan *scan)
{
    struct kf_map weights = {0};
    for (size_t i = 0; i < scan->steps.count; i++) {
        const struct kf_step *step = scan->steps.items[i];
        if (!kf_step_is_played(step) || !step->group)
            continue;
        const void *group = step->group;
        size_t *weight = kf_map_get_or_add(&weights, kf_address_key(&group), sizeof *weight);
        *weight += kf_step_disturbs(step) ? 1000 : 1;
    }
    return weights;
}

static size_t weight_of(const struct kf_scan *scan, const struct kf_map *of_steps,
                        const struct kf_group *group)
{
    const size_t *own = kf_map_get(of_steps, kf_address_key(&(const void *){group}));
    size_t weight = own ? *own : 0;
    for (size_t i = 0; weight && i < group->members.count; i++)
        weight += group->members.items[i]->losses.count ? 1000 : 0;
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
    struct kf_map of_steps = weigh_steps(scan);
    for (size_t i = 0; kf_group_or_readers(model, i); i++) {
        const struct kf_group *group = kf_group_or_readers(model, i);
        size_t weight = id && strcmp(id, group->id) != 0 ? 0 : weight_of(scan, &of_steps, group);
        chosen = weight > most ? group : chosen;
        most = KF_MAX(most, weight);
        if (id)
            kf_nearest_offer(&nearest, group->id);
    }
    kf_map_free(&of_steps, free);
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
    const struct kf_step *next = NULL;
    for (size_t i = scan->steps.count; i-- > 0;) {
        struct kf_step *step = scan->steps.items[i];
        if (step->kind == KF_STEP_STABLE && step->at_ms > scan->from_ms && next &&
            next->at_ms - step->at_ms < SHORTEST_CALM_MS)
            step->is_dropped |= kf_step_is_reaction(next) && next->api->key != KF_API_OFFSET_COMMIT;
        next = kf_step_is_played(step) ? step : next;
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

kf_groups kf_select_siblings(const struct kf_scan *scan, const struct kf_group *group)
{
    const struct kf_model *model = &scan->analysis.model;
    kf_groups groups = {0};
    struct kf_set sharing = kf_groups_sharing_process(scan, group);
    KF_PUSH(&groups, (struct kf_group *)group);
    for (size_t i = 0; group->protocol != KF_PROTOCOL_ASSIGN && i < model->groups.count; i++) {
        struct kf_group *other = model->groups.items[i];
        if (other != group && other->members.count && groups.count < MOST_GROUPS &&
            (kf_set_has(&sharing, other) || kf_scan_has_launches(scan)))
            KF_PUSH(&groups, other);
    }
    kf_set_free(&sharing);
    return groups;
}

/* The last calm before the first fault that was armed for the group, or NULL if none was. */
static struct kf_step *calm_before_fault(const struct kf_scan *scan, const struct kf_group *group)
{
    struct kf_step *calm = NULL;
    for (size_t i = 0; i < scan->steps.count; i++) {
        struct kf_step *step = scan->steps.items[i];
        if (!kf_step_is_played(step) || step->group != group)
            continue;
        if (step->is_injected)
            return calm;
        calm = step->kind == KF_STEP_STABLE ? step : calm;
    }
    return NULL;
}

static void drop_other_groups(const struct kf_scan *scan, const kf_groups *groups)
{
    for (size_t i = 0; i < scan->steps.count; i++) {
        struct kf_step *step = scan->steps.items[i];
        bool takes_part = !step->group || step->group == groups->items[0];
        for (size_t g = 1; g < groups->count; g++)
            takes_part |= step->group == groups->items[g] && (step->is_injected || step->begun);
        step->is_dropped |= !takes_part || (step->begun && step->begun->is_dropped) ||
                            (step->restarts && step->restarts->is_dropped);
    }
}

/* What the application did by itself, it must do again by itself. */
static void drop_what_is_inside(const struct kf_scan *scan, const struct kf_group *group)
{
    bool crashes =
        kf_diagnosed_ms(scan, group, "crash-loop") || kf_diagnosed_ms(scan, group, "poison-record");
    for (size_t i = 0; i < scan->steps.count; i++) {
        struct kf_step *step = scan->steps.items[i];
        bool is_crash = step->ends_process && !step->is_injected &&
                        kf_text_equal(kf_json_text(step->keys, "signal"), "KILL");
        step->is_dropped |= step->is_inside || (is_crash && crashes);
        step->twin_of = NULL;
        if (is_crash && kf_diagnosed_ms(scan, group, "no-close")) {
            json_object_set_new(step->keys, "signal", json_string("TERM"));
            kf_replace(&step->note,
                       "Its process ended without leaving. It is asked to end, and may do better.");
        }
    }
}

/* Only the calm that the first disturbance needs is left of the order. */
static void drop_order(const struct kf_scan *scan)
{
    struct kf_step *opening = NULL;
    bool is_disturbed = false;
    for (size_t i = 0; i < scan->steps.count; i++) {
        struct kf_step *step = scan->steps.items[i];
        if (!kf_step_is_played(step))
            continue;
        is_disturbed |= kf_step_disturbs(step);
        if (!is_disturbed && step->kind == KF_STEP_STABLE &&
            (!opening || step->members.count > opening->members.count))
            opening = step;
        step->is_dropped = !kf_step_disturbs(step) && step->kind != KF_STEP_END;
    }
    if (opening)
        opening->is_dropped = false;
}

void kf_select_steps(struct kf_scan *scan, const kf_groups *groups)
{
    struct kf_step *calms[MOST_GROUPS] = {0};
    for (size_t g = 1; g < groups->count; g++)
        calms[g] = calm_before_fault(scan, groups->items[g]);
    if (scan->is_unforced)
        drop_what_is_inside(scan, groups->items[0]);
    drop_other_groups(scan, groups);
    struct kf_step *opening = NULL;
    if (scan->is_unforced) {
        drop_order(scan);
    } else {
        thin_out_order(scan, groups->items[0]);
        drop_fleeting_calms(scan);
        drop_discoveries(scan);
        opening = find_opening(scan);
        drop_prologue(scan, opening);
        drop_epilogue(scan);
    }
    /* Another group's members may be in processes whose joins the opening holds back. */
    for (size_t g = 1; g < groups->count; g++) {
        if (!calms[g])
            continue;
        calms[g]->is_dropped = calms[g]->is_prologue = false;
        calms[g]->at_ms = opening ? KF_MAX(calms[g]->at_ms, opening->at_ms + 1) : calms[g]->at_ms;
    }
    kf_scan_sort(scan);
}
