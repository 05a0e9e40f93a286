#include "model/retention.h"

#include <stdlib.h>

#include "base/set.h"

/* Longer than a broker lets a member be silent, where the wire does not tell its session. */
enum { ABANDONED_MS = 61000 };

/* Members that bypass the proxy may go on for ever, but nothing more will be seen of them. */
static bool is_idle(const struct kf_group *group, int64_t at_ms)
{
    for (size_t i = 0; i < group->tracked.count; i++) {
        const struct kf_member *member = group->tracked.items[i];
        int64_t silent_ms = at_ms - member->client_state.last_request.at_ms;
        if (member->client && (member->connection || kf_member_kill(member) ||
                               silent_ms < KF_MAX(ABANDONED_MS, 2 * member->session_timeout_ms)))
            return false;
    }
    return !group->rebalance || at_ms - group->disturbed_ms >= ABANDONED_MS;
}

void kf_model_set_idle_aside(struct kf_model *model, int64_t at_ms)
{
    size_t kept = 0;
    kf_groups idle = {0};
    for (size_t i = 0; i < model->in_use.count; i++) {
        struct kf_group *group = model->in_use.items[i];
        /* A service that has lost all its members is still expected to read. */
        bool is_idle_now = !model->runs_service && is_idle(group, at_ms);
        group->is_in_use = !is_idle_now || !group->was_idle;
        group->was_idle = is_idle_now;
        if (group->is_in_use)
            model->in_use.items[kept++] = group;
        else
            KF_PUSH(&idle, group);
    }
    model->in_use.count = kept;
    for (size_t i = 0; i < idle.count; i++) {
        for (size_t m = 0; m < idle.items[i]->members.count; m++) {
            struct kf_member *member = idle.items[i]->members.items[m];
            if (member->client && !member->is_set_aside)
                kf_client_set_idle_aside(member->client);
        }
    }
    free(idle.items);
}

static void note_cause(const struct kf_cause *cause, struct kf_set *used)
{
    kf_set_add(used, cause->member);
    kf_set_add(used, cause->reason);
}

static void note_member(const struct kf_member *member, struct kf_set *used)
{
    kf_set_add(used, member);
    kf_set_add(used, member->group);
}

static void announce_forgetting(const struct kf_member *member)
{
    kf_observe((struct kf_observation){KF_OBSERVED_MEMBER_FORGOTTEN, member->group, member});
}

static void note_connection(void *used, void *value)
{
    const struct kf_known_connection *connection = value;
    kf_set_add(used, connection->last_heartbeat);
    if (connection->last_heartbeat)
        note_member(connection->last_heartbeat->member, used);
    for (size_t i = 0; i < connection->open_calls.count; i++) {
        note_member(connection->open_calls.items[i].member, used);
        note_cause(&connection->open_calls.items[i].cause, used);
    }
}

static void note_rebalance(const struct kf_rebalance *rebalance, struct kf_set *used)
{
    note_cause(&rebalance->cause, used);
    kf_set_add(used, rebalance->slowest);
    for (size_t i = 0; i < rebalance->also.count; i++)
        note_cause(&rebalance->also.items[i], used);
    for (size_t i = 0; i < rebalance->calls.count; i++)
        kf_set_add(used, rebalance->calls.items[i].member);
    for (size_t i = 0; i < rebalance->reassignments.count; i++) {
        kf_set_add(used, rebalance->reassignments.items[i].from);
        kf_set_add(used, rebalance->reassignments.items[i].to);
    }
}

static void note_history(const struct kf_group *group, struct kf_set *used)
{
    if (group->takeover)
        note_rebalance(group->takeover, used);
    for (size_t i = 0; i < group->rebalances.count; i++)
        note_rebalance(group->rebalances.items[i], used);
    for (size_t i = 0; i < group->spans.count; i++)
        kf_set_add(used, group->spans.items[i].member);
    for (size_t i = 0; i < group->stalls.count; i++)
        kf_set_add(used, group->stalls.items[i].member);
    for (size_t i = 0; i < group->tasks.count; i++) {
        kf_set_add(used, group->tasks.items[i].member);
        kf_set_add(used, group->tasks.items[i].subtopology);
    }
    for (size_t i = 0; i < group->partitions.count; i++) {
        const struct kf_partition *partition = group->partitions.items[i];
        kf_set_add(used, partition->last_owner);
        kf_set_add(used, partition->assigned_to);
        kf_set_add(used, partition->restarts.member);
        for (size_t s = 0; s < partition->ownerships.count; s++)
            kf_set_add(used, partition->ownerships.items[s].member);
    }
    kf_set_add(used, group->leader);
}

static void note_texts(const struct kf_member *member, struct kf_set *used)
{
    const struct kf_streams_member *streams = member->streams;
    for (size_t i = 0; i < member->registrations.count; i++)
        kf_set_add(used, member->registrations.items[i]->leaving.reason);
    for (size_t i = 0; streams && i < streams->tasks.count; i++)
        kf_set_add(used, streams->tasks.items[i].subtopology);
    for (size_t i = 0; streams && i < streams->offsets.count; i++)
        kf_set_add(used, streams->offsets.items[i].subtopology);
}

static void forget_registrations(struct kf_member *member, size_t most, const struct kf_set *used)
{
    size_t kept = 0;
    for (size_t i = 0; i < member->registrations.count; i++) {
        struct kf_registration *registration = member->registrations.items[i];
        if (i + most >= member->registrations.count || kf_registration_is_active(registration) ||
            kf_set_has(used, registration)) {
            member->registrations.items[kept++] = registration;
            continue;
        }
        kf_map_remove(&member->group->registrations_by_id, kf_text_key(registration->id));
        free(registration->id);
        free(registration);
    }
    member->registrations.count = kept;
}

