#include "report/excerpt.h"

#include <stdlib.h>

#include "base/text.h"
#include "model/pattern.h"

static bool lasts_into(int64_t end_ms, int64_t since_ms)
{
    return end_ms == KF_UNKNOWN || end_ms >= since_ms;
}

static struct kf_group *copy_group(const struct kf_group *group, int64_t since_ms,
                                   bool keeps_numbers)
{
    struct kf_group *copy = kf_alloc(sizeof *copy);
    *copy = *group;
    KF_KEEP_IF(&copy->rebalances, struct kf_rebalance *, lasts_into(each->end_ms, since_ms + 1));
    KF_KEEP_IF(&copy->spans, struct kf_ownership_span, lasts_into(each.to_ms, since_ms));
    KF_KEEP_IF(&copy->tasks, struct kf_task, lasts_into(each.to_ms, since_ms));
    size_t left_out = group->rebalances.count - copy->rebalances.count;
    if (left_out)
        copy->forgotten = keeps_numbers ? group->forgotten + left_out : 0;
    return copy;
}

void kf_excerpt_take(struct kf_analysis *excerpt, const struct kf_model *model,
                     const json_t *patterns, const struct kf_outcome *outcome, int64_t since_ms)
{
    *excerpt = (struct kf_analysis){*model, *outcome};
    bool is_selection = outcome->view.origin_ms;
    struct kf_model *kept = &excerpt->model;
    kept->groups_by_id = kept->readers_by_id = (struct kf_map){0};
    kept->groups = kept->readers = (kf_groups){0};
    const struct kf_group *group;
    for (size_t i = 0; (group = kf_group_or_readers(model, i)); i++) {
        if (!kf_patterns_match(patterns, group->id))
            continue;
        struct kf_group *copy = copy_group(group, since_ms, is_selection);
        bool are_readers = i >= model->groups.count;
        kf_groups *list = are_readers ? &kept->readers : &kept->groups;
        KF_PUSH(list, copy);
        kf_map_put(are_readers ? &kept->readers_by_id : &kept->groups_by_id, kf_text_key(copy->id),
                   copy);
    }

    struct kf_outcome *part = &excerpt->outcome;
    part->is_live = !outcome->ended;
    part->start_ms = KF_MAX(part->start_ms, KF_MIN(since_ms, part->last_ms));
    if (part->abort_ms < since_ms)
        part->abort = NULL;
    KF_KEEP_IF(&part->faults, struct kf_fault_summary, lasts_into(each.end_ms, since_ms + 1));
    KF_KEEP_IF(&part->gaps, struct kf_gap, each.to_ms > since_ms);
    KF_KEEP_IF(&part->marks, struct kf_mark, each.at_ms >= since_ms);
    KF_KEEP_IF(&part->posted_scripts, struct kf_posted_script,
               each.changed_ms >= since_ms || kf_text_equal(each.state, KF_SCRIPT_RUNNING));
    /* A selection's checks started with its window, but may date a finding by an earlier cause. */
    for (size_t i = 0; i < KF_CHECK_COUNT; i++)
        KF_KEEP_IF(&part->checks.all[i].findings, struct kf_finding,
                   is_selection || each.at_ms >= since_ms);
}

void kf_excerpt_free_group(struct kf_group *group)
{
    free(group->rebalances.items);
    free(group->spans.items);
    free(group->tasks.items);
    free(group);
}

void kf_excerpt_free(struct kf_analysis *excerpt)
{
    struct kf_model *model = &excerpt->model;
    struct kf_group *group;
    for (size_t i = 0; (group = kf_group_or_readers(model, i)); i++)
        kf_excerpt_free_group(group);
    free(model->groups.items);
    free(model->readers.items);
    kf_map_free(&model->groups_by_id, NULL);
    kf_map_free(&model->readers_by_id, NULL);
    free(excerpt->outcome.faults.items);
    free(excerpt->outcome.marks.items);
    free(excerpt->outcome.gaps.items);
    free(excerpt->outcome.posted_scripts.items);
    for (size_t i = 0; i < KF_CHECK_COUNT; i++)
        free(excerpt->outcome.checks.all[i].findings.items);
}
