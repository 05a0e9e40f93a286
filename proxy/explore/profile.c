#include "explore/profile.h"

#include "base/text.h"
#include "check/verdict.h"
#include "wire/failure.h"

void kf_profile_on_event(void *context, const struct kf_event *event)
{
    struct kf_profile *profile = context;
    kf_analysis_on_event(&profile->analysis, event);
    if (event->type != KF_EVENT_CALL || !kf_api_by_key((int)event->call.key))
        return;
    const struct kf_message *request = event->call.messages[KF_RECEIVED];
    profile->sends[event->call.key] = true;
    profile->requires_stable |= request && kf_request_requires_stable(request);
}

static void measure_group(struct kf_profile *profile, const struct kf_group *group)
{
    for (size_t i = 0; i < group->rebalances.count; i++) {
        const struct kf_rebalance *rebalance = group->rebalances.items[i];
        if (rebalance->end_ms == KF_UNKNOWN || rebalance->members <= profile->members)
            continue;
        profile->group = group;
        profile->members = rebalance->members;
        profile->forming_ms = rebalance->end_ms - profile->analysis.outcome.start_ms;
    }
    if (group->protocol == KF_PROTOCOL_ASSIGN && group->members.count) {
        profile->group = group;
        profile->members = group->members.count;
        profile->forming_ms = group->stable_since_ms - profile->analysis.outcome.start_ms;
    }
    profile->session_ms = KF_UNKNOWN;
    for (size_t i = 0; i < group->members.count; i++)
        profile->session_ms =
            KF_MAX(profile->session_ms, group->members.items[i]->session_timeout_ms);
    profile->topic = group->partitions.count ? group->partitions.items[0]->topic : NULL;
    /* Calls that go well leave no event of their own, and a reader makes these. */
    if (profile->topic) {
        profile->sends[KF_API_METADATA] = true;
        profile->sends[group->protocol == KF_PROTOCOL_SHARE ? KF_API_SHARE_FETCH : KF_API_FETCH] =
            true;
    }
}

void kf_profile_end(struct kf_profile *profile, const char *group_id)
{
    const struct kf_outcome *outcome = &profile->analysis.outcome;
    const struct kf_model *model = &profile->analysis.model;
    kf_analysis_end(&profile->analysis);
    const struct kf_group *first = NULL;
    for (size_t i = 0; (first = kf_group_or_readers(model, i)) && first->has_no_id;)
        i++;
    const struct kf_group *group = group_id ? kf_model_group(model, group_id) : first;
    if (group)
        measure_group(profile, group);
    profile->runs_on = true;
    for (size_t i = 0; i < outcome->commands.count; i++)
        profile->runs_on &= outcome->commands.items[i].stopped;
    profile->failures |= kf_command_has_failed(outcome) ? KF_COMMAND_FAILS : 0;
    for (unsigned i = 0; i < KF_CHECK_COUNT; i++)
        if (kf_check_verdict(&outcome->checks.all[i]) == KF_CHECK_FAILS)
            profile->failures |= 1U << i;
}

bool kf_profile_is_tested(const struct kf_profile *profile)
{
    const struct kf_outcome *outcome = &profile->analysis.outcome;
    bool all_fired = kf_text_equal(outcome->script_state, KF_SCRIPT_DONE);
    for (size_t i = 0; i < outcome->faults.count; i++)
        all_fired &= kf_fault_is_satisfied(&outcome->faults.items[i]);
    return all_fired;
}

char *kf_failures_words(const struct kf_profile *profile, unsigned failures)
{
    struct kf_buffer words = {0};
    for (unsigned i = 0; i <= KF_CHECK_COUNT; i++)
        if (failures & 1U << i)
            kf_buffer_printf(&words, "%s%s", words.size ? ", " : "",
                             i < KF_CHECK_COUNT ? profile->analysis.outcome.checks.all[i].kind->name
                                                : "command");
    return kf_buffer_text(&words);
}
