#include "replay/plan.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "replay/processes.h"
#include "replay/selection.h"
#include "replay/surroundings.h"

enum {
    /* Armed this much early, a fault meets the same one of a recurring call. */
    LEAD_MS = 100,
    LONGEST_CALM_MS = 10000,
    /* Waits up to this are within any step's patience. */
    BRIEF_MS = 2000,
    SLACK_MS = 5000,
    COMMIT_SLACK_MS = 300,
    LONGEST_LINGER_MS = 300000,
    MOST_STEPS = 5000,
};

#define KIND_NAME(constant, name) name,
static const char *const KIND_NAMES[] = {KF_STEP_KINDS(KIND_NAME)};

struct writer {
    struct kf_plan *plan;
    const struct kf_scan *scan;
    json_t *entries;
    const struct kf_step *before; /* the last step, or NULL */
    int64_t before_ms;            /* when that was done */
    int64_t down_until_ms;
    int64_t ids;
    size_t faults_in_force;
    size_t present;      /* at the last calm, and those that have joined since */
    kf_members departed; /* whom the replay has put out, and whose place no one has taken */
};

static json_int_t number_of(struct kf_plan *plan, const struct kf_member *member)
{
    for (size_t i = 0; i < plan->members.count; i++)
        if (plan->members.items[i] == member)
            return (json_int_t)i + 1;
    KF_PUSH(&plan->members, member);
    return (json_int_t)plan->members.count;
}

static void set_time(json_t *entry, const char *key, int64_t ms)
{
    json_object_set_new(entry, key, kf_time_json(ms < 1000 ? ms / 10 * 10 : ms / 100 * 100));
}

/* As `divides` in scripts/kafault/replay/matcher.lua. */
static bool begins_phase(const struct kf_step *step, const struct kf_member *member)
{
    if (step->kind == KF_STEP_JOINS)
        return step->member == member;
    return !kf_step_is_reaction(step);
}

/* How many calls like its own came before it, since the phase began. */
static json_int_t count_earlier_calls(const struct kf_scan *scan, size_t index)
{
    const struct kf_step *fault = scan->steps.items[index];
    json_int_t count = 0;
    while (index-- > 0) {
        const struct kf_step *earlier = scan->steps.items[index];
        if (kf_step_is_played(earlier) && begins_phase(earlier, fault->member)) {
            /* The request that it joined with is the phase's start, not a call in it. */
            count -= earlier->kind == KF_STEP_JOINS && earlier->api == fault->api &&
                     !fault->on_response && count;
            break;
        }
        count += earlier->kind == KF_STEP_CALLS && !earlier->is_dropped &&
                 earlier->api == fault->api && earlier->on_response == fault->on_response &&
                 (!fault->member || earlier->member == fault->member);
    }
    return count;
}

static void describe_downtime(const struct kf_group *group, const struct kf_step *step,
                              json_t *entry)
{
    int64_t broker = kf_json_number(step->keys, "broker");
    int64_t until_ms = step->last_ms;
    bool is_all = kf_json_text(step->keys, "broker");
    bool coordinated = false;
    for (size_t i = 0; !is_all && i < group->coordinators.count; i++) {
        const struct kf_coordinator *coordinator = &group->coordinators.items[i];
        /* A broker that stops in good order has handed on its groups a step earlier. */
        if (coordinator->from_ms <= step->at_ms)
            coordinated = coordinator->broker == broker;
        else if (coordinated)
            until_ms = KF_MIN(until_ms, coordinator->from_ms);
    }
    if (coordinated)
        json_object_set_new(entry, "broker", json_string("coordinator"));
    else if (!is_all)
        json_object_set_new(entry, "optional", json_true());
    set_time(entry, "duration", KF_MAX(until_ms - step->at_ms, LEAD_MS));
}

/* A fresh group may have another coordinator, and an outage must then hit or spare that one. */
static void note_coordinator(const struct kf_group *group, const struct kf_step *step,
                             json_t *entry)
{
    const char *outage = kf_json_text(step->keys, "outage");
    if (!json_object_get(step->keys, "outage") || kf_text_equal(outage, "all") ||
        kf_text_equal(outage, "coordinator"))
        return;
    for (size_t i = 0; i < group->coordinators.count; i++)
        if (group->coordinators.items[i].from_ms <= step->at_ms)
            json_object_set_new(entry, "coordinator",
                                json_integer(group->coordinators.items[i].broker));
}

