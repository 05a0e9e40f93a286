#include "replay/plan.h"

#include <stdlib.h>

#include "base/text.h"
#include "replay/selection.h"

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
static const char *const KIND_NAMES[] = {KF_MOMENT_KINDS(KIND_NAME)};

struct writer {
    struct kf_plan *plan;
    const struct kf_survey *survey;
    json_t *steps;
    const struct kf_moment *before; /* the last step, or NULL */
    int64_t before_ms;              /* when that was done */
    int64_t ids;
    size_t faults_in_force;
    size_t present;      /* at the last calm, and those that have joined since */
    kf_members departed; /* whom the replay has put out, and whose place no one has taken */
};

static json_int_t number_of(struct kf_plan *plan, const struct kf_member *member)
{
    for (size_t i = 0; i < plan->cast.count; i++)
        if (plan->cast.items[i] == member)
            return (json_int_t)i + 1;
    KF_PUSH(&plan->cast, member);
    return (json_int_t)plan->cast.count;
}

static void set_time(json_t *step, const char *key, int64_t ms)
{
    json_object_set_new(step, key, kf_time_json(ms < 1000 ? ms / 10 * 10 : ms / 100 * 100));
}

/* As `divides` in scripts/kafault/replay/catch.lua. */
static bool begins_phase(const struct kf_moment *moment, const struct kf_member *member)
{
    if (moment->kind == KF_MOMENT_JOINS)
        return moment->member == member;
    return !kf_moment_is_reaction(moment);
}

/* How many calls like its own came before it, since the phase began. */
static json_int_t count_earlier_calls(const struct kf_survey *survey, size_t index)
{
    const struct kf_moment *fault = survey->moments.items[index];
    json_int_t count = 0;
    while (index-- > 0) {
        const struct kf_moment *earlier = survey->moments.items[index];
        if (kf_moment_is_step(earlier) && begins_phase(earlier, fault->member)) {
            /* The request that it joined with is the phase's start, not a call in it. */
            count -= earlier->kind == KF_MOMENT_JOINS && earlier->api == fault->api &&
                     !fault->on_response && count;
            break;
        }
        count += earlier->kind == KF_MOMENT_CALLS && !earlier->is_dropped &&
                 earlier->api == fault->api && earlier->on_response == fault->on_response &&
                 (!fault->member || earlier->member == fault->member);
    }
    return count;
}

static void describe_downtime(const struct kf_group *group, const struct kf_moment *moment,
                              json_t *step)
{
    int64_t broker = json_integer_value(json_object_get(moment->keys, "broker"));
    int64_t until_ms = moment->last_ms;
    bool coordinated = false;
    for (size_t i = 0; i < group->coordinators.count; i++) {
        const struct kf_coordinator *coordinator = &group->coordinators.items[i];
        /* A broker that stops in good order has handed on its groups a moment earlier. */
        if (coordinator->from_ms <= moment->at_ms)
            coordinated = coordinator->broker == broker;
        else if (coordinated)
            until_ms = KF_MIN(until_ms, coordinator->from_ms);
    }
    if (coordinated)
        json_object_set_new(step, "broker", json_string("coordinator"));
    else
        json_object_set_new(step, "optional", json_true());
    set_time(step, "duration", KF_MAX(until_ms - moment->at_ms, LEAD_MS));
}

static void describe_calm(struct writer *writer, const struct kf_moment *moment,
                          const struct kf_moment *next, json_t *step)
{
    struct kf_plan *plan = writer->plan;
    for (size_t i = 0; i < moment->members.count; i++)
        number_of(plan, moment->members.items[i]);
    writer->present = moment->members.count;
    json_object_set_new(step, "members", json_integer((json_int_t)moment->members.count));
    bool opens = !writer->before || writer->before->is_prologue;
    if (opens && moment->leader && moment->members.count > 1)
        json_object_set_new(step, "leader", json_integer(number_of(plan, moment->leader)));
    if (moment->fetching_ms && next && moment->fetching_ms <= next->at_ms &&
        !kf_moment_is_reaction(next))
        json_object_set_new(step, "fetching", json_true());
}

/* `wait` keeps a step back; `within` lets it be late. */
static void describe_timing(const struct writer *writer, const struct kf_moment *moment,
                            json_t *step)
{
    if (!writer->before || moment->is_prologue || writer->before->is_prologue)
        return;
    int64_t gap_ms = moment->at_ms - writer->before_ms;
    bool is_commit = moment->kind == KF_MOMENT_SENDS && moment->api->key == KF_API_OFFSET_COMMIT;
    if (moment->kind == KF_MOMENT_STABLE || kf_moment_is_reaction(moment)) {
        if (is_commit && !moment->matters)
            set_time(step, "within", KF_MIN(gap_ms, BRIEF_MS) + COMMIT_SLACK_MS);
        else if (gap_ms > BRIEF_MS)
            set_time(step, "within", gap_ms * 3 / 2 + SLACK_MS);
        return;
    }
    if (writer->before->kind == KF_MOMENT_STABLE && !writer->faults_in_force)
        gap_ms = KF_MIN(gap_ms, LONGEST_CALM_MS);
    gap_ms -= moment->kind == KF_MOMENT_FAULT && moment->api ? LEAD_MS : 0;
    if (gap_ms >= LEAD_MS)
        set_time(step, "wait", gap_ms);
    if (moment->is_optional && moment->kind == KF_MOMENT_FAULT)
        set_time(step, "within", 1000);
}

