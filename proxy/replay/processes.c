#include "replay/processes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "wire/places.h"

enum {
    /* A new process is started this long before its join, which then waits for its turn. */
    START_MS = 1500,
    /* A client that has no connection for less may be about to make one. */
    SURELY_GONE_MS = 2000,
    /* From a leave to the end of the process that is shutting down. */
    SHUTDOWN_MS = 10000,
};

static void note(struct kf_scan *scan, const struct kf_member *member, int64_t at_ms,
                 bool is_arrival)
{
    const struct kf_client *client = member->client;
    *(int64_t *)kf_map_get_or_add(&scan->last_changes, kf_address_key((const void *const *)&member),
                                  sizeof(int64_t)) = (int64_t)scan->process_changes.count;
    KF_PUSH(&scan->process_changes,
            (struct kf_process_change){member, kf_strdup(client->address), kf_strdup(client->key),
                                       client->pid, at_ms, is_arrival, kf_member_has_left(member)});
}

static struct kf_process_change *last_change(const struct kf_scan *scan,
                                             const struct kf_member *member)
{
    const int64_t *index =
        kf_map_get(&scan->last_changes, kf_address_key((const void *const *)&member));
    return index ? &scan->process_changes.items[*index] : NULL;
}

void kf_processes_on_event(struct kf_scan *scan, const struct kf_event *event)
{
    const struct kf_known_connection *connection =
        kf_model_connection(&scan->analysis.model, event->connection);
    const struct kf_client *client = connection ? connection->client : NULL;
    if (event->type == KF_EVENT_GONE)
        kf_map_put(&scan->gone, kf_number_key(&event->gone.pid), scan);
    if (event->type != KF_EVENT_CLOSE || !client || client->connections != 1 ||
        !kf_text_equal(event->close.reason, "client-closed"))
        return;
    for (size_t i = 0; i < client->members.count; i++) {
        const struct kf_member *member = client->members.items[i];
        if (member->client == client && member->admitted_ms && !member->faults.is_told_to_end &&
            !kf_member_kill(member))
            note(scan, member, event->at_ms, false);
    }
}

void kf_processes_on_call(struct kf_scan *scan, const struct kf_event *event,
                          const struct kf_member *sender)
{
    if (!sender || !sender->client ||
        !kf_api_is(kf_api_by_key((int)event->call.key), KF_COORDINATES))
        return;
    struct kf_process_change *last = last_change(scan, sender);
    if (!last || !kf_text_equal(last->client_key, sender->client->key))
        note(scan, sender, event->call.stage_ms[KF_RECEIVED], true);
    else if (!last->is_arrival && event->call.stage_ms[KF_RECEIVED] > last->at_ms)
        last->is_undone = true;
}

/* Where the process is not known, an address is one, unless all the members have the same. */
static char *process_key(const struct kf_process_change *change, bool has_many_addresses)
{
    if (change->pid > 0 || has_many_addresses)
        return kf_format("%s %" PRId64, change->address, change->pid);
    return kf_strdup(change->client_key);
}

static bool has_many_addresses(const struct kf_scan *scan, const struct kf_group *group)
{
    const char *first = NULL;
    for (size_t i = 0; i < scan->process_changes.count; i++) {
        const struct kf_process_change *change = &scan->process_changes.items[i];
        first = first || change->member->group != group ? first : change->address;
        if (change->member->group == group && !kf_text_equal(first, change->address))
            return true;
    }
    return false;
}

struct kf_set kf_groups_sharing_process(const struct kf_scan *scan, const struct kf_group *group)
{
    struct kf_map processes = {0};
    struct kf_set groups = {0};
    bool by_address = has_many_addresses(scan, group);
    for (size_t i = 0; i < scan->process_changes.count; i++) {
        const struct kf_process_change *change = &scan->process_changes.items[i];
        char *key = change->member->group == group ? process_key(change, by_address) : NULL;
        if (key)
            kf_map_put(&processes, kf_text_key(key), &processes);
        free(key);
    }
    for (size_t i = 0; i < scan->process_changes.count; i++) {
        const struct kf_process_change *change = &scan->process_changes.items[i];
        char *key = process_key(change, by_address);
        if (kf_map_get(&processes, kf_text_key(key)))
            kf_set_add(&groups, change->member->group);
        free(key);
    }
    kf_map_free(&processes, NULL);
    return groups;
}

