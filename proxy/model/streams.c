#include "model/streams.h"

#include <inttypes.h>
#include <stdlib.h>

#include "model/cluster.h"

struct kf_streams_member *kf_streams_of(struct kf_member *member)
{
    if (!member->streams)
        member->streams = kf_alloc(sizeof *member->streams);
    return member->streams;
}

static int compare_tasks(const void *left, const void *right)
{
    const struct kf_task *a = left;
    const struct kf_task *b = right;
    if (a->subtopology != b->subtopology)
        return strcmp(a->subtopology, b->subtopology);
    if (a->partition != b->partition)
        return a->partition < b->partition ? -1 : 1;
    return (int)a->role - (int)b->role;
}

static struct kf_task *find_task(const struct kf_task *wanted, struct kf_task *tasks, size_t count)
{
    return count ? bsearch(wanted, tasks, count, sizeof *tasks, compare_tasks) : NULL;
}

bool kf_streams_has(const struct kf_member *member, const struct kf_task *task,
                    enum kf_task_role role)
{
    struct kf_task wanted = {task->subtopology, task->partition, role};
    return member->streams &&
           find_task(&wanted, member->streams->tasks.items, member->streams->tasks.count);
}

void kf_streams_assign(struct kf_member *member, struct kf_task *tasks, size_t count, int64_t at_ms)
{
    if (!member->streams && !count)
        return;
    struct kf_streams_member *streams = kf_streams_of(member);
    if (count)
        qsort(tasks, count, sizeof *tasks, compare_tasks);
    for (size_t i = 0; i < count; i++) {
        const struct kf_task *had =
            find_task(&tasks[i], streams->tasks.items, streams->tasks.count);
        tasks[i].member = member;
        tasks[i].from_ms = had ? had->from_ms : at_ms;
        tasks[i].to_ms = KF_UNKNOWN;
    }
    for (size_t i = 0; i < streams->tasks.count; i++) {
        struct kf_task task = streams->tasks.items[i];
        task.to_ms = KF_MAX(at_ms, task.from_ms);
        if (!find_task(&task, tasks, count))
            KF_PUSH(&member->group->tasks, task);
    }
    streams->tasks.count = 0;
    for (size_t i = 0; i < count; i++)
        if (!i || compare_tasks(&tasks[i - 1], &tasks[i]) != 0)
            KF_PUSH(&streams->tasks, tasks[i]);
}

static const char *subtopology_in(struct kf_group *group, const struct kf_value *entry)
{
    const char *id = kf_get_text(entry, "SubtopologyId");
    return kf_group_keep_text(group, id ? id : "");
}

static void add_source(struct kf_member *member, struct kf_subtopology *subtopology,
                       const char *name)
{
    if (!name)
        return;
    const struct kf_known_topic *topic = kf_cluster_topic(member->group->model, name);
    KF_PUSH(&subtopology->sources, topic);
    KF_PUSH(&member->topics, topic);
}

static void read_topology(struct kf_member *member, const struct kf_value *entries)
{
    struct kf_group *group = member->group;
    member->topics.count = 0;
    KF_EACH (entry, entries) {
        struct kf_bytes key = kf_text_key(subtopology_in(group, entry));
        struct kf_subtopology *subtopology =
            kf_map_get_or_add(&group->subtopologies, key, sizeof *subtopology);
        subtopology->sources.count = 0;
        const struct kf_value *sources = kf_get(entry, "SourceTopics");
        const struct kf_value *repartitions = kf_get(entry, "RepartitionSourceTopics");
        KF_EACH (name, sources)
            add_source(member, subtopology, kf_text(name));
        KF_EACH (topic, repartitions)
            add_source(member, subtopology, kf_get_text(topic, "Name"));
        group->topology_unseen |= kf_length(kf_get(entry, "SourceTopicRegex")) > 0;
    }
}

