#include "explore/schedule.h"

#include "base/json.h"
#include "base/random.h"
#include "replay/steps.h"

/* For what a fault has set going to show, before the group is taken to have recovered. */
enum { AFTERMATH_MS = 300 };

struct script {
    const struct kf_setting_for_runs *setting;
    json_t *steps;
    size_t members;
    int64_t lasts_ms, expiry_ms; /* of the faults since the last calm */
    bool is_disturbed;
};

/* One that does not come is for the checks to judge. */
static void add_recovery(struct script *script, bool is_last)
{
    const struct kf_setting_for_runs *setting = script->setting;
    json_t *step = json_pack("{s:s}", "kind", "stable");
    if (script->members)
        json_object_set_new(step, "members", json_integer((json_int_t)script->members));
    json_object_set_new(step, "fetching", json_true());
    if (setting->has_input)
        json_object_set_new(step, "records", json_true());
    if (script->is_disturbed)
        json_object_update_new(step,
                               json_pack("{s:b, s:o, s:o, s:o*}", "live", true, "wait",
                                         kf_time_json(script->lasts_ms + AFTERMATH_MS), "within",
                                         kf_time_json(setting->recovery_ms + script->expiry_ms),
                                         "optional", is_last ? json_true() : NULL));
    json_array_append_new(script->steps, step);
    script->lasts_ms = script->expiry_ms = 0;
}

static void fill_in(json_t *step, const char *key, size_t number)
{
    if (json_is_true(json_object_get(step, key)))
        json_object_set_new(step, key, json_integer((json_int_t)number));
}

static void add_fault(struct script *script, const struct kf_scheduled_fault *fault, size_t id)
{
    const struct kf_candidate *candidate = fault->candidate;
    for (size_t i = 0; i < json_array_size(candidate->steps); i++) {
        json_t *step = json_deep_copy(json_array_get(candidate->steps, i));
        fill_in(step, "member", (size_t)fault->member);
        fill_in(step, "process", (size_t)fault->member);
        fill_in(step, "other_than", (size_t)fault->member);
        fill_in(step, "id", id);
        fill_in(step, "members", script->members + script->setting->per_instance);
        if (json_object_del(step, "newcomer") == 0)
            json_object_set_new(step, "member", json_integer((json_int_t)script->members + 1));
        if (!i && candidate->phase == KF_STEADY)
            json_object_set_new(step, "wait", kf_time_json(fault->wait_ms));
        if (!i && candidate->phase == KF_RECOVERING && !json_object_get(step, "within"))
            json_object_set_new(step, "within", kf_time_json(script->lasts_ms + script->expiry_ms));
        json_array_append_new(script->steps, step);
    }
    script->members += candidate->adds_instance ? script->setting->per_instance : 0;
    script->lasts_ms = KF_MAX(script->lasts_ms, candidate->lasts_ms);
    script->expiry_ms = script->setting->session_ms;
    script->is_disturbed = true;
}

json_t *kf_schedule_script(const struct kf_schedule *schedule,
                           const struct kf_setting_for_runs *setting)
{
    struct script script = {setting, json_array(), setting->members};
    for (size_t i = 0; i < schedule->count; i++) {
        enum kf_phase phase = schedule->faults[i].candidate->phase;
        if (phase == KF_STEADY || (phase == KF_RECOVERING && !i))
            add_recovery(&script, false);
        add_fault(&script, &schedule->faults[i], i + 1);
    }
    add_recovery(&script, true);
    return json_pack("{s:s*, s:o*, s:o, s:o, s:o}", "group", setting->group, "readers",
                     setting->takes_readers ? json_true() : NULL, "patience",
                     kf_time_json(setting->timeout_ms), "steps", script.steps, "linger",
                     kf_time_json(setting->linger_ms));
}

bool kf_schedule_awaits_expiry(const struct kf_schedule *schedule)
{
    for (size_t i = 0; i < schedule->count; i++)
        if (schedule->faults[i].candidate->awaits_expiry)
            return true;
    return false;
}

bool kf_schedule_stops_a_broker(const struct kf_schedule *schedule)
{
    for (size_t i = 0; i < schedule->count; i++)
        if (schedule->faults[i].candidate->stops_a_broker)
            return true;
    return false;
}

char *kf_schedule_words(const struct kf_schedule *schedule)
{
    struct kf_buffer words = {0};
    for (size_t i = 0; i < schedule->count; i++)
        kf_buffer_printf(&words, "%s%s", i ? "; " : "", schedule->faults[i].candidate->words);
    return kf_buffer_text(&words);
}

uint64_t kf_schedule_hash(const struct kf_schedule *schedule)
{
    uint64_t state = 0;
    for (size_t i = 0; i < schedule->count; i++)
        for (const char *letter = schedule->faults[i].candidate->words; *letter; letter++)
            state = kf_random_next(&state) + (unsigned char)*letter;
    return kf_random_next(&state);
}

bool kf_schedule_contains(const struct kf_schedule *schedule, const struct kf_schedule *part)
{
    size_t found = 0;
    for (size_t i = 0; i < schedule->count && found < part->count; i++)
        found += schedule->faults[i].candidate == part->faults[found].candidate;
    return found == part->count;
}

struct kf_schedule kf_schedule_without(const struct kf_schedule *schedule, size_t index)
{
    struct kf_schedule rest = {0};
    for (size_t i = 0; i < schedule->count; i++)
        if (i != index)
            rest.faults[rest.count++] = schedule->faults[i];
    return rest;
}
