#include "explore/schedule.h"

#include "base/json.h"
#include "base/random.h"
#include "replay/scan.h"

/* For the rebalance that a fault may start to be under way, before the next calm is looked for. */
enum { AFTERMATH_MS = 1500 };

static json_t *calm_step(size_t members, int64_t wait_ms)
{
    json_t *step = json_pack("{s:s}", "kind", "stable");
    if (members)
        json_object_set_new(step, "members", json_integer((json_int_t)members));
    json_object_set_new(step, "fetching", json_true());
    if (wait_ms)
        json_object_set_new(step, "wait", kf_time_json(wait_ms));
    return step;
}

static json_t *kill_action_step(const struct kf_scheduled_fault *kill_action)
{
    const struct kf_candidate *candidate = kill_action->candidate;
    json_t *step = json_object();
    /* At the start no one is a member yet, and a producer never is. */
    const char *api = kf_json_text(candidate->step, "api");
    struct kf_error unused;
    bool is_anyones = candidate->phase == KF_STARTING || candidate->adds_member ||
                      (api && kf_api_is(kf_api_by_name(api, &unused), KF_PRODUCES));
    /* Only one member has the partition. */
    if (!is_anyones && !json_object_get(candidate->step, "partition"))
        json_object_set_new(step, "member", json_integer(kill_action->member));
    json_object_update(step, candidate->step);
    if (candidate->phase == KF_STEADY)
        json_object_set_new(step, "wait", kf_time_json(kill_action->wait_ms));
    return step;
}

json_t *kf_schedule_script(const struct kf_schedule *schedule,
                           const struct kf_setting_for_runs *setting)
{
    json_t *steps = json_array();
    size_t members = setting->members;
    int64_t lasts_ms = 0;
    bool has_formed = false;
    for (size_t i = 0; i < schedule->count; i++) {
        const struct kf_candidate *candidate = schedule->faults[i].candidate;
        if (candidate->phase == KF_STEADY || (candidate->phase == KF_REBALANCING && !has_formed)) {
            json_array_append_new(steps,
                                  calm_step(members, has_formed ? lasts_ms + AFTERMATH_MS : 0));
            has_formed = true;
            lasts_ms = 0;
        }
        json_array_append_new(steps, kill_action_step(&schedule->faults[i]));
        members += candidate->adds_member;
        lasts_ms = KF_MAX(lasts_ms, candidate->lasts_ms);
    }
    if (!schedule->count)
        json_array_append_new(steps, calm_step(0, 0));
    return json_pack("{s:s*, s:o*, s:o, s:o, s:o}", "group", setting->group, "readers",
                     setting->takes_readers ? json_true() : NULL, "patience",
                     kf_time_json(setting->timeout_ms), "steps", steps, "linger",
                     kf_time_json(lasts_ms + setting->linger_ms));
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
