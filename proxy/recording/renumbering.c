#include "recording/renumbering.h"

#include <stdlib.h>

/* A connection, fault, script or process of the whole. */
struct thing {
    int64_t id;
    size_t source, origin;
    bool has_ended;
    char *action, *group, *member, *member_id; /* of a fault that has a victim */
};

static struct thing *thing_of(struct kf_map *things, size_t source, int64_t id)
{
    const int64_t key[] = {(int64_t)source, id};
    const struct kf_bytes bytes = {(const uint8_t *)key, sizeof key};
    struct thing *thing = kf_map_get(things, bytes);
    if (!thing) {
        kf_map_put(things, bytes, thing = kf_alloc(sizeof *thing));
        *thing = (struct thing){(int64_t)things->count, source};
    }
    return thing;
}

static int64_t fault_id(struct kf_renumbering *renumbering, size_t source, int64_t id)
{
    return id > 0 ? thing_of(&renumbering->faults, source, id)->id : id;
}

/* Pods have the same process ids. The first to show one keeps it. */
static int64_t process_id(struct kf_renumbering *renumbering, const struct kf_renaming *renaming,
                          int64_t pid)
{
    struct thing *process = kf_map_get(&renumbering->processes, kf_number_key(&pid));
    if (pid <= 0 || (process && process->origin != renaming->origin))
        return KF_UNKNOWN;
    if (!process)
        kf_map_put(&renumbering->processes, kf_number_key(&pid),
                   process = kf_alloc(sizeof *process));
    *process = (struct thing){pid, renaming->source, renaming->origin};
    return pid;
}

/* Every sidecar's client is at 127.0.0.1. */
static const char *address_of(const struct kf_renaming *renaming, const char *address,
                              struct kf_arena *arena)
{
    char *whole = kf_format("%s via %zu", address ? address : "", renaming->origin);
    const char *kept = kf_arena_copy(arena, whole, strlen(whole));
    free(whole);
    return kept;
}

size_t kf_renumbered_origin(const char *address)
{
    return strtoul(strrchr(address, ' '), NULL, 10);
}

static void shift(int64_t *at_ms, const struct kf_renaming *renaming)
{
    if (*at_ms > 0)
        *at_ms = KF_MIN(KF_MAX(*at_ms + renaming->offset_ms, 1), KF_LATEST_MS);
}

static void renumber_call(struct kf_renumbering *renumbering, const struct kf_renaming *renaming,
                          struct kf_call_event *call)
{
    int64_t *ids = (int64_t *)call->faults.items;
    for (int stage = 0; stage < KF_STAGES; stage++)
        shift(&call->stage_ms[stage], renaming);
    for (size_t i = 0; i < call->faults.count; i++)
        ids[i] = fault_id(renumbering, renaming->source, ids[i]);
}

static void renumber_progress(struct kf_renumbering *renumbering,
                              const struct kf_renaming *renaming, struct kf_list progress)
{
    struct kf_activity *activities = (struct kf_activity *)progress.items;
    for (struct kf_activity *each = activities; each < activities + progress.count; each++) {
        each->connection =
            thing_of(&renumbering->connections, renaming->source, each->connection)->id;
        shift(&each->heartbeat_ms, renaming);
        shift(&each->fetch_ms, renaming);
    }
}

static void renumber_fault(struct kf_renumbering *renumbering, const struct kf_renaming *renaming,
                           struct kf_event *event)
{
    struct thing *fault = thing_of(&renumbering->faults, renaming->source, event->fault.id);
    event->fault.id = fault->id;
    fault->has_ended |= event->type == KF_EVENT_FAULT_END;
    if (event->type != KF_EVENT_FAULT)
        return;
    kf_replace(&fault->action, event->fault.action);
    kf_replace(&fault->group, event->fault.group);
    kf_replace(&fault->member, event->fault.member);
    kf_replace(&fault->member_id, event->fault.member_id);
}

