#include "report/story.h"

#include <stdlib.h>

#include "group/hearing.h"

void kf_story_hear(void *context, const struct kf_event *event)
{
    struct kf_story *story = context;
    kf_model_hear(&story->model, event);
    kf_outcome_hear(&story->outcome, event);
}

void kf_story_free(struct kf_story *story)
{
    kf_model_free(&story->model);
    kf_outcome_free(&story->outcome);
}

static int compare_handovers(const void *left, const void *right)
{
    const struct kf_partition *a = (*(const struct kf_handover *const *)left)->partition;
    const struct kf_partition *b = (*(const struct kf_handover *const *)right)->partition;
    int by_topic = strcmp(a->topic, b->topic);
    return by_topic ? by_topic : (a->index > b->index) - (a->index < b->index);
}

const struct kf_handover **kf_sorted_handovers(const struct kf_rebalance *rebalance)
{
    size_t count = rebalance->handovers.count;
    const struct kf_handover **sorted = kf_alloc(count * sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = rebalance->handovers.items[i];
    qsort(sorted, count, sizeof *sorted, compare_handovers);
    return sorted;
}