static void describe_calm(struct writer *writer, const struct kf_step *step,
                          const struct kf_step *next, json_t *entry)
{
    struct kf_plan *plan = writer->plan;
    for (size_t i = 0; i < step->members.count; i++)
        number_of(plan, step->members.items[i]);
    if (step->group == plan->group)
        writer->present = step->members.count;
    json_object_set_new(entry, "members", json_integer((json_int_t)step->members.count));
    bool opens = !writer->before || writer->before->is_prologue;
    if (opens && !writer->scan->is_unforced && step->leader && step->members.count > 1)
        json_object_set_new(entry, "leader", json_integer(number_of(plan, step->leader)));
    if (step->fetching_ms && next && step->fetching_ms <= next->at_ms && !kf_step_is_reaction(next))
        json_object_set_new(entry, "fetching", json_true());
}

/* `wait` keeps a step back; `within` lets it be late. */
/* Under the fault before it, its call may soon cease, as commits do once fetches come back empty.
 */
static bool was_armed_with(const struct kf_step *step, const struct kf_step *before)
{
    return before->kind == KF_STEP_FAULT && !json_object_get(before->keys, "times") &&
           step->armed_ms && step->armed_ms <= before->at_ms;
}

static void describe_timing(const struct writer *writer, const struct kf_step *step, json_t *entry)
{
    if (!writer->before || step->is_prologue || writer->before->is_prologue)
        return;
    int64_t gap_ms = step->at_ms - writer->before_ms;
    bool is_commit = step->kind == KF_STEP_SENDS && step->api->key == KF_API_OFFSET_COMMIT;
    if (step->kind == KF_STEP_STABLE || kf_step_is_reaction(step)) {
        if (is_commit && !step->matters)
            set_time(entry, "within", KF_MIN(gap_ms, BRIEF_MS) + COMMIT_SLACK_MS);
        else if (gap_ms > BRIEF_MS)
            set_time(entry, "within", gap_ms * 3 / 2 + SLACK_MS);
        return;
    }
    if (writer->before->kind == KF_STEP_STABLE && !writer->faults_in_force)
        gap_ms = KF_MIN(gap_ms, LONGEST_CALM_MS);
    gap_ms -= step->kind == KF_STEP_FAULT && step->api ? LEAD_MS : 0;
    if (gap_ms >= LEAD_MS)
        set_time(entry, "wait", gap_ms);
    if (gap_ms >= LEAD_MS && was_armed_with(step, writer->before))
        json_object_set_new(entry, "early", json_true());
    if (step->is_optional && step->kind == KF_STEP_FAULT)
        set_time(entry, "within", 1000);
}

static void note_departures(struct writer *writer, const struct kf_step *step, json_t *entry)
{
    kf_members *departed = &writer->departed;
    if (step->kind == KF_STEP_JOINS && departed->count) {
        json_object_set_new(entry, "replaces",
                            json_integer(number_of(writer->plan, departed->items[0])));
        KF_SWAP_REMOVE(departed, 0);
    }
    bool puts_out = step->kind == KF_STEP_LEAVES || json_object_get(step->keys, "kill") ||
                    json_object_get(step->keys, "or_else");
    if (puts_out && !step->is_injected && !step->id)
        KF_PUSH(departed, step->member);
}

static void note_broker(const struct kf_plan *plan, const struct kf_step *step)
{
    static const char *const keys[] = {"broker", "stop_broker", "kill_broker"};
    const char *outage = kf_json_text(step->keys, "outage");
    int64_t id;
    for (size_t i = 0; step->is_injected && i < KF_COUNT(keys); i++)
        if (json_object_get(step->keys, keys[i]))
            json_array_append(plan->brokers, json_object_get(step->keys, keys[i]));
    if (outage && kf_text_to_integer(outage, 0, INT32_MAX, &id))
        json_array_append_new(plan->brokers, json_integer(id));
}

