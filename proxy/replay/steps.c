#include "replay/steps.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"

bool kf_step_disturbs(const struct kf_step *step)
{
    return step->kind == KF_STEP_FAULT || step->kind == KF_STEP_DOWN ||
           step->kind == KF_STEP_LEAVES || step->kind == KF_STEP_STARTS;
}

bool kf_scan_has_launches(const struct kf_scan *scan)
{
    const char *command = kf_json_text(scan->analysis.outcome.options, "command");
    return command && strcmp(command, "proxy") != 0;
}

struct kf_step *kf_scan_add(struct kf_scan *scan, struct kf_step step)
{
    struct kf_step *added = kf_alloc(sizeof *added);
    *added = step;
    /* Most steps are of these kinds, which never have keys. */
    if (!step.keys && step.kind != KF_STEP_CALLS && step.kind != KF_STEP_SENDS)
        added->keys = json_object();
    added->group = step.member ? step.member->group : step.group;
    added->order = scan->steps.count;
    added->is_dropped = !kf_scan_covers(scan, step.at_ms);
    KF_PUSH(&scan->steps, added);
    return added;
}

void kf_scan_add_end(struct kf_scan *scan, struct kf_step *begun, int64_t at_ms)
{
    kf_scan_add(scan, (struct kf_step){KF_STEP_END, KF_MAX(at_ms, begun->at_ms),
                                       .group = begun->group, .begun = begun});
}

static int compare_steps(const void *left, const void *right)
{
    const struct kf_step *a = *(struct kf_step *const *)left;
    const struct kf_step *b = *(struct kf_step *const *)right;
    if (a->at_ms != b->at_ms)
        return a->at_ms < b->at_ms ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

void kf_scan_sort(const struct kf_scan *scan)
{
    struct kf_step **steps = scan->steps.items;
    size_t sorted = 1;
    while (sorted < scan->steps.count && compare_steps(&steps[sorted - 1], &steps[sorted]) < 0)
        sorted++;
    if (sorted < scan->steps.count)
        qsort(steps, scan->steps.count, sizeof(struct kf_step *), compare_steps);
}
