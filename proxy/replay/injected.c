#include "replay/injected.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "fault/rule.h"
#include "replay/patch.h"

/* A rule that picks its calls gets a step for each of so many hits, and past that, one for all. */
enum { MOST_SINGLE_HITS = 10 };

struct armed {
    int64_t id;
    struct kf_rule rule;
    int64_t armed_ms;
    int64_t hits;
    int64_t first_hit_ms;
    bool apis_hit[KF_API_COUNT];
    kf_steps open; /* that its end, or a release, would end */
};

/* Whether it passes over calls that match, so that only its hits tell which it wants. */
static bool picks(const struct armed *armed)
{
    return armed->rule.when || armed->rule.every > 1 || armed->rule.chance < 1;
}

static bool is_replayed_by_call(const struct kf_rule *rule)
{
    return kf_rule_is_for_calls(rule) && rule->api_names;
}

/* The step itself says when, and for whom. */
static json_t *keys_of(const struct kf_rule *rule)
{
    static const char *const left_out[] = {"group", "member", "after", "optional",
                                           "when",  "edit",   "skip"};
    json_t *keys = json_copy(rule->spelling);
    for (size_t i = 0; i < KF_COUNT(left_out); i++)
        json_object_del(keys, left_out[i]);
    return keys;
}

static struct kf_step *add(struct kf_scan *scan, struct armed *armed, struct kf_step step)
{
    step.kind = KF_STEP_FAULT;
    step.is_injected = true;
    step.ends_process =
        armed->rule.signal == KF_SIGNAL_TERM || armed->rule.signal == KF_SIGNAL_KILL;
    step.keys = keys_of(&armed->rule);
    step.group = kf_model_group(&scan->analysis.model, armed->rule.group);
    struct kf_step *added = kf_scan_add(scan, step);
    if (!added->is_dropped)
        KF_PUSH(&armed->open, added);
    return added;
}

static void end_open(struct kf_scan *scan, struct armed *armed, int64_t at_ms)
{
    for (size_t i = 0; i < armed->open.count; i++) {
        struct kf_step *begun = armed->open.items[i];
        if (!json_object_get(begun->keys, "times") || armed->rule.hold ||
            armed->rule.drop == KF_DROP_STALL) {
            json_object_del(begun->keys, "duration");
            kf_scan_add_end(scan, begun, at_ms);
        }
    }
    armed->open.count = 0;
}

static void on_end(struct kf_scan *scan, struct armed *armed, int64_t at_ms)
{
    const struct kf_rule *rule = &armed->rule;
    bool ran_out = rule->duration_ms >= 0 && armed->first_hit_ms >= scan->from_ms &&
                   at_ms >= armed->first_hit_ms + rule->duration_ms - 1;
    bool is_instant = (rule->signal && rule->signal != KF_SIGNAL_STOP) || kf_rule_real_topic(rule);
    if (!is_instant && !(ran_out && !picks(armed)))
        end_open(scan, armed, at_ms);
}

void kf_injected_on_fault(struct kf_scan *scan, const struct kf_event *event)
{
    struct kf_bytes key = kf_number_key(&event->fault.id);
    struct armed *armed = kf_map_get(&scan->faults, key);
    struct kf_rule rule;
    struct kf_error error;
    if (!armed && event->type == KF_EVENT_FAULT &&
        !kf_text_equal(event->fault.action, KF_ACTION_COUNT)) {
        if (kf_rule_parse(event->fault.rule, &rule, &error)) {
            armed = kf_alloc(sizeof *armed);
            *armed = (struct armed){event->fault.id, rule, event->at_ms};
            kf_map_put(&scan->faults, key, armed);
        } else if (!scan->obstacle) {
            scan->obstacle = kf_format("fault %" PRId64 ": %s", event->fault.id, error.message);
        }
    } else if (armed && event->type == KF_EVENT_FAULT_END) {
        on_end(scan, armed, event->at_ms);
    } else if (armed && event->type == KF_EVENT_HIT) {
        const struct kf_group *group = kf_model_group(&scan->analysis.model, event->fault.group);
        const char *name = armed->rule.member && group ? event->fault.member : NULL;
        armed->first_hit_ms = armed->first_hit_ms ? armed->first_hit_ms : event->at_ms;
        if (!is_replayed_by_call(&armed->rule) && !armed->open.count &&
            event->at_ms >= scan->from_ms)
            add(scan, armed,
                (struct kf_step){.at_ms = event->at_ms,
                                 .member =
                                     name ? kf_map_get(&group->members_by_name, kf_text_key(name))
                                          : NULL});
        scan->needs_local_cluster |=
            kf_rule_is_for_real_brokers(&armed->rule) && kf_scan_covers(scan, event->at_ms);
        if (!scan->injected_ms && !armed->rule.edit)
            scan->injected_ms = event->at_ms;
    }
}

static void list_apis(const struct armed *armed, struct kf_step *step)
{
    struct kf_buffer names = {0};
    for (int key = 0; key < KF_API_COUNT; key++)
        if (armed->apis_hit[key])
            kf_buffer_printf(&names, "%s%s", names.size ? "," : "", kf_apis[key].name);
    json_object_set_new(step->keys, "api", json_string(kf_buffer_text(&names)));
    kf_buffer_free(&names);
}