bool kf_renumber(struct kf_renumbering *renumbering, const struct kf_renaming *renaming,
                 struct kf_event *event, struct kf_arena *arena)
{
    shift(&event->at_ms, renaming);
    if (event->connection) {
        struct thing *connection =
            thing_of(&renumbering->connections, renaming->source, event->connection);
        event->connection = connection->id;
        connection->has_ended |= event->type == KF_EVENT_CLOSE;
    }
    switch (event->type) {
    case KF_EVENT_CONNECT:
        event->connect.address = address_of(renaming, event->connect.address, arena);
        break;
    case KF_EVENT_CLIENT:
        event->client.pid = process_id(renumbering, renaming, event->client.pid);
        break;
    case KF_EVENT_MEMBER:
        event->member.address = address_of(renaming, event->member.address, arena);
        event->member.pid = process_id(renumbering, renaming, event->member.pid);
        shift(&event->member.heard_ms, renaming);
        break;
    case KF_EVENT_UNSEEN:
        if (event->unseen.address)
            event->unseen.address = address_of(renaming, event->unseen.address, arena);
        shift(&event->unseen.until_ms, renaming);
        break;
    case KF_EVENT_GONE:
        return process_id(renumbering, renaming, event->gone.pid) != KF_UNKNOWN;
    case KF_EVENT_HANGUP:
    case KF_EVENT_CLOSE:
        event->close.fault = fault_id(renumbering, renaming->source, event->close.fault);
        break;
    case KF_EVENT_CALL:
        renumber_call(renumbering, renaming, &event->call);
        break;
    case KF_EVENT_PROGRESS:
        renumber_progress(renumbering, renaming, event->progress.connections);
        break;
    case KF_EVENT_FAULT:
    case KF_EVENT_HIT:
    case KF_EVENT_FAULT_END:
        renumber_fault(renumbering, renaming, event);
        break;
    case KF_EVENT_GAP:
        shift(&event->gap.from_ms, renaming);
        break;
    case KF_EVENT_SCRIPT:
        event->script.id = thing_of(&renumbering->scripts, renaming->source, event->script.id)->id;
        break;
    default:
        break;
    }
    return true;
}

struct ending {
    size_t source;
    enum kf_event_type type;
    int64_t at_ms;
    kf_event_handler *handler;
    void *context;
    const char *reason;
};

static void end_thing(void *context, void *value)
{
    const struct ending *ending = context;
    struct thing *thing = value;
    if (thing->source != ending->source || thing->has_ended)
        return;
    thing->has_ended = true;
    struct kf_event event = {ending->type, ending->at_ms, .gone = {thing->id}};
    if (ending->type == KF_EVENT_CLOSE)
        event = (struct kf_event){ending->type, ending->at_ms, thing->id,
                                  .close = {ending->reason, NULL, KF_UNKNOWN}};
    else if (ending->type == KF_EVENT_FAULT_END)
        event = (struct kf_event){ending->type, ending->at_ms,
                                  .fault = {thing->id, NULL, thing->action, thing->group,
                                            thing->member, thing->member_id}};
    ending->handler(ending->context, &event);
}

void kf_renumbering_end_source(struct kf_renumbering *renumbering, size_t source,
                               enum kf_source_end how, int64_t at_ms, kf_event_handler *handler,
                               void *context)
{
    struct ending ending = {source,  KF_EVENT_CLOSE,
                            at_ms,   handler,
                            context, how == KF_ENDS_IN_GAP ? KF_CLOSED_BY_GAP : "shutdown"};
    kf_map_visit(&renumbering->connections, end_thing, &ending);
    ending.type = KF_EVENT_FAULT_END;
    kf_map_visit(&renumbering->faults, end_thing, &ending);
    ending.type = KF_EVENT_GONE;
    if (how == KF_ENDS_WITH_CLIENTS)
        kf_map_visit(&renumbering->processes, end_thing, &ending);
}

static void free_thing(void *value)
{
    struct thing *thing = value;
    free(thing->action);
    free(thing->group);
    free(thing->member);
    free(thing->member_id);
    free(thing);
}

void kf_renumbering_free(struct kf_renumbering *renumbering)
{
    kf_map_free(&renumbering->connections, free_thing);
    kf_map_free(&renumbering->faults, free_thing);
    kf_map_free(&renumbering->scripts, free_thing);
    kf_map_free(&renumbering->processes, free_thing);
}
