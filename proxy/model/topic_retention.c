#include "model/topic_retention.h"

#include <stdlib.h>

#include "base/set.h"
#include "model/cluster.h"
#include "model/offsets.h"

struct sweep {
    struct kf_set used, chosen;
    KF_VEC(struct kf_known_topic *) unused;
};

static void note_sources(void *used, void *value)
{
    const struct kf_subtopology *subtopology = value;
    for (size_t i = 0; i < subtopology->sources.count; i++)
        kf_set_add(used, subtopology->sources.items[i]);
}

static void note_group(const struct kf_group *group, struct kf_set *used)
{
    for (size_t i = 0; i < group->partitions.count; i++)
        kf_set_add(used, group->partitions.items[i]->known);
    for (size_t m = 0; m < group->members.count; m++)
        for (size_t i = 0; i < group->members.items[m]->topics.count; i++)
            kf_set_add(used, group->members.items[m]->topics.items[i]);
    kf_map_visit(&group->subtopologies, note_sources, used);
}

static void note_fetched(void *used, void *value)
{
    const struct kf_known_connection *connection = value;
    for (size_t i = 0; i < connection->positions.count; i++)
        kf_set_add(used, connection->positions.items[i]->topic);
}

static void list_unused(void *context, void *topic)
{
    struct sweep *sweep = context;
    if (!kf_set_has(&sweep->used, topic))
        KF_PUSH(&sweep->unused, topic);
}

static int compare_ages(const void *left, const void *right)
{
    return kf_compare((*(struct kf_known_topic *const *)left)->told_ms,
                      (*(struct kf_known_topic *const *)right)->told_ms);
}

static bool is_kept(void *chosen, struct kf_bytes key, void *topic)
{
    (void)key;
    return !kf_set_has(chosen, topic);
}

bool kf_model_forget_topics(struct kf_model *model, size_t most)
{
    if (model->topics.count <= model->topics_kept + model->topics_kept / 4 + most)
        return false;
    struct sweep sweep = {0};
    for (size_t i = 0; kf_group_or_readers(model, i); i++)
        note_group(kf_group_or_readers(model, i), &sweep.used);
    kf_map_visit(&model->connections, note_fetched, &sweep.used);
    kf_offsets_note_topics(model, &sweep.used);
    kf_map_visit(&model->topics, list_unused, &sweep);

    size_t count = sweep.unused.count - KF_MIN(sweep.unused.count, most);
    if (count)
        qsort(sweep.unused.items, sweep.unused.count, sizeof *sweep.unused.items, compare_ages);
    for (size_t i = 0; i < count; i++)
        kf_set_add(&sweep.chosen, sweep.unused.items[i]);
    kf_map_filter(&model->topics_by_id, is_kept, &sweep.chosen);
    kf_map_filter(&model->topics, is_kept, &sweep.chosen);
    for (size_t i = 0; i < count; i++)
        kf_known_topic_free(sweep.unused.items[i]);
    model->topics_kept = model->topics.count;
    free(sweep.unused.items);
    kf_set_free(&sweep.used);
    kf_set_free(&sweep.chosen);
    return count;
}
