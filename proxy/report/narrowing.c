#include "report/narrowing.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "model/pattern.h"
#include "report/excerpt.h"
#include "report/totals.h"

/* Each gives the key of its totals. The caller frees it. */
static char *group_key(const struct kf_group *group)
{
    return kf_format("group %" PRId64 " %s", group->first_seen_ms, group->id);
}

static char *trouble_key(const struct kf_client_trouble *entry)
{
    return kf_format("trouble %" PRId64 " %s", entry->first.number, entry->client_key);
}

static char *producer_key(const struct kf_producer *producer)
{
    return kf_format("producer %" PRId64 " %s", producer->first_ms, producer->key);
}

/* Each ends with NULL. */
#define GROUP_TOTALS(group) ((int64_t *[]){&(group)->reread, NULL})
#define TROUBLE_TOTALS(entry) ((int64_t *[]){&(entry)->count, &(entry)->throttled_ms, NULL})
#define PRODUCER_TOTALS(each) \
    ((int64_t *[]){&(each)->committed, &(each)->aborted, &(each)->fenced, &(each)->refused, NULL})

/* Both take `key`. */
static void note(json_t *counts, char *key, int64_t *const *totals)
{
    json_t *list = json_array();
    for (; *totals; totals++)
        json_array_append_new(list, json_integer(**totals));
    json_object_set_new_nocheck(counts, key, list);
    free(key);
}

static void subtract(const json_t *counts, char *key, int64_t *const *totals)
{
    for (size_t i = 0; totals[i]; i++)
        *totals[i] -= json_integer_value(json_array_get(json_object_get(counts, key), i));
    free(key);
}

json_t *kf_counts_so_far(const struct kf_model *model)
{
    json_t *counts = json_object();
    struct kf_group *group;
    for (size_t i = 0; (group = kf_group_or_readers(model, i)); i++)
        note(counts, group_key(group), GROUP_TOTALS(group));
    for (size_t i = 0; i < model->trouble.of_clients.count; i++) {
        struct kf_client_trouble *entry = model->trouble.of_clients.items[i];
        note(counts, trouble_key(entry), TROUBLE_TOTALS(entry));
    }
    for (size_t i = 0; i < model->producers.all.count; i++) {
        struct kf_producer *producer = model->producers.all.items[i];
        note(counts, producer_key(producer), PRODUCER_TOTALS(producer));
    }
    return counts;
}

static void add(struct kf_map *members, const void *member)
{
    if (member)
        kf_map_put(members, kf_address_key(&member), members);
}

static void add_participants(struct kf_map *members, const struct kf_rebalance *rebalance)
{
    add(members, rebalance->cause.member);
    add(members, rebalance->slowest);
    for (size_t i = 0; i < rebalance->also.count; i++)
        add(members, rebalance->also.items[i].member);
    for (size_t i = 0; i < rebalance->calls.count; i++)
        add(members, rebalance->calls.items[i].member);
    for (size_t i = 0; i < rebalance->reassignments.count; i++) {
        add(members, rebalance->reassignments.items[i].from);
        add(members, rebalance->reassignments.items[i].to);
    }
}

/* Those that were in the group during the excerpt, and those that any part of it names. */
static struct kf_map present_members(const struct kf_analysis *excerpt,
                                     const struct kf_group *group)
{
    struct kf_map members = {0};
    for (size_t i = 0; i < group->members.count; i++) {
        const struct kf_member *member = group->members.items[i];
        if (kf_member_is_in_group(member) ||
            member->client_state.last_request.at_ms >= excerpt->outcome.start_ms ||
            (member->streams && member->streams->tasks.count))
            add(&members, member);
    }
    for (size_t i = 0; i < group->rebalances.count; i++)
        add_participants(&members, group->rebalances.items[i]);
    for (size_t i = 0; i < group->spans.count; i++)
        add(&members, group->spans.items[i].member);
    for (size_t i = 0; i < group->tasks.count; i++)
        add(&members, group->tasks.items[i].member);
    kf_stalls stalls = kf_group_stalls(excerpt, group);
    for (size_t i = 0; i < stalls.count; i++)
        add(&members, stalls.items[i].member);
    free(stalls.items);
    return members;
}

static void add_accused(struct kf_map *members, const struct kf_checks *checks,
                        const struct kf_group *group)
{
    for (size_t i = 0; i < KF_CHECK_COUNT; i++) {
        for (size_t f = 0; f < checks->all[i].findings.count; f++) {
            const struct kf_finding *finding = &checks->all[i].findings.items[f];
            if (finding->member && finding->group && strcmp(finding->group, group->id) == 0)
                add(members, kf_map_get(&group->members_by_name, kf_text_key(finding->member)));
        }
    }
}

static void narrow_group(const struct kf_analysis *excerpt, struct kf_group *group,
                         const json_t *earlier)
{
    struct kf_map present = present_members(excerpt, group);
    add_accused(&present, &excerpt->outcome.checks, group);
    KF_KEEP_IF(&group->members, struct kf_member *,
               kf_map_get(&present, kf_address_key(&(const void *){each})));
    kf_map_free(&present, NULL);
    subtract(earlier, group_key(group), GROUP_TOTALS(group));
    bool has_read = !earlier;
    for (size_t i = 0; i < group->members.count; i++) {
        const struct kf_client *client = group->members.items[i]->client;
        has_read |= client && client->records_ms >= excerpt->outcome.start_ms;
    }
    group->has_read &= has_read;
    if (group->fault_ms < excerpt->outcome.start_ms)
        group->fault = 0;
}