static void write_step(struct writer *writer, size_t index, const struct kf_step *next)
{
    const struct kf_step *step = writer->scan->steps.items[index];
    json_t *entry = json_pack("{s:s, s:s*}", "kind", KIND_NAMES[step->kind], "note", step->note);
    if (step->member)
        json_object_set_new(entry, "member", json_integer(number_of(writer->plan, step->member)));
    json_object_update(entry, step->keys);
    if (step->twin_of)
        json_object_set_new(entry, "twin_of", json_integer(number_of(writer->plan, step->twin_of)));
    for (size_t g = 1; !step->member && !step->begun && g < writer->plan->groups.count; g++)
        if (step->group == writer->plan->groups.items[g])
            json_object_set_new(entry, "group", json_integer((json_int_t)g + 1));
    note_broker(writer->plan, step);
    json_int_t earlier = step->kind == KF_STEP_FAULT && kf_step_is_reaction(step)
                             ? count_earlier_calls(writer->scan, index)
                             : 0;
    if (earlier)
        json_object_set_new(entry, "skip", json_integer(earlier));
    if (step->kind == KF_STEP_SENDS)
        json_object_set_new(entry, "api", json_string(step->api->name));
    if (step->matters && step->may_race && writer->before && writer->before->member &&
        writer->before->member != step->member && writer->before->api &&
        kf_api_is(writer->before->api, KF_AFFECTS_GROUP))
        json_object_set_new(entry, "races", json_true());
    if (step->kind == KF_STEP_STABLE)
        describe_calm(writer, step, next, entry);
    if (step->kind == KF_STEP_DOWN)
        describe_downtime(writer->plan->group, step, entry);
    if (step->kind == KF_STEP_FAULT)
        note_coordinator(json_object_get(entry, "group") ? step->group : writer->plan->group, step,
                         entry);
    note_departures(writer, step, entry);
    writer->present += step->kind == KF_STEP_JOINS && !json_object_get(entry, "replaces");
    writer->plan->most_members = KF_MAX(writer->plan->most_members, writer->present);
    int64_t id = step->begun ? step->begun->id : step->id;
    if (id)
        json_object_set_new(entry, "id", json_integer(id));
    describe_timing(writer, step, entry);
    if (step->is_optional)
        json_object_set_new(entry, "optional", json_true());

    writer->faults_in_force += (size_t)(step->id != 0) - (size_t)(step->begun != NULL);
    writer->before = step;
    writer->before_ms = json_object_get(entry, "fetching") ? step->fetching_ms : step->at_ms;
    if (step->kind == KF_STEP_DOWN)
        writer->down_until_ms = KF_MAX(writer->down_until_ms, step->last_ms);
    json_array_append_new(writer->entries, entry);
}

static const char *own_name(const struct kf_member *member)
{
    const char *client_id = member->client ? member->client->client_id : NULL;
    return member->instance_id ? member->instance_id : client_id ? client_id : "";
}

/* NULL if no name tells members apart. */
static json_t *list_names(const kf_members *members)
{
    json_t *names = json_array();
    bool helps = false;
    for (size_t i = 0; i < members->count; i++) {
        const char *name = own_name(members->items[i]);
        for (size_t j = 0; j < members->count; j++)
            name = j != i && members->items[j]->group == members->items[i]->group &&
                           kf_text_equal(own_name(members->items[j]), name)
                       ? ""
                       : name;
        helps |= *name && members->count > 1;
        json_array_append_new(names, json_string(name));
    }
    if (!helps)
        json_decref(names);
    return helps ? names : NULL;
}

/* For as long as it took to go wrong, or the command to end by itself, and some more. */
static int64_t linger_ms(const struct writer *writer)
{
    const struct kf_scan *scan = writer->scan;
    int64_t settle_ms = scan->analysis.outcome.checks.all[0].settle_ms;
    int64_t tail_ms = KF_MAX(scan->failed_ms, scan->exited_ms) - writer->before_ms;
    if (scan->exited_ms && !scan->analysis.outcome.commands.items[0].status)
        tail_ms *= 2;
    tail_ms = KF_MIN(KF_MAX(tail_ms, settle_ms) + BRIEF_MS, LONGEST_LINGER_MS);
    const char *kind;
    json_t *at_ms;
    json_object_foreach (json_object_get(scan->diagnosed, writer->plan->group->id), kind, at_ms)
        tail_ms =
            KF_MAX(tail_ms, (json_integer_value(at_ms) - writer->before_ms) * 3 / 2 + SLACK_MS);
    return KF_MAX(tail_ms, writer->down_until_ms - writer->before_ms + BRIEF_MS);
}

