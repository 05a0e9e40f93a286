#include "report/sorting.h"

#include <stdlib.h>

int kf_compare_partitions(const struct kf_partition *a, const struct kf_partition *b)
{
    int by_topic = a->topic == b->topic ? 0 : strcmp(a->topic, b->topic);
    return by_topic ? by_topic : kf_compare(a->index, b->index);
}

static int compare_reassignments(const void *left, const void *right)
{
    return kf_compare_partitions((*(const struct kf_reassignment *const *)left)->partition,
                                 (*(const struct kf_reassignment *const *)right)->partition);
}

const struct kf_reassignment **kf_sorted_reassignments(const struct kf_rebalance *rebalance)
{
    size_t count = rebalance->reassignments.count;
    const struct kf_reassignment **sorted = kf_alloc(count * sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &rebalance->reassignments.items[i];
    qsort(sorted, count, sizeof *sorted, compare_reassignments);
    return sorted;
}

static int compare_tasks(const void *left, const void *right)
{
    const struct kf_task *a = *(const struct kf_task *const *)left;
    const struct kf_task *b = *(const struct kf_task *const *)right;
    int orders[] = {kf_compare(a->from_ms, b->from_ms), strcmp(a->subtopology, b->subtopology),
                    kf_compare(a->partition, b->partition), (int)a->role - (int)b->role,
                    strcmp(a->member->name, b->member->name)};
    for (size_t i = 0; i < KF_COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return kf_compare(a->to_ms, b->to_ms);
}

const struct kf_task **kf_sorted_tasks(const struct kf_group *group, size_t *count)
{
    KF_VEC(const struct kf_task *) tasks = {0};
    for (size_t i = 0; i < group->tasks.count; i++)
        KF_PUSH(&tasks, &group->tasks.items[i]);
    for (size_t m = 0; m < group->members.count; m++) {
        const struct kf_streams_member *streams = group->members.items[m]->streams;
        for (size_t i = 0; streams && i < streams->tasks.count; i++)
            KF_PUSH(&tasks, &streams->tasks.items[i]);
    }
    if (tasks.count)
        qsort(tasks.items, tasks.count, sizeof *tasks.items, compare_tasks);
    *count = tasks.count;
    return tasks.items;
}
