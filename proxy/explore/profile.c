#include "explore/profile.h"

#include "base/json.h"
#include "base/text.h"
#include "check/verdict.h"
#include "diagnosis/library.h"
#include "records/tally.h"
#include "wire/failure.h"

static void on_call(struct kf_profile *profile, const struct kf_event *event)
{
    const struct kf_call_event *call = &event->call;
    const struct kf_message *request = call->messages[KF_RECEIVED];
    bool is_commit = call->key == KF_API_OFFSET_COMMIT || call->key == KF_API_TXN_OFFSET_COMMIT;
    kf_coverage_on_call(&profile->coverage, &profile->analysis.model, event);
    profile->sends[call->key] = true;
    profile->requires_stable |= request && kf_request_requires_stable(request);
    profile->has_refused_session |= call->error == KF_ERR_INVALID_SESSION_TIMEOUT;
    if (is_commit && !profile->first_commit_ms && !profile->analysis.outcome.stop_ms)
        profile->first_commit_ms = event->at_ms;
    if (request && kf_request_is_join(request))
        profile->newcomer = 0;
}

void kf_profile_on_event(void *context, const struct kf_event *event)
{
    struct kf_profile *profile = context;
    const struct kf_activity *activities =
        event->type == KF_EVENT_PROGRESS ? event->progress.connections.items : NULL;
    for (size_t i = 0; activities && i < event->progress.connections.count; i++)
        profile->sends[KF_API_PRODUCE] |= activities[i].produces > 0;
    if (event->type == KF_EVENT_CALL && kf_api_by_key((int)event->call.key))
        on_call(profile, event);
    else if (event->type == KF_EVENT_START)
        profile->instances = KF_MAX(kf_json_number(event->start.options, "instances"), 1);
    else if (event->type == KF_EVENT_LAUNCH && event->exit.instance >= profile->instances)
        profile->newcomer = event->exit.instance + 1;
    else if (event->type == KF_EVENT_EXIT && !event->exit.stopped)
        profile->has_lost_newcomer |= event->exit.instance + 1 == profile->newcomer;
    kf_analysis_on_event(&profile->analysis, event);
}

static void measure_members(struct kf_profile *profile, const struct kf_group *group)
{
    profile->session_ms = KF_UNKNOWN;
    profile->has_processes = true;
    for (size_t i = 0; i < group->members.count; i++) {
        const struct kf_member *member = group->members.items[i];
        enum kf_library_kind library = kf_library_of(member->client)->kind;
        profile->session_ms = KF_MAX(profile->session_ms, member->session_timeout_ms);
        profile->heartbeat_gap_ms = KF_MAX(profile->heartbeat_gap_ms, member->margins.silence_ms);
        profile->has_processes &= member->client && member->client->pid > 0;
        profile->uses_librdkafka |= library == KF_LIBRDKAFKA;
        profile->has_fetch_sessions |=
            library == KF_JAVA || library == KF_FRANZ_GO || library == KF_KAFKA_PYTHON;
    }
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
    measure_members(profile, group);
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
    const struct kf_group *each;
    for (size_t i = 0; (each = kf_group_or_readers(model, i)); i++)
        if (!each->has_no_id && (!first || each->fetched_bytes > first->fetched_bytes))
            first = each;
    profile->local_brokers = kf_json_number(outcome->options, "local_brokers");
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
    /* A fault at the start comes before any input, and is judged by what follows. */
    const struct kf_tracker *tracker = &outcome->checks.tracker;
    bool is_decided = !tracker->problem && !kf_tracker_counts(tracker).pending;
    return all_fired && (is_decided || !kf_profile_doubt(profile));
}

const char *kf_profile_doubt(const struct kf_profile *profile)
{
    const struct kf_check *check = &profile->analysis.outcome.checks.all[KF_CHECK_no_loss];
    return check->is_on && kf_check_is_listed(check) ? kf_check_skip_reason(check) : NULL;
}

void kf_profile_free(struct kf_profile *profile)
{
    kf_coverage_free(&profile->coverage);
    kf_analysis_free(&profile->analysis);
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
