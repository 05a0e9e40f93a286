#include "replay/scan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "fault/call_context.h"
#include "replay/injected.h"
#include "replay/passive.h"
#include "replay/processes.h"
#include "replay/surroundings.h"

enum { PASSING_MS = 500 };

static const struct kf_member *sender_of(const struct kf_model *model, const struct kf_event *event)
{
    const struct kf_api *api = kf_api_by_key((int)event->call.key);
    struct kf_call_context subject = {api, event->call.messages[KF_RECEIVED],
                                      .connection = event->connection,
                                      .produces = kf_api_is(api, KF_PRODUCES)};
    return kf_context_member(&subject, model);
}

static void note_order(struct kf_scan *scan, const struct kf_call_event *call,
                       const struct kf_member *sender, bool brought_finding)
{
    const struct kf_message *request = call->messages[KF_RECEIVED];
    /* A request that a fault delays keeps the place at which it arrived. */
    struct kf_step step = {KF_STEP_SENDS, call->stage_ms[KF_RECEIVED], sender, request->api};
    struct kf_bytes key = kf_address_key((const void *const *)&sender);
    bool joins = kf_call_shows(call, KF_FORWARDED) && kf_request_is_join(request);
    if (joins && !kf_map_get(&scan->arrivals, key)) {
        kf_map_put(&scan->arrivals, key, scan);
        step.kind = KF_STEP_JOINS;
        kf_scan_add(scan, step);
    } else if ((joins && call->key == KF_API_JOIN_GROUP) ||
               (kf_call_shows(call, KF_FORWARDED) && call->key == KF_API_SYNC_GROUP)) {
        kf_scan_add(scan, step);
    } else if (call->key == KF_API_OFFSET_COMMIT && kf_call_shows(call, KF_ANSWERED)) {
        step.matters = brought_finding || kf_message_error(call->messages[KF_ANSWERED]);
        step.may_race = !kf_member_is_joining(sender) &&
                        (!sender->client_state.rejoin_request.number ||
                         sender->client_state.rejoin_request.at_ms > step.at_ms);
        if (step.matters || sender->group->rebalance)
            kf_scan_add(scan, step);
    }
}

static void on_call(struct kf_scan *scan, const struct kf_event *event, bool brought_finding)
{
    const struct kf_call_event *call = &event->call;
    const struct kf_member *sender = sender_of(&scan->analysis.model, event);
    const struct kf_api *api = kf_api_by_key((int)call->key);
    if (!api)
        return;
    kf_injected_on_call(scan, call, sender);
    kf_passive_on_call(scan, event, sender);
    kf_processes_on_call(scan, event, sender);
    if (!call->messages[KF_RECEIVED] || !kf_scan_covers(scan, event->at_ms))
        return;
    if (sender)
        note_order(scan, call, sender, brought_finding);
    static const enum kf_stage stages[] = {KF_RECEIVED, KF_ANSWERED};
    for (size_t i = 0; i < KF_COUNT(stages) && kf_api_is_reaction(api); i++)
        if (kf_call_shows(call, stages[i]))
            kf_scan_add(scan, (struct kf_step){KF_STEP_CALLS, call->stage_ms[stages[i]], sender,
                                               api, stages[i] == KF_ANSWERED});
}

/* It is asked at every event, so it goes on from where it stopped. */
static bool awaits_fetch(struct kf_step *calm, const struct kf_group *group)
{
    for (size_t left = group->partitions.count; left; left--, calm->unfetched++) {
        calm->unfetched %= group->partitions.count;
        if (kf_partition_is_unfetched(group->partitions.items[calm->unfetched]))
            return true;
    }
    return false;
}

