#include "model/group.h"

#include <stdlib.h>

#include "model/model.h"
#include "model/partition.h"

struct kf_group *kf_group_new(struct kf_model *model, const char *id)
{
    struct kf_group *group = kf_alloc(sizeof *group);
    group->model = model;
    group->id = kf_strdup(id);
    group->generation = KF_UNKNOWN;
    group->first_seen_ms = model->now.at_ms;
    kf_group_use(group);
    return group;
}

void kf_group_use(struct kf_group *group)
{
    if (!group->is_in_use)
        KF_PUSH(&group->model->in_use, group);
    group->is_in_use = true;
    group->was_idle = false;
}

void kf_member_free(struct kf_member *member)
{
    for (size_t i = 0; i < member->registrations.count; i++) {
        free(member->registrations.items[i]->id);
        free(member->registrations.items[i]);
    }
    if (member->streams) {
        free(member->streams->application_server);
        free(member->streams->tasks.items);
        free(member->streams->offsets.items);
        free(member->streams);
    }
    free(member->registrations.items);
    free(member->topics.items);
    free(member->owned.items);
    free(member->claimed.items);
    free(member->lost.items);
    free(member->faults.kills.items);
    free(member->name);
    free(member->instance_id);
    free(member->rack);
    free(member->assignors);
    free(member);
}

static void free_subtopology(void *memory)
{
    struct kf_subtopology *subtopology = memory;
    free(subtopology->sources.items);
    free(subtopology);
}

void kf_group_free(struct kf_group *group)
{
    kf_rebalance_free(group->takeover);
    for (size_t i = 0; i < group->rebalances.count; i++)
        kf_rebalance_free(group->rebalances.items[i]);
    for (size_t i = 0; i < group->members.count; i++)
        kf_member_free(group->members.items[i]);
    for (size_t i = 0; i < group->partitions.count; i++) {
        kf_partition_free(group->partitions.items[i]);
    }
    kf_map_free(&group->registrations_by_id, NULL);
    kf_map_free(&group->members_by_name, NULL);
    kf_map_free(&group->members_by_instance, NULL);
    kf_map_free(&group->name_counts, free);
    kf_map_free(&group->partitions_by_key, NULL);
    kf_map_free(&group->subtopologies, free_subtopology);
    kf_map_free(&group->texts, free);
    free(group->members.items);
    free(group->tracked.items);
    free(group->active.items);
    free(group->partitions.items);
    free(group->coordinators.items);
    free(group->spans.items);
    free(group->stalls.items);
    free(group->tasks.items);
    free(group->rebalances.items);
    free(group->assignor);
    free(group->protocol_type);
    free(group->id);
    free(group);
}

const char *kf_group_keep_text(struct kf_group *group, const char *text)
{
    char *kept = text ? kf_map_get(&group->texts, kf_text_key(text)) : NULL;
    if (text && !kept)
        kf_map_put(&group->texts, kf_text_key(text), kept = kf_strdup(text));
    return kept;
}

bool kf_group_is_stable(const struct kf_group *group)
{
    return !group->rebalance && group->active.count > 0;
}

bool kf_group_awaits_removal(const struct kf_group *group)
{
    for (size_t i = 0; group->protocol != KF_PROTOCOL_ASSIGN && i < group->active.count; i++)
        if (kf_member_kill(group->active.items[i]->member))
            return true;
    return false;
}

bool kf_partition_is_unfetched(const struct kf_partition *partition)
{
    const struct kf_reassignment *reassignment = kf_partition_reassignment(partition);
    return partition->owner && partition->owner->client && !kf_member_kill(partition->owner) &&
           reassignment && reassignment->awaits_fetch;
}

size_t kf_group_unfetched(const struct kf_group *group)
{
    size_t count = 0;
    for (size_t i = 0; i < group->partitions.count; i++)
        count += kf_partition_is_unfetched(group->partitions.items[i]);
    return count;
}

bool kf_group_has_unseen_members(const struct kf_group *group)
{
    for (size_t i = 0; i < group->active.count; i++)
        if (!group->active.items[i]->member->client)
            return true;
    return group->leader_bypasses || group->has_unseen_owners;
}

int64_t kf_member_faulted_ms(const struct kf_member *member)
{
    int64_t at_ms = KF_MAX(member->group->fault_ms, member->group->model->launch_ms);
    return KF_MAX(at_ms, member->client ? member->client->fault_ms : 0);
}

struct kf_rebalance *kf_group_last_rebalance(const struct kf_group *group)
{
    return group->rebalances.count ? group->rebalances.items[group->rebalances.count - 1] : NULL;
}

struct kf_registration *kf_group_registration(const struct kf_group *group, const char *member_id)
{
    return member_id ? kf_map_get(&group->registrations_by_id, kf_text_key(member_id)) : NULL;
}

struct kf_registration *kf_member_registration(const struct kf_member *member)
{
    return member->registrations.count
               ? member->registrations.items[member->registrations.count - 1]
               : NULL;
}

bool kf_member_is_in_group(const struct kf_member *member)
{
    return member->active_registrations > 0;
}

bool kf_member_is_classic(const struct kf_member *member)
{
    return member->protocol == KF_PROTOCOL_EAGER || member->protocol == KF_PROTOCOL_COOPERATIVE ||
           member->protocol == KF_PROTOCOL_OTHER;
}

/* A count of references is no part of the state that `const` protects. */
const struct kf_group *kf_group_ref(const struct kf_group *group)
{
    if (group)
        ((struct kf_group *)group)->references++;
    return group;
}

void kf_group_unref(const struct kf_group *group)
{
    if (group)
        ((struct kf_group *)group)->references--;
}

const struct kf_member *kf_member_ref(const struct kf_member *member)
{
    if (member) {
        ((struct kf_member *)member)->references++;
        kf_group_ref(member->group);
    }
    return member;
}

void kf_member_unref(const struct kf_member *member)
{
    if (member) {
        ((struct kf_member *)member)->references--;
        kf_group_unref(member->group);
    }
}