/* The first step comes to stand for this hit too. */
static void widen(struct armed *armed, const struct kf_member *sender)
{
    struct kf_step *first = armed->open.items[0];
    const struct kf_rule *rule = &armed->rule;
    for (size_t i = 1; i < armed->open.count; i++) {
        armed->open.items[i]->is_dropped = true;
        first->member = armed->open.items[i]->member == first->member ? first->member : NULL;
    }
    armed->open.count = 1;
    first->member = sender == first->member ? sender : NULL;
    json_t *keys = keys_of(rule);
    json_t *patch = json_object_get(first->keys, "patch");
    if (patch)
        json_object_set(keys, "patch", patch);
    json_decref(first->keys);
    first->keys = keys;
    list_apis(armed, first);
    if (kf_api_is(first->api, KF_COORDINATES))
        json_object_del(keys, "broker");
    if (rule->when && !first->note)
        first->note = kf_strdup("The recorded rule had a condition of its own, which is not kept.");
}

static void on_hit(struct kf_scan *scan, struct armed *armed, struct kf_step hit)
{
    armed->apis_hit[hit.api->key] = true;
    armed->hits++;
    bool is_single = picks(armed) && armed->hits <= MOST_SINGLE_HITS;
    if (armed->open.count && !is_single) {
        widen(armed, hit.member);
        return;
    }
    if (!picks(armed) && armed->hits == 1 && armed->rule.after_ms <= 0 && armed->rule.skip <= 0)
        hit.armed_ms = armed->armed_ms;
    struct kf_step *step = add(scan, armed, hit);
    json_object_set_new(step->keys, "api", json_string(hit.api->name));
    if (kf_api_is(hit.api, KF_COORDINATES))
        json_object_del(step->keys, "broker");
    if (is_single) {
        json_object_del(step->keys, "chance");
        json_object_del(step->keys, "every");
        json_object_del(step->keys, "duration");
        json_object_set_new(step->keys, "times", json_integer(1));
    }
}

static void note_edit(struct kf_scan *scan, const struct armed *armed,
                      const struct kf_call_event *call, enum kf_stage stage)
{
    struct kf_step *step = armed->open.items[armed->open.count - 1];
    const struct kf_message *before = call->messages[stage];
    const struct kf_message *after = call->messages[stage + 1];
    struct kf_error error;
    json_t *patch = NULL;
    if (json_object_get(step->keys, "patch") || scan->obstacle)
        return;
    if (!before || !after || before->api != after->api)
        kf_error_set(&error, "the fields of %s are not recorded", step->api->name);
    else
        patch = kf_patch_between(before, after, &error);
    if (!patch)
        scan->obstacle = kf_format("the edit of fault %" PRId64 " cannot be made again: %s; run "
                                   "its own script instead",
                                   armed->id, error.message);
    else if (json_array_size(patch))
        json_object_set(step->keys, "patch", patch);
    if (json_array_size(patch) && !scan->injected_ms)
        scan->injected_ms = step->at_ms;
    json_decref(patch);
}

void kf_injected_on_call(struct kf_scan *scan, const struct kf_call_event *call,
                         const struct kf_member *sender)
{
    const int64_t *ids = call->faults.items;
    for (size_t i = 0; i < call->faults.count; i++) {
        struct armed *armed = kf_map_get(&scan->faults, kf_number_key(&ids[i]));
        if (!armed || !is_replayed_by_call(&armed->rule))
            continue;
        bool on_response = armed->rule.on == KF_ON_RESPONSE;
        enum kf_stage stage = on_response ? KF_ANSWERED : KF_RECEIVED;
        int64_t hit_ms = call->stage_ms[stage];
        if (hit_ms >= scan->from_ms && call->first_new_stage <= (int64_t)stage)
            on_hit(scan, armed,
                   (struct kf_step){
                       .at_ms = hit_ms, sender, kf_api_by_key((int)call->key), on_response});
        int64_t let_go_ms = call->stage_ms[stage + 1];
        if (!let_go_ms || call->first_new_stage > (int64_t)stage + 1 || !armed->open.count)
            continue;
        if (armed->rule.edit)
            note_edit(scan, armed, call, stage);
        if (armed->rule.hold)
            end_open(scan, armed, let_go_ms);
    }
}

/* An edit that only looked, as scripts' edits often do, is no fault. */
void kf_injected_end(struct kf_scan *scan)
{
    for (size_t i = 0; i < scan->steps.count; i++) {
        struct kf_step *step = scan->steps.items[i];
        bool does_something =
            !step->is_injected || !step->api || json_object_get(step->keys, "patch");
        for (size_t j = 0; j < KF_ACTION_KINDS; j++)
            does_something |= json_object_get(step->keys, KF_ACTION_WORDS[j]) != NULL;
        step->is_dropped |= !does_something;
    }
}

static void free_armed(void *value)
{
    struct armed *armed = value;
    kf_rule_free(&armed->rule);
    free(armed->open.items);
    free(armed);
}

void kf_injected_free(struct kf_scan *scan)
{
    kf_map_free(&scan->faults, free_armed);
}