/* A group that is stable when the window opens gets a step there. */
static void note_calm(struct kf_scan *scan, const struct kf_group *group, int64_t at_ms)
{
    struct kf_bytes key = kf_text_key(group->id);
    struct kf_step *calm = kf_map_get(&scan->calms, key);
    bool is_stable = group->active.count && kf_group_is_stable(group);
    if (calm && (!is_stable || calm->members.count != group->active.count)) {
        /* The readers of one process come and go one by one. */
        calm->is_dropped |=
            group->protocol == KF_PROTOCOL_ASSIGN && at_ms - calm->at_ms < PASSING_MS;
        kf_map_remove(&scan->calms, key);
    }
    if (!is_stable)
        return;
    if (!kf_map_get(&scan->calms, key)) {
        calm = kf_scan_add(
            scan, (struct kf_step){KF_STEP_STABLE, at_ms, .group = group, .leader = group->leader});
        for (size_t i = 0; i < group->tracked.count; i++) {
            const struct kf_member *member = group->tracked.items[i];
            if (!kf_member_is_in_group(member))
                continue;
            KF_PUSH(&calm->members, member);
            kf_map_put(&scan->arrivals, kf_address_key((const void *const *)&member), scan);
        }
        kf_map_put(&scan->calms, key, calm);
    }
    if (calm && !calm->fetching_ms && !awaits_fetch(calm, group))
        calm->fetching_ms = at_ms;
}

static void note_calms(struct kf_scan *scan, int64_t at_ms)
{
    const struct kf_model *model = &scan->analysis.model;
    for (size_t i = 0; kf_scan_covers(scan, at_ms) && i < model->in_use.count; i++) {
        const struct kf_group *group = model->in_use.items[i];
        if (kf_model_group(model, group->id) == group)
            note_calm(scan, group, at_ms);
    }
}

static bool count_findings(struct kf_scan *scan, int64_t at_ms)
{
    size_t before = scan->findings;
    scan->findings = 0;
    for (size_t i = 0; i < KF_CHECK_COUNT; i++)
        scan->findings += scan->analysis.outcome.checks.all[i].findings.count;
    if (scan->findings > before && !scan->failed_ms && kf_scan_covers(scan, at_ms))
        scan->failed_ms = at_ms;
    return scan->findings > before;
}

static void on_command_exit(struct kf_scan *scan, const struct kf_event *event)
{
    if (event->exit.stopped || !kf_scan_covers(scan, event->at_ms))
        return;
    if (!scan->exited_ms)
        scan->exited_ms = event->at_ms;
    if (event->exit.status && !scan->failed_ms)
        scan->failed_ms = event->at_ms;
}

void kf_scan_on_event(void *context, const struct kf_event *event)
{
    struct kf_scan *scan = context;
    int64_t last_ms = scan->analysis.outcome.last_ms;
    /* What follows comes of ending the run. */
    if (scan->analysis.outcome.stop_ms || event->type == KF_EVENT_TYPES) {
        kf_analysis_on_event(&scan->analysis, event);
        return;
    }
    if (last_ms < scan->from_ms && event->at_ms >= scan->from_ms)
        note_calms(scan, scan->from_ms);
    kf_passive_on_event(scan, event);
    kf_processes_on_event(scan, event);
    kf_analysis_on_event(&scan->analysis, event);
    bool brought_finding = count_findings(scan, event->at_ms);
    if (event->type == KF_EVENT_CALL)
        on_call(scan, event, brought_finding);
    else if (event->type == KF_EVENT_EXIT)
        on_command_exit(scan, event);
    else if (event->type == KF_EVENT_LAUNCH)
        kf_scan_add(scan, (struct kf_step){KF_STEP_STARTS, event->at_ms});
    else if (event->type == KF_EVENT_FAULT || event->type == KF_EVENT_HIT ||
             event->type == KF_EVENT_FAULT_END)
        kf_injected_on_fault(scan, event);
    note_calms(scan, event->at_ms);
    kf_surroundings_look(scan, event->at_ms);
}

void kf_scan_end(struct kf_scan *scan)
{
    kf_analysis_end(&scan->analysis);
    kf_injected_end(scan);
    kf_passive_end(scan);
    kf_scan_sort(scan);
}

void kf_scan_free(struct kf_scan *scan)
{
    for (size_t i = 0; i < scan->steps.count; i++) {
        struct kf_step *step = scan->steps.items[i];
        json_decref(step->keys);
        free(step->note);
        free(step->members.items);
        free(step);
    }
    free(scan->steps.items);
    kf_map_free(&scan->calms, NULL);
    kf_map_free(&scan->arrivals, NULL);
    kf_map_free(&scan->heartbeat_histories, free);
    kf_map_free(&scan->incidents, NULL);
    kf_injected_free(scan);
    kf_processes_free(scan);
    kf_map_free(&scan->inputs, free);
    json_decref(scan->diagnosed);
    free(scan->obstacle);
    kf_analysis_free(&scan->analysis);
}
