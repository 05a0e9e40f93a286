#include "model/identity.h"

#include <stdlib.h>

#include "base/text.h"
#include "model/model.h"

enum { LONGEST_NAME = 200, UUID_SUFFIX = 37, STILL_FETCHING_MS = 60000, MANY_GROUPS = 32 };

/* A short list that holds all the client's members in the group, among others. */
static struct kf_member *const *candidates(const struct kf_group *group,
                                           const struct kf_client *client, size_t *count)
{
    bool has_many = client->set_aside || client->groups.count > MANY_GROUPS;
    *count = has_many ? group->members.count : client->members.count;
    return has_many ? group->members.items : client->members.items;
}

static struct kf_member *continued_member(const struct kf_group *group,
                                          const struct kf_caller *caller)
{
    struct kf_member *detached = NULL;
    size_t detached_count = 0;
    size_t count;
    struct kf_member *const *members = candidates(group, caller->client, &count);
    for (size_t i = 0; i < count; i++) {
        struct kf_member *member = members[i];
        if (member->group != group || member->client != caller->client)
            continue;
        if (member->connection == caller->connection)
            return member;
        /* A client may give up an id that the coordinator still counts, but not mid-connection. */
        if (!member->instance_id && (member->client_state.id_is_invalid || !member->connection)) {
            detached = member;
            detached_count++;
        }
    }
    return detached_count == 1 ? detached : NULL;
}