static void read_offsets(struct kf_member *member, const struct kf_value *request)
{
    struct kf_streams_member *streams = kf_streams_of(member);
    const struct kf_value *offsets = kf_get(request, "TaskOffsets");
    const struct kf_value *ends = kf_get(request, "TaskEndOffsets");
    if (offsets && !offsets->is_null)
        streams->offsets.count = 0;
    KF_EACH (entry, offsets)
        KF_PUSH(&streams->offsets,
                (struct kf_task_offset){subtopology_in(member->group, entry),
                                        (int32_t)kf_get_number(entry, "Partition"),
                                        KF_MAX(kf_get_number(entry, "Offset"), KF_UNKNOWN),
                                        KF_UNKNOWN});
    KF_EACH (entry, ends) {
        const char *subtopology = subtopology_in(member->group, entry);
        int64_t partition = kf_get_number(entry, "Partition");
        for (size_t i = 0; i < streams->offsets.count; i++) {
            struct kf_task_offset *each = &streams->offsets.items[i];
            /* The largest number stands for an end that the client does not know yet. */
            if (each->subtopology == subtopology && each->partition == partition &&
                kf_get_number(entry, "Offset") < INT64_MAX)
                each->end_offset = KF_MAX(kf_get_number(entry, "Offset"), KF_UNKNOWN);
        }
    }
}

void kf_streams_on_request(struct kf_member *member, const struct kf_value *request)
{
    const struct kf_value *subtopologies = kf_get(kf_get(request, "Topology"), "Subtopologies");
    const struct kf_value *endpoint = kf_get(request, "UserEndpoint");
    struct kf_streams_member *streams = kf_streams_of(member);
    if (subtopologies)
        read_topology(member, subtopologies);
    if (kf_get_text(endpoint, "Host")) {
        free(streams->application_server);
        streams->application_server = kf_format("%s:%" PRId64, kf_get_text(endpoint, "Host"),
                                                kf_get_number(endpoint, "Port"));
    }
    read_offsets(member, request);
}

void kf_streams_on_assignment(struct kf_member *member, const struct kf_value *response,
                              int64_t at_ms)
{
    static const char *const lists[] = {
        [KF_TASK_ACTIVE] = "ActiveTasks",
        [KF_TASK_STANDBY] = "StandbyTasks",
        [KF_TASK_WARM_UP] = "WarmupTasks",
    };
    KF_VEC(struct kf_task) tasks = {0};
    for (enum kf_task_role role = KF_TASK_ACTIVE; role <= KF_TASK_WARM_UP; role++) {
        const struct kf_value *entries = kf_get(response, lists[role]);
        KF_EACH (entry, entries) {
            const struct kf_value *numbers = kf_get(entry, "Partitions");
            KF_EACH (number, numbers)
                KF_PUSH(&tasks, (struct kf_task){subtopology_in(member->group, entry),
                                                 (int32_t)number->number, role});
        }
    }
    kf_streams_assign(member, tasks.items, tasks.count, at_ms);
    free(tasks.items);
}

static void add_sources(struct kf_group *group, const struct kf_subtopology *subtopology,
                        int64_t index, kf_partitions *partitions)
{
    for (size_t i = 0; index >= 0 && i < subtopology->sources.count; i++) {
        const struct kf_known_topic *topic = subtopology->sources.items[i];
        /* Merged topics need not have equally many partitions. */
        if (subtopology->sources.count == 1 || topic->partitions <= 0 || index < topic->partitions)
            KF_PUSH(partitions, kf_group_add_partition(group, topic->name, (int32_t)index));
    }
}

bool kf_streams_read_partitions(struct kf_group *group, const struct kf_value *body,
                                kf_partitions *partitions)
{
    const struct kf_value *entries = kf_get(body, "ActiveTasks");
    KF_EACH (entry, entries) {
        const struct kf_subtopology *subtopology =
            kf_map_get(&group->subtopologies, kf_text_key(subtopology_in(group, entry)));
        const struct kf_value *numbers = subtopology ? kf_get(entry, "Partitions") : NULL;
        group->topology_unseen |= !subtopology;
        KF_EACH (number, numbers)
            add_sources(group, subtopology, number->number, partitions);
    }
    return entries && !entries->is_null;
}