static void narrow_groups(const struct kf_analysis *excerpt, kf_groups *groups,
                          struct kf_map *by_id, const json_t *earlier)
{
    size_t kept = 0;
    for (size_t i = 0; i < groups->count; i++) {
        struct kf_group *group = groups->items[i];
        narrow_group(excerpt, group, earlier);
        if (group->members.count) {
            groups->items[kept++] = group;
        } else {
            kf_map_remove(by_id, kf_text_key(group->id));
            free(group->members.items);
            kf_excerpt_free_group(group);
        }
    }
    groups->count = kept;
}

/* A client that names no group goes with the members of its process. */
static bool is_beside_member(const struct kf_analysis *excerpt, const char *client_key)
{
    const struct kf_client *client = kf_map_get(&excerpt->model.clients, kf_text_key(client_key));
    const struct kf_group *group;
    for (size_t g = 0; client && (group = kf_group_or_readers(&excerpt->model, g)); g++)
        for (size_t i = 0; i < group->members.count; i++)
            if (group->members.items[i]->client == client ||
                kf_clients_share_process(group->members.items[i]->client, client))
                return true;
    return false;
}

static bool is_chosen(const struct kf_analysis *excerpt, const char *group, const char *client_key)
{
    const json_t *patterns = excerpt->outcome.view.groups;
    return kf_patterns_match(patterns, group) || (!group && is_beside_member(excerpt, client_key));
}

static void *copy_of(const void *memory, size_t size)
{
    return memcpy(kf_alloc(size), memory, size);
}

static void narrow_clients(struct kf_analysis *excerpt, const json_t *earlier)
{
    struct kf_model *model = &excerpt->model;
    int64_t from_ms = excerpt->outcome.start_ms;
    KF_KEEP_IF(&model->trouble.of_clients, struct kf_client_trouble *,
               each->last.at_ms >= from_ms && is_chosen(excerpt, each->group, each->client_key));
    for (size_t i = 0; i < model->trouble.of_clients.count; i++) {
        struct kf_client_trouble **entry = &model->trouble.of_clients.items[i];
        *entry = copy_of(*entry, sizeof **entry);
        subtract(earlier, trouble_key(*entry), TROUBLE_TOTALS(*entry));
        (*entry)->first.at_ms = KF_MAX((*entry)->first.at_ms, from_ms);
    }
    KF_KEEP_IF(&model->producers.all, struct kf_producer *,
               each->last_ms >= from_ms && is_chosen(excerpt, NULL, each->key));
    for (size_t i = 0; i < model->producers.all.count; i++) {
        struct kf_producer **producer = &model->producers.all.items[i];
        *producer = copy_of(*producer, sizeof **producer);
        subtract(earlier, producer_key(*producer), PRODUCER_TOTALS(*producer));
    }
}

static bool is_about_it(const struct kf_analysis *excerpt, const struct kf_fault_summary *fault)
{
    const struct kf_view *view = &excerpt->outcome.view;
    const char *aim = kf_json_text(fault->rule, "group");
    json_t *aims = aim && view->groups ? json_pack("[s]", aim) : NULL;
    bool is = !aims || kf_patterns_match(view->groups, aim);
    const struct kf_group *group;
    for (size_t i = 0; (group = kf_group_or_readers(&excerpt->model, i)); i++)
        is |= kf_patterns_match(aims, group->id);
    json_decref(aims);
    return is && (fault->hits || !view->is_cut);
}

static void narrow_faults(struct kf_analysis *excerpt)
{
    struct kf_outcome *outcome = &excerpt->outcome;
    size_t kept = 0;
    bool has_first_kill = false;
    for (size_t i = 0; i < outcome->faults.count; i++) {
        struct kf_fault_summary fault = outcome->faults.items[i];
        if (!is_about_it(excerpt, &fault))
            continue;
        outcome->faults.items[kept++] = fault;
        has_first_kill |= fault.id == outcome->impact.first_kill;
    }
    outcome->faults.count = kept;
    if (!has_first_kill)
        outcome->impact.first_kill = 0;
}

void kf_narrow(struct kf_analysis *excerpt, const json_t *earlier)
{
    struct kf_model *model = &excerpt->model;
    narrow_groups(excerpt, &model->groups, &model->groups_by_id, earlier);
    narrow_groups(excerpt, &model->readers, &model->readers_by_id, earlier);
    narrow_clients(excerpt, earlier);
    narrow_faults(excerpt);
}

void kf_narrowing_free(struct kf_analysis *excerpt)
{
    struct kf_model *model = &excerpt->model;
    const struct kf_group *group;
    for (size_t i = 0; (group = kf_group_or_readers(model, i)); i++)
        free(group->members.items);
    for (size_t i = 0; i < model->trouble.of_clients.count; i++)
        free(model->trouble.of_clients.items[i]);
    for (size_t i = 0; i < model->producers.all.count; i++)
        free(model->producers.all.items[i]);
    free(model->trouble.of_clients.items);
    free(model->producers.all.items);
}