/* A process that takes the instance id of one that still runs is another member. */
static struct kf_member *static_member(const struct kf_group *group, const struct kf_caller *caller)
{
    struct kf_member *holder =
        kf_map_get(&group->members_by_instance, kf_text_key(caller->instance_id));
    size_t count = 0;
    struct kf_member *const *members =
        caller->client ? candidates(group, caller->client, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (members[i]->group == group && members[i]->client == caller->client &&
            kf_text_equal(members[i]->instance_id, caller->instance_id))
            return members[i];
    bool is_twin = holder && caller->client && holder->client && holder->connection &&
                   !holder->client->has_ended && !kf_member_has_left(holder) &&
                   !kf_member_kill(holder) &&
                   (holder->client->pid != caller->client->pid ||
                    !kf_text_equal(holder->client->address, caller->client->address));
    return is_twin ? NULL : holder;
}

struct kf_member *kf_member_find(const struct kf_group *group, const struct kf_caller *caller)
{
    const struct kf_registration *registration = kf_group_registration(group, caller->member_id);
    if (registration)
        return registration->member;
    if (caller->instance_id)
        return static_member(group, caller);
    return caller->client ? continued_member(group, caller) : NULL;
}

static char *unique_name(struct kf_group *group, const struct kf_caller *caller)
{
    const char *stem = caller->instance_id;
    if (!stem && caller->client)
        stem = caller->client->client_id;
    size_t length = stem ? strlen(stem) : 0;
    /* A classic member id is the client id and a UUID. */
    if (!stem && !caller->client && caller->member_id && strlen(caller->member_id) > UUID_SUFFIX) {
        stem = caller->member_id;
        length = strlen(stem) - UUID_SUFFIX;
    }
    if (!length)
        length = strlen(stem = "member");
    length = KF_MIN(length, LONGEST_NAME);
    while (length && ((uint8_t)stem[length] & 0xc0) == 0x80)
        length--;

    char *name = kf_format("%.*s", (int)length, stem);
    size_t *name_counts =
        kf_map_get_or_add(&group->name_counts, kf_text_key(name), sizeof *name_counts);
    while (kf_map_get(&group->members_by_name, kf_text_key(name))) {
        free(name);
        name = kf_format("%.*s#%zu", (int)length, stem, ++*name_counts + 1);
    }
    return name;
}

void kf_member_leave_client(struct kf_member *member)
{
    struct kf_client *old = member->client;
    for (size_t i = 0; old && !member->is_set_aside && i < old->members.count; i++)
        if (old->members.items[i] == member)
            KF_SWAP_REMOVE(&old->members, i);
    if (old && member->is_set_aside)
        old->set_aside--;
    member->is_set_aside = false;
    member->client = NULL;
}

void kf_client_set_idle_aside(struct kf_client *client)
{
    if (client->groups.count <= MANY_GROUPS)
        return;
    for (size_t i = client->groups.count; i-- > 0;)
        if (!client->groups.items[i]->is_in_use)
            KF_SWAP_REMOVE(&client->groups, i);
    for (size_t i = client->members.count; i-- > 0;) {
        struct kf_member *member = client->members.items[i];
        if (member->group->is_in_use)
            continue;
        KF_SWAP_REMOVE(&client->members, i);
        client->set_aside++;
        member->is_set_aside = true;
        member->connection = 0;
    }
}

static void move_to_client(struct kf_member *member, struct kf_client *client)
{
    kf_member_leave_client(member);
    member->client = client;
    KF_PUSH(&client->members, member);
    for (size_t i = 0; i < client->groups.count; i++)
        if (client->groups.items[i] == member->group)
            return;
    KF_PUSH(&client->groups, member->group);
}

void kf_member_track(struct kf_member *member)
{
    if (!member->is_tracked)
        KF_PUSH(&member->group->tracked, member);
    member->is_tracked = true;
    kf_group_use(member->group);
}

struct kf_member *kf_member_find_or_add(struct kf_group *group, const struct kf_caller *caller)
{
    struct kf_member *member = kf_member_find(group, caller);
    if (!member) {
        member = kf_alloc(sizeof *member);
        member->group = group;
        member->name = unique_name(group, caller);
        member->instance_id = kf_strdup(caller->instance_id);
        member->protocol = group->protocol;
        member->session_timeout_ms = member->rebalance_timeout_ms = KF_UNKNOWN;
        member->client_state.coordinator = KF_UNKNOWN;

        if (member->instance_id &&
            !kf_map_get(&group->members_by_instance, kf_text_key(member->instance_id)))
            kf_map_put(&group->members_by_instance, kf_text_key(member->instance_id), member);
        kf_map_put(&group->members_by_name, kf_text_key(member->name), member);
        KF_PUSH(&group->members, member);
    }
    kf_member_track(member);
    if (caller->client) {
        if (member->client != caller->client || member->is_set_aside)
            move_to_client(member, caller->client);

        member->connection = caller->connection;
    }
    return member;
}

void kf_group_prune_tracked(struct kf_group *group, int64_t at_ms)
{
    size_t kept = 0;
    for (size_t i = 0; i < group->tracked.count; i++) {
        struct kf_member *member = group->tracked.items[i];
        const struct kf_client_state *client_state = &member->client_state;
        bool may_act = client_state->rejoin_request.number ||
                       at_ms - client_state->last_fetch.at_ms < STILL_FETCHING_MS;
        member->is_tracked = kf_member_is_present(member) ||
                             (group->model->runs_service && kf_member_runs(member)) ||
                             (may_act && kf_member_runs(member));
        if (member->is_tracked)
            group->tracked.items[kept++] = member;
    }
    group->tracked.count = kept;
}

struct kf_registration *kf_member_register(struct kf_member *member, const char *member_id)
{
    struct kf_registration *registration = kf_group_registration(member->group, member_id);
    if (registration)
        return registration;
    registration = kf_alloc(sizeof *registration);
    registration->id = kf_strdup(member_id);
    registration->member = member;
    registration->generation = KF_UNKNOWN;
    kf_map_put(&member->group->registrations_by_id, kf_text_key(member_id), registration);
    KF_PUSH(&member->registrations, registration);
    return registration;
}

void kf_member_use(struct kf_registration *registration)
{
    struct kf_member *member = registration->member;
    for (size_t i = 0; kf_member_registration(member) != registration; i++) {
        if (member->registrations.items[i] != registration)
            continue;
        member->registrations.items[i] = member->registrations.items[i + 1];
        member->registrations.items[i + 1] = registration;
    }
}

bool kf_member_is_present(const struct kf_member *member)
{
    return member->connection || kf_member_kill(member) || kf_member_is_in_group(member);
}

bool kf_member_runs(const struct kf_member *member)
{
    const struct kf_client *client = member->client;
    return client && !client->has_ended && (client->connections || client->pid > 0);
}

struct kf_member *kf_client_sole_member(const struct kf_client *client)
{
    if (client->members.count == 1)
        return client->members.items[0];
    struct kf_member *sole = NULL;
    for (size_t i = 0; i < client->members.count; i++) {
        if (!kf_member_is_present(client->members.items[i]))
            continue;
        if (sole)
            return NULL;
        sole = client->members.items[i];
    }
    return sole;
}

bool kf_member_shares_client(const struct kf_member *member)
{
    return member->client && kf_client_sole_member(member->client) != member;
}

bool kf_member_has_name(const struct kf_member *member, const char *name)
{
    const struct kf_registration *registration = kf_group_registration(member->group, name);
    return (registration && registration->member == member) || kf_text_equal(member->name, name) ||
           kf_text_equal(member->instance_id, name) ||
           (member->client && kf_text_equal(member->client->client_id, name));
}

bool kf_clients_share_process(const struct kf_client *one, const struct kf_client *other)
{
    return one && other && one->pid == other->pid && kf_text_equal(one->address, other->address);
}