static json_t *list_topics(const struct kf_group *group)
{
    json_t *topics = json_array();
    const struct kf_member *member = group->members.count ? group->members.items[0] : NULL;
    for (size_t i = 0; member && i < member->topics.count; i++)
        json_array_append_new(topics, json_string(member->topics.items[i]->name));
    return topics;
}

/* By their topics, groups that have other ids can be told apart. */
static json_t *list_groups(const struct kf_plan *plan)
{
    json_t *groups = json_array();
    for (size_t g = 0; g < plan->groups.count; g++) {
        const struct kf_group *group = plan->groups.items[g];
        json_t *numbers = json_array();
        for (size_t i = 0; i < plan->members.count; i++)
            if (plan->members.items[i]->group == group)
                json_array_append_new(numbers, json_integer((json_int_t)i + 1));
        json_array_append_new(groups, json_pack("{s:s, s:o, s:o}", "id", group->id, "topics",
                                                list_topics(group), "members", numbers));
    }
    return groups;
}

static void add_diagnoses(const struct kf_plan *plan, const struct kf_scan *scan)
{
    json_t *kinds = json_array();
    const char *kind;
    json_t *unused;
    json_object_foreach (json_object_get(scan->diagnosed, plan->group->id), kind, unused)
        json_array_append_new(kinds, json_string(kind));
    json_object_set_new(plan->script, "unforced", kinds);
    if (plan->group->has_read)
        json_object_set_new(plan->script, "reads", json_true());
}

static void write_steps(struct writer *writer)
{
    const kf_steps *steps = &writer->scan->steps;
    for (size_t i = 0; i < steps->count; i++) {
        struct kf_step *end = steps->items[i];
        if (kf_step_is_played(end) && end->begun)
            end->begun->id = ++writer->ids;
    }
    for (size_t i = 0, next; i < steps->count; i = next) {
        for (next = i + 1; next < steps->count && !kf_step_is_played(steps->items[next]);)
            next++;
        if (kf_step_is_played(steps->items[i]))
            write_step(writer, i, next < steps->count ? steps->items[next] : NULL);
    }
}

bool kf_plan_make(struct kf_plan *plan, struct kf_scan *scan, const char *group_id,
                  struct kf_error *error)
{
    if (scan->obstacle)
        return KF_FAIL(error, "%s", scan->obstacle);
    plan->group = kf_select_group(scan, group_id, error);
    if (!plan->group)
        return false;
    plan->groups = kf_select_siblings(scan, plan->group);
    plan->brokers = json_array();
    kf_processes_add_steps(scan, plan->group);
    /* The others are still listed, so that none is taken for it. */
    kf_select_steps(scan, &(kf_groups){plan->groups.items, group_id ? 1 : plan->groups.count});
    size_t count = 0;
    for (size_t i = 0; i < scan->steps.count; i++)
        count += kf_step_is_played(scan->steps.items[i]);
    if (count > MOST_STEPS)
        return KF_FAIL(
            error, "that would take %zu steps; cut one incident out with --from and --to", count);
    struct writer writer = {plan, scan, json_array()};
    write_steps(&writer);
    free(writer.departed.items);
    plan->most_members = plan->most_members ? plan->most_members : plan->members.count;
    bool are_readers = plan->group->protocol == KF_PROTOCOL_ASSIGN;
    bool needs_id = scan->analysis.model.groups.count > !are_readers || plan->group->has_no_id;
    plan->script =
        json_pack("{s:s*, s:o*, s:o*, s:o*, s:o}", "group", needs_id ? plan->group->id : NULL,
                  "groups", needs_id && !are_readers ? list_groups(plan) : NULL, "readers",
                  are_readers ? json_true() : NULL, "members", list_names(&plan->members), "steps",
                  writer.entries);
    if (scan->is_unforced)
        add_diagnoses(plan, scan);
    set_time(plan->script, "linger", linger_ms(&writer));
    kf_restore_token(scan, plan->script);
    return true;
}

void kf_plan_free(struct kf_plan *plan)
{
    json_decref(plan->script);
    json_decref(plan->brokers);
    free(plan->members.items);
    free(plan->groups.items);
}