static void note_departures(struct writer *writer, const struct kf_moment *moment, json_t *step)
{
    kf_members *departed = &writer->departed;
    if (moment->kind == KF_MOMENT_JOINS && departed->count) {
        json_object_set_new(step, "replaces",
                            json_integer(number_of(writer->plan, departed->items[0])));
        KF_SWAP_REMOVE(departed, 0);
    }
    bool puts_out = moment->kind == KF_MOMENT_LEAVES || json_object_get(moment->keys, "kill");
    if (puts_out && !moment->is_injected && !moment->id)
        KF_PUSH(departed, moment->member);
}

static void write_step(struct writer *writer, size_t index, const struct kf_moment *next)
{
    const struct kf_moment *moment = writer->survey->moments.items[index];
    json_t *step = json_pack("{s:s, s:s*}", "kind", KIND_NAMES[moment->kind], "note", moment->note);
    if (moment->member)
        json_object_set_new(step, "member", json_integer(number_of(writer->plan, moment->member)));
    json_object_update(step, moment->keys);
    json_int_t earlier = moment->kind == KF_MOMENT_FAULT && kf_moment_is_reaction(moment)
                             ? count_earlier_calls(writer->survey, index)
                             : 0;
    if (earlier)
        json_object_set_new(step, "skip", json_integer(earlier));
    if (moment->kind == KF_MOMENT_SENDS)
        json_object_set_new(step, "api", json_string(moment->api->name));
    if (moment->matters && moment->may_race && writer->before && writer->before->member &&
        writer->before->member != moment->member && writer->before->api &&
        kf_api_is(writer->before->api, KF_STIRS_GROUP))
        json_object_set_new(step, "races", json_true());
    if (moment->kind == KF_MOMENT_STABLE)
        describe_calm(writer, moment, next, step);
    if (moment->kind == KF_MOMENT_DOWN)
        describe_downtime(writer->plan->group, moment, step);
    note_departures(writer, moment, step);
    writer->present += moment->kind == KF_MOMENT_JOINS && !json_object_get(step, "replaces");
    writer->plan->most_members = KF_MAX(writer->plan->most_members, writer->present);
    int64_t id = moment->begun ? moment->begun->id : moment->id;
    if (id)
        json_object_set_new(step, "id", json_integer(id));
    describe_timing(writer, moment, step);
    if (moment->is_optional)
        json_object_set_new(step, "optional", json_true());

    writer->faults_in_force += (size_t)(moment->id != 0) - (size_t)(moment->begun != NULL);
    writer->before = moment;
    writer->before_ms = json_object_get(step, "fetching") ? moment->fetching_ms : moment->at_ms;
    json_array_append_new(writer->steps, step);
}

static const char *own_name(const struct kf_member *member)
{
    const char *client_id = member->client ? member->client->client_id : NULL;
    return member->instance_id ? member->instance_id : client_id ? client_id : "";
}

/* NULL if no name tells members apart. */
static json_t *list_names(const kf_members *cast)
{
    json_t *names = json_array();
    bool helps = false;
    for (size_t i = 0; i < cast->count; i++) {
        const char *name = own_name(cast->items[i]);
        for (size_t j = 0; j < cast->count; j++)
            name = j != i && kf_text_equal(own_name(cast->items[j]), name) ? "" : name;
        helps |= *name && cast->count > 1;
        json_array_append_new(names, json_string(name));
    }
    if (!helps)
        json_decref(names);
    return helps ? names : NULL;
}

/* For as long as it took to go wrong, or the command to end by itself, and some more. */
static int64_t linger_ms(const struct kf_survey *survey, int64_t last_step_ms)
{
    int64_t settle_ms = survey->story.outcome.checks.all[0].settle_ms;
    int64_t tail_ms = KF_MAX(survey->failed_ms, survey->exited_ms) - last_step_ms;
    if (survey->exited_ms && !survey->story.outcome.commands.items[0].status)
        tail_ms *= 2;
    return KF_MIN(KF_MAX(tail_ms, settle_ms) + BRIEF_MS, LONGEST_LINGER_MS);
}

static void write_steps(struct writer *writer)
{
    const kf_moments *moments = &writer->survey->moments;
    for (size_t i = 0; i < moments->count; i++) {
        struct kf_moment *end = moments->items[i];
        if (kf_moment_is_step(end) && end->begun)
            end->begun->id = ++writer->ids;
    }
    for (size_t i = 0, next; i < moments->count; i = next) {
        for (next = i + 1; next < moments->count && !kf_moment_is_step(moments->items[next]);)
            next++;
        if (kf_moment_is_step(moments->items[i]))
            write_step(writer, i, next < moments->count ? moments->items[next] : NULL);
    }
}

bool kf_plan_make(struct kf_plan *plan, struct kf_survey *survey, const char *group_id,
                  struct kf_error *error)
{
    if (survey->obstacle)
        return KF_FAIL(error, "%s", survey->obstacle);
    plan->group = kf_select_group(survey, group_id, error);
    if (!plan->group)
        return false;
    kf_select_moments(survey, plan->group);
    struct writer writer = {plan, survey, json_array()};
    write_steps(&writer);
    free(writer.departed.items);
    plan->most_members = plan->most_members ? plan->most_members : plan->cast.count;
    plan->script = json_pack("{s:s*, s:o*, s:o}", "group",
                             survey->story.model.groups.count > 1 ? plan->group->id : NULL,
                             "members", list_names(&plan->cast), "steps", writer.steps);
    set_time(plan->script, "linger", linger_ms(survey, writer.before_ms));
    size_t count = json_array_size(writer.steps);
    return count <= MOST_STEPS ||
           KF_FAIL(error, "that would take %zu steps; cut one incident out with --from and --to",
                   count);
}

void kf_plan_free(struct kf_plan *plan)
{
    json_decref(plan->script);
    free(plan->cast.items);
}