static void forget_member(struct kf_member *member)
{
    struct kf_group *group = member->group;
    announce_forgetting(member);
    for (size_t i = 0; i < member->registrations.count; i++)
        kf_map_remove(&group->registrations_by_id, kf_text_key(member->registrations.items[i]->id));
    if (member->instance_id &&
        kf_map_get(&group->members_by_instance, kf_text_key(member->instance_id)) == member)
        kf_map_remove(&group->members_by_instance, kf_text_key(member->instance_id));
    kf_map_remove(&group->members_by_name, kf_text_key(member->name));
    kf_member_leave_client(member);
    kf_member_free(member);
}

static bool keep_text(void *used, struct kf_bytes key, void *text)
{
    (void)key;
    bool is_used = kf_set_has(used, text);
    if (!is_used)
        free(text);
    return is_used;
}

/* Without its count, a name that is taken is still not given again. */
static bool keep_name_count(void *context, struct kf_bytes stem, void *count)
{
    const struct kf_group *group = context;
    char *latest = kf_format("%.*s#%zu", (int)stem.size, stem.data, *(size_t *)count + 1);
    bool is_used = kf_map_get(&group->members_by_name, stem) ||
                   kf_map_get(&group->members_by_name, kf_text_key(latest));
    free(latest);
    if (!is_used)
        free(count);
    return is_used;
}

static void forget_members(struct kf_group *group, size_t most, struct kf_set *used)
{
    size_t kept = 0;
    note_history(group, used);
    for (size_t i = 0; i < group->members.count; i++) {
        struct kf_member *member = group->members.items[i];
        if (!member->references && !member->is_tracked && !kf_member_is_present(member) &&
            !kf_set_has(used, member)) {
            forget_member(member);
            continue;
        }
        group->members.items[kept++] = member;
        forget_registrations(member, most, used);
        note_texts(member, used);
    }
    group->members.count = kept;
    kf_map_filter(&group->texts, keep_text, used);
    kf_map_filter(&group->name_counts, keep_name_count, group);
}

static size_t names_in(const struct kf_group *group)
{
    return group->members.count + group->registrations_by_id.count + group->texts.count;
}

/* Looking through a history is slow, so each look waits until there is much to gain. */
static void forget_in_group(struct kf_group *group, size_t most, struct kf_set *used)
{
    if (group->rebalances.count > most + most / 4)
        kf_history_forget(group, group->rebalances.count - most);
    if (group->coordinators.count > most + 1)
        KF_DROP_FIRST(&group->coordinators, group->coordinators.count - most - 1);
    if (names_in(group) <= group->names_kept + group->names_kept / 4 + most)
        return;
    forget_members(group, most, used);
    group->names_kept = names_in(group);
}

static int compare_last_use(const void *left, const void *right)
{
    return kf_compare((*(struct kf_group *const *)left)->disturbed_ms,
                      (*(struct kf_group *const *)right)->disturbed_ms);
}

/* The first group stays, since a script may mean it without naming it. */
static void choose_groups(const kf_groups *groups, size_t most, const struct kf_set *used,
                          struct kf_set *chosen)
{
    KF_VEC(struct kf_group *) empty = {0};
    for (size_t i = 1; i < groups->count; i++)
        if (!groups->items[i]->is_in_use && !groups->items[i]->references &&
            !kf_set_has(used, groups->items[i]))
            KF_PUSH(&empty, groups->items[i]);
    if (empty.count > most)
        qsort(empty.items, empty.count, sizeof *empty.items, compare_last_use);
    for (size_t i = 0; i + most < empty.count; i++)
        kf_set_add(chosen, empty.items[i]);
    free(empty.items);
}

static void forget_groups(struct kf_model *model, kf_groups *groups, struct kf_map *by_id,
                          const struct kf_set *chosen)
{
    size_t kept = 0;
    for (size_t i = 0; i < groups->count; i++) {
        struct kf_group *group = groups->items[i];
        if (!kf_set_has(chosen, group)) {
            groups->items[kept++] = group;
            continue;
        }
        for (size_t m = 0; m < group->members.count; m++) {
            announce_forgetting(group->members.items[m]);
            kf_member_leave_client(group->members.items[m]);
        }
        kf_map_remove(by_id, kf_text_key(group->id));
        kf_group_free(group);
        model->forgotten_groups++;
    }
    groups->count = kept;
}

static bool keep_client(void *forgotten_groups, struct kf_bytes key, void *value)
{
    (void)key;
    struct kf_client *client = value;
    for (size_t i = client->groups.count; i-- > 0;)
        if (kf_set_has(forgotten_groups, client->groups.items[i]))
            KF_SWAP_REMOVE(&client->groups, i);
    bool is_used = client->connections || client->members.count || client->set_aside;
    if (!is_used)
        kf_client_free(client);
    return is_used;
}

void kf_model_forget(struct kf_model *model, size_t most)
{
    struct kf_set used = {0};
    struct kf_set chosen = {0};
    kf_map_visit(&model->connections, note_connection, &used);
    for (size_t i = 0; i < model->groups.count + model->readers.count; i++)
        forget_in_group(kf_group_or_readers(model, i), most, &used);
    choose_groups(&model->groups, most, &used, &chosen);
    choose_groups(&model->readers, most, &used, &chosen);
    forget_groups(model, &model->groups, &model->groups_by_id, &chosen);
    forget_groups(model, &model->readers, &model->readers_by_id, &chosen);
    kf_map_filter(&model->clients, keep_client, &chosen);
    kf_set_free(&chosen);
    kf_set_free(&used);
}