struct walk {
    struct kf_scan *scan;
    const struct kf_group *group;
    struct kf_map running; /* a member of each process, by its key */
    kf_steps ends;         /* of processes whose instances no one has started again */
    int64_t changed_ms;    /* when a process first came or went, or 0 */
    bool has_launches;     /* so that no start need be inferred */
    size_t sorted;         /* how many steps there were before the walk added its own */
    int64_t ended_ms;      /* of the latest end that it has added, or 0 */
};

/* The index of the first of the sorted steps that is at that time or later. */
static size_t first_step_from(const struct walk *walk, int64_t at_ms)
{
    size_t low = 0;
    for (size_t high = walk->sorted; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (walk->scan->steps.items[middle]->at_ms < at_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool has_ended(const struct kf_scan *scan, const struct kf_process_change *change)
{
    const struct kf_outcome *outcome = &scan->analysis.outcome;
    if (change->is_undone || (scan->exited_ms && change->at_ms > scan->exited_ms - SURELY_GONE_MS))
        return false;
    if (change->pid > 0)
        return kf_map_get(&scan->gone, kf_number_key(&change->pid));
    return (outcome->stop_ms ? outcome->stop_ms : outcome->last_ms) - change->at_ms >
           SURELY_GONE_MS;
}

/* The end of the process explains its members' leaves and silences. Returns when it began. */
static int64_t drop_symptoms(const struct walk *walk, const struct kf_process_change *change)
{
    int64_t began_ms = change->at_ms;
    const struct kf_member *member = change->member;
    size_t end = first_step_from(walk, change->at_ms + SURELY_GONE_MS + 1);
    for (size_t i = first_step_from(walk, change->at_ms - SHUTDOWN_MS); i < end; i++) {
        struct kf_step *step = walk->scan->steps.items[i];
        bool is_leave = step->kind == KF_STEP_LEAVES && change->has_left;
        if (step->member != member || !step->is_inside ||
            (!is_leave && !json_object_get(step->keys, "kill")))
            continue;
        step->is_dropped = true;
        began_ms = is_leave ? KF_MIN(began_ms, step->at_ms) : began_ms;
    }
    return began_ms;
}

static void on_end(struct walk *walk, const struct kf_process_change *change, const char *key)
{
    int64_t at_ms = drop_symptoms(walk, change);
    if (!kf_map_get(&walk->running, kf_text_key(key)))
        return;
    kf_map_remove(&walk->running, kf_text_key(key));
    const char *or_else = change->has_left ? "evict" : "disconnect";
    struct kf_step *step = kf_scan_add(
        walk->scan,
        (struct kf_step){
            KF_STEP_FAULT, at_ms, change->member, .ends_process = true,
            .keys = json_pack("{s:s, s:s*}", "signal", change->has_left ? "TERM" : "KILL",
                              "or_else", walk->running.count ? or_else : NULL),
            .note =
                kf_strdup(change->has_left ? "It left, and its process ended."
                                           : "Its process ended without a word, as in a crash.")});
    walk->ended_ms = KF_MAX(walk->ended_ms, at_ms);
    if (!step->is_dropped && !walk->changed_ms)
        walk->changed_ms = at_ms;
}

static const struct kf_member *original_of(const struct kf_member *twin)
{
    for (size_t i = 0; twin->instance_id && twin->group->members.items[i] != twin; i++)
        if (kf_text_equal(twin->group->members.items[i]->instance_id, twin->instance_id))
            return twin->group->members.items[i];
    return NULL;
}

/* Twins take the instance id from each other in no order that a replay could keep. */
static void drop_order(const struct walk *walk, int64_t from_ms)
{
    for (size_t i = 0; i < walk->scan->steps.count; i++) {
        struct kf_step *step = walk->scan->steps.items[i];
        if (step->group == walk->group && step->at_ms >= from_ms &&
            (step->is_inside || (!kf_step_disturbs(step) && step->kind != KF_STEP_END)))
            step->is_dropped = true;
    }
}

static void on_arrival(struct walk *walk, const struct kf_process_change *change, const char *key)
{
    struct kf_scan *scan = walk->scan;
    const struct kf_member *original = original_of(change->member);
    bool is_new = !kf_map_get(&walk->running, kf_text_key(key));
    kf_map_put(&walk->running, kf_text_key(key), walk);
    if (original)
        drop_order(walk, change->at_ms);
    if (!is_new || walk->has_launches || !kf_scan_covers(scan, change->at_ms) ||
        (!walk->changed_ms && !original)) {
        scan->instances =
            walk->changed_ms || (scan->to_ms != KF_UNKNOWN && change->at_ms > scan->to_ms)
                ? scan->instances
                : walk->running.count;
        return;
    }
    int64_t at_ms = KF_MAX(change->at_ms - START_MS, scan->from_ms);
    if (walk->ended_ms < change->at_ms)
        at_ms = KF_MAX(at_ms, walk->ended_ms);
    size_t end = first_step_from(walk, change->at_ms);
    for (size_t i = first_step_from(walk, at_ms); i < end; i++) {
        const struct kf_step *step = scan->steps.items[i];
        if (step->group == walk->group && (step->ends_process || step->kind == KF_STEP_STABLE))
            at_ms = KF_MAX(at_ms, step->at_ms);
    }
    walk->changed_ms = walk->changed_ms ? walk->changed_ms : at_ms;
    kf_scan_add(scan,
                (struct kf_step){
                    KF_STEP_STARTS, at_ms, .group = walk->group, .twin_of = original,
                    .note = kf_strdup(original ? "A second process came with the same instance id."
                                               : NULL)});
}

/* A start that follows the end of a process starts that instance again. */
static void pair_starts(struct walk *walk)
{
    const struct kf_scan *scan = walk->scan;
    for (size_t i = 0; i < scan->steps.count; i++) {
        struct kf_step *step = scan->steps.items[i];
        if (step->is_dropped || (step->group && step->group != walk->group))
            continue;
        if (step->ends_process && step->member)
            KF_PUSH(&walk->ends, step);
        if (step->kind != KF_STEP_STARTS || step->twin_of || !walk->ends.count)
            continue;
        step->member = walk->ends.items[0]->member;
        step->restarts = walk->ends.items[0];
        KF_DROP_FIRST(&walk->ends, 1);
    }
}

void kf_processes_add_steps(struct kf_scan *scan, const struct kf_group *group)
{
    struct walk walk = {scan, group};
    bool by_address = has_many_addresses(scan, group);
    walk.has_launches = kf_scan_has_launches(scan);
    walk.sorted = scan->steps.count;
    for (size_t i = 0; i < scan->process_changes.count; i++) {
        const struct kf_process_change *change = &scan->process_changes.items[i];
        if (change->member->group != group)
            continue;
        char *key = process_key(change, by_address);
        if (change->is_arrival)
            on_arrival(&walk, change, key);
        else if (has_ended(scan, change))
            on_end(&walk, change, key);
        free(key);
    }
    kf_scan_sort(scan);
    pair_starts(&walk);
    kf_map_free(&walk.running, NULL);
    free(walk.ends.items);
}

void kf_processes_free(struct kf_scan *scan)
{
    for (size_t i = 0; i < scan->process_changes.count; i++) {
        free(scan->process_changes.items[i].address);
        free(scan->process_changes.items[i].client_key);
    }
    free(scan->process_changes.items);
    kf_map_free(&scan->last_changes, free);
    kf_map_free(&scan->gone, NULL);
}
