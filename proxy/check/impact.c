#include "check/impact.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

enum {
    MOST_PROCESSES = 10000,
    /* Fetches that were under way when a fault hit do not show that the client has survived it. */
    SURVIVAL_MS = 2000,
};

struct process {
    bool is_client, was_hit;
    int64_t fault, fault_ms, fault_api; /* the first disruption that it has not recovered from */
};

/* One that is not known shares an entry with all from its address. NULL once there are too many. */
static struct process *process_of(struct kf_impact *impact, const struct kf_client *client)
{
    if (!client)
        return NULL;
    char *key = kf_format("%" PRId64 " %s", client->pid,
                          client->pid > 0 || !client->address ? "" : client->address);
    struct process *process =
        impact->processes.count < MOST_PROCESSES
            ? kf_map_get_or_add(&impact->processes, kf_text_key(key), sizeof *process)
            : kf_map_get(&impact->processes, kf_text_key(key));
    free(key);
    return process;
}

static void note(struct kf_impact *impact, struct process *process, bool is_client, bool was_hit)
{
    impact->saw_client |= is_client;
    impact->hit_unknown_client |= was_hit && !process;
    if (!process)
        return;
    process->is_client |= is_client;
    process->was_hit |= was_hit;
    impact->met_client |= process->is_client && process->was_hit;
}

static void disrupt(struct process *process, int64_t fault, int64_t api, int64_t at_ms)
{
    if (process && !process->fault)
        *process = (struct process){process->is_client, process->was_hit, fault, at_ms, api};
}

static bool has_left(const struct kf_client *client)
{
    for (size_t i = 0; i < client->members.count; i++)
        if (!kf_member_has_left(client->members.items[i]))
            return false;
    return client->members.count || client->set_aside;
}

static void on_call(struct kf_impact *impact, const struct kf_client *client,
                    const struct kf_event *event)
{
    const struct kf_call_event *call = &event->call;
    const struct kf_api *api = kf_api_by_key((int)call->key);
    struct process *process = process_of(impact, client);
    note(impact, process,
         kf_api_is(api, KF_COORDINATES | KF_FETCHES | KF_PRODUCES) ||
             call->key == KF_API_FIND_COORDINATOR || call->key == KF_API_LIST_OFFSETS,
         false);
    if (!process || !call->stage_ms[KF_DELIVERED] || call->key == KF_API_LEAVE_GROUP)
        return;
    const struct kf_message *answer = call->messages[KF_ANSWERED];
    if (call->error && call->faults.count && !has_left(client) &&
        (!answer || answer->api != api || kf_message_error(answer) != call->error))
        disrupt(process, kf_call_fault(call), call->key, event->at_ms);
    else if (!call->error && (call->key == process->fault_api || call->key == KF_API_SYNC_GROUP))
        process->fault = 0;
}

static void on_progress(struct kf_impact *impact, const struct kf_model *model,
                        const struct kf_event *event)
{
    const struct kf_activity *activities = event->progress.connections.items;
    for (size_t i = 0; i < event->progress.connections.count; i++) {
        const struct kf_activity *activity = &activities[i];
        if (activity->fetches <= 0 && activity->produces <= 0)
            continue;
        struct process *process = process_of(impact, kf_model_client(model, activity->connection));
        note(impact, process, true, false);
        bool has_records_again =
            process && process->fault_api == KF_API_FETCH && activity->fetched_bytes > 0;
        if (process &&
            activity->fetch_ms > process->fault_ms + (has_records_again ? 0 : SURVIVAL_MS))
            process->fault = 0;
    }
}

/* Where the proxy does not see the whole group, someone else may well be there. */
static bool has_survivor(const struct kf_group *group, const struct kf_member *victim)
{
    for (size_t i = 0; i < group->active.count; i++)
        if (group->active.items[i]->member != victim &&
            !kf_member_kill(group->active.items[i]->member))
            return true;
    /* No one takes over from a reader, so what is tested is whether it recovers. */
    return group->protocol == KF_PROTOCOL_ASSIGN || group->leader_bypasses ||
           group->has_unseen_owners || group->formed_earlier;
}

static void on_fault(struct kf_impact *impact, const struct kf_model *model,
                     const struct kf_event *event)
{
    const struct kf_group *group = kf_model_group(model, event->fault.group);
    bool is_hit = event->type == KF_EVENT_HIT;
    impact->hits += is_hit;
    impact->met_client |= is_hit && event->fault.member;
    /* A fault on a real broker meets no connection, and every client. */
    impact->hit_unknown_client |= is_hit && !event->connection;
    if (is_hit && !impact->met_client)
        note(impact, process_of(impact, kf_model_client(model, event->connection)), false, true);
    if (!group || !event->fault.member)
        return;
    const struct kf_member *member =
        kf_map_get(&group->members_by_name, kf_text_key(event->fault.member));
    /* A process that a signal ends has not quit. */
    struct process *signalled = member && kf_text_equal(event->fault.action, KF_ACTION_SIGNAL)
                                    ? process_of(impact, member->client)
                                    : NULL;
    if (signalled)
        signalled->fault = 0;
    if (!kf_text_equal(event->fault.action, KF_ACTION_KILL))
        return;
    if (is_hit && !impact->first_kill) {
        impact->first_kill = event->fault.id;
        impact->first_victim = kf_strdup(event->fault.member);
    }
    impact->had_survivor |= has_survivor(group, member);
}

static void on_gone(struct kf_impact *impact, const struct kf_event *event)
{
    struct process *process = process_of(impact, &(struct kf_client){.pid = event->gone.pid});
    if (process && process->fault && !impact->quit_fault) {
        impact->quit_fault = process->fault;
        impact->quit_after_ms = event->at_ms - process->fault_ms;
    }
}

void kf_impact_on_event(struct kf_impact *impact, const struct kf_model *model,
                        const struct kf_event *event)
{
    if (event->type == KF_EVENT_CALL)
        on_call(impact, kf_model_client(model, event->connection), event);
    else if (event->type == KF_EVENT_PROGRESS)
        on_progress(impact, model, event);
    else if (event->type == KF_EVENT_HIT || event->type == KF_EVENT_FAULT_END)
        on_fault(impact, model, event);
    else if (event->type == KF_EVENT_GONE)
        on_gone(impact, event);
    else if (event->type == KF_EVENT_LAUNCH)
        impact->launches++;
    else if ((event->type == KF_EVENT_CLOSE || event->type == KF_EVENT_HANGUP) &&
             event->close.fault > 0)
        disrupt(process_of(impact, kf_model_client(model, event->connection)), event->close.fault,
                KF_UNKNOWN, event->at_ms);
}

void kf_impact_free(struct kf_impact *impact)
{
    kf_map_free(&impact->processes, free);
    free(impact->first_victim);
}
