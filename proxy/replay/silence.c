#include "replay/silence.h"

#include <stdlib.h>

#include "base/text.h"

enum {
    CHECK_EVERY_MS = 100,
    SHORTEST_SILENCE_MS = 2000,
    MISSED_HEARTBEATS = 3,
    /* The longest default: that of KIP-848. */
    USUAL_INTERVAL_MS = 5000,
    /* What follows trouble within this time may come of it. */
    AFTER_FAULT_MS = 5000,
};

#define INSIDE "The cause lay inside the application: "
#define MISSED_POLL INSIDE "it did not poll within max.poll.interval.ms. It is evicted instead."

struct kf_heartbeat_history *kf_heartbeat_history_of(struct kf_scan *scan,
                                                     const struct kf_member *member)
{
    struct kf_bytes key = kf_address_key((const void *const *)&member);
    struct kf_heartbeat_history *history = kf_map_get(&scan->heartbeat_histories, key);
    if (!history)
        kf_map_put(&scan->heartbeat_histories, key, history = kf_alloc(sizeof *history));
    return history;
}

static void end_silence(struct kf_scan *scan, struct kf_heartbeat_history *history, int64_t at_ms)
{
    if (history->silence)
        kf_scan_add_end(scan, history->silence, at_ms);
    history->silence = NULL;
}

static bool must_heartbeat(const struct kf_scan *scan, const struct kf_member *member,
                           int64_t since_ms)
{
    const struct kf_client_state *client_state = &member->client_state;
    return member->client && client_state->assigned_ms && !kf_member_has_left(member) &&
           !kf_member_is_joining(member) && !kf_member_is_fenced(member) &&
           !client_state->rejoin_request.number && !member->awaiting_calls &&
           kf_grace_until_ms(&scan->analysis.grace, member) < since_ms;
}

static void check_member(struct kf_scan *scan, const struct kf_member *member, int64_t at_ms)
{
    struct kf_heartbeat_history *history = kf_heartbeat_history_of(scan, member);
    int64_t last_request_ms = member->client_state.last_request.at_ms;
    if (last_request_ms > history->last_request_ms) {
        if (history->silence && history->silence->kind == KF_STEP_FAULT)
            end_silence(scan, history, last_request_ms);
        else if (history->last_request_ms > member->client_state.assigned_ms &&
                 !member->group->rebalance && !member->client_state.rejoin_request.number)
            history->interval_ms =
                KF_MAX(history->interval_ms, last_request_ms - history->last_request_ms);
        history->last_request_ms = last_request_ms;
    }
    int64_t since_ms = KF_MAX(last_request_ms, member->client_state.answered_ms);
    int64_t interval_ms = history->interval_ms ? history->interval_ms : USUAL_INTERVAL_MS;
    int64_t limit_ms = KF_MAX(MISSED_HEARTBEATS * interval_ms, SHORTEST_SILENCE_MS);
    if (member->session_timeout_ms > 0)
        limit_ms = KF_MIN(limit_ms, KF_MAX(member->session_timeout_ms, SHORTEST_SILENCE_MS));
    if (history->silence || scan->injected_ms || !last_request_ms || at_ms - since_ms < limit_ms ||
        !must_heartbeat(scan, member, since_ms))
        return;
    bool is_open = member->connection;
    history->silence = kf_scan_add(
        scan, (struct kf_step){
                  KF_STEP_FAULT, since_ms + 1, member, .is_inside = true,
                  .keys = json_pack("{s:s}", "kill", is_open ? "silence" : "disconnect"),
                  .note = kf_strdup(is_open ? "It fell silent, as a frozen process does."
                                            : "It closed its connections without leaving.")});
}

void kf_silence_check(struct kf_scan *scan, int64_t at_ms)
{
    const struct kf_model *model = &scan->analysis.model;
    if (at_ms < scan->silence_checked_ms + CHECK_EVERY_MS)
        return;
    scan->silence_checked_ms = at_ms;
    for (size_t g = 0; g < model->in_use.count; g++) {
        const struct kf_group *group = model->in_use.items[g];
        for (size_t i = 0; group->protocol != KF_PROTOCOL_ASSIGN && i < group->tracked.count; i++)
            check_member(scan, group->tracked.items[i], at_ms);
    }
}

static void on_leave(struct kf_scan *scan, const struct kf_call_event *call,
                     const struct kf_member *member)
{
    const struct kf_value *request = &call->messages[KF_RECEIVED]->root;
    const char *reason = kf_nonempty(kf_get_text(kf_first(kf_get(request, "Members")), "Reason"));
    bool missed_poll =
        member->client_state.stalled_ms || (reason && strstr(reason, "poll timeout"));
    kf_heartbeat_history_of(scan, member)->silence = kf_scan_add(
        scan,
        (struct kf_step){KF_STEP_LEAVES, call->stage_ms[KF_RECEIVED], member, .is_inside = true,
                         .keys = json_pack("{s:s*}", "reason", reason),
                         .note = kf_strdup(missed_poll ? MISSED_POLL
                                                       : INSIDE
                                               "it left. Unless it does again, it is evicted.")});
}

void kf_silence_on_call(struct kf_scan *scan, const struct kf_call_event *call,
                        const struct kf_member *sender)
{
    if (!kf_call_shows(call, KF_FORWARDED) || !call->messages[KF_RECEIVED])
        return;
    struct kf_heartbeat_history *history = kf_heartbeat_history_of(scan, sender);
    const struct kf_message *request = call->messages[KF_RECEIVED];
    const struct kf_value *epoch =
        kf_api_is(request->api, KF_HEARTBEATS) ? kf_get(&request->root, "MemberEpoch") : NULL;
    const struct kf_client_state *client_state = &sender->client_state;
    if (call->key == KF_API_JOIN_GROUP || kf_number(epoch, 1) == 0)
        end_silence(scan, history, call->stage_ms[KF_RECEIVED]);
    else if ((call->key == KF_API_LEAVE_GROUP || kf_number(epoch, 1) < 0) &&
             kf_member_has_left(sender) && !history->silence && !scan->injected_ms &&
             !kf_member_is_fenced(sender) && !client_state->was_redirected &&
             kf_grace_until_ms(&scan->analysis.grace, sender) <
                 call->stage_ms[KF_RECEIVED] - AFTER_FAULT_MS)
        on_leave(scan, call, sender);
}

/* One pass over the steps that were there before, in step with causes that are sorted by time. */
struct sweep {
    size_t next, count;
    int64_t disturbed_ms;
};

static bool follows_disturbance(const struct kf_scan *scan, struct sweep *sweep,
                                const struct kf_cause *cause)
{
    for (; sweep->next < sweep->count; sweep->next++) {
        const struct kf_step *step = scan->steps.items[sweep->next];
        if (step->at_ms > cause->at_ms + CHECK_EVERY_MS)
            break;
        if (kf_step_disturbs(step) || step->kind == KF_STEP_END)
            sweep->disturbed_ms = KF_MAX(sweep->disturbed_ms, KF_MAX(step->at_ms, step->last_ms));
    }
    return sweep->disturbed_ms > cause->at_ms - AFTER_FAULT_MS;
}

static int64_t next_join_ms(const struct kf_scan *scan, const struct sweep *sweep,
                            const struct kf_cause *cause)
{
    size_t i = sweep->next;
    while (i && scan->steps.items[i - 1]->at_ms > cause->at_ms)
        i--;
    for (; i < sweep->count; i++) {
        const struct kf_step *step = scan->steps.items[i];
        if (step->kind == KF_STEP_SENDS && step->member == cause->member &&
            step->api->key == KF_API_JOIN_GROUP)
            return step->at_ms;
    }
    return 0;
}

/* These causes show only in how the rebalance went. */
static void bring_about(struct kf_scan *scan, struct sweep *sweep, const struct kf_cause *cause,
                        bool was_calm)
{
    const struct kf_member *member = cause->member;
    bool rejoined = cause->kind == KF_CAUSE_REQUESTED || cause->kind == KF_CAUSE_SUBSCRIPTION ||
                    cause->kind == KF_CAUSE_METADATA;
    if (!member || !member->client || follows_disturbance(scan, sweep, cause))
        return;
    if (rejoined && was_calm && kf_member_is_classic(member)) {
        sweep->disturbed_ms = cause->at_ms - 1;
        kf_scan_add(scan,
                    (struct kf_step){
                        KF_STEP_FAULT, cause->at_ms - 1, member, &kf_apis[KF_API_HEARTBEAT],
                        .is_inside = true,
                        .keys = json_pack("{s:s, s:s, s:i}", "api", "Heartbeat", "error",
                                          "REBALANCE_IN_PROGRESS", "times", 1),
                        .note = kf_strdup(INSIDE "it chose to rejoin. It is told to instead.")});
    } else if (cause->kind == KF_CAUSE_POLL_INTERVAL) {
        int64_t back_ms = next_join_ms(scan, sweep, cause);
        sweep->disturbed_ms = KF_MAX(back_ms, cause->at_ms);
        struct kf_step *leave =
            kf_scan_add(scan, (struct kf_step){KF_STEP_LEAVES, cause->at_ms, member,
                                               .is_inside = true, .note = kf_strdup(MISSED_POLL)});
        if (back_ms)
            kf_scan_add_end(scan, leave, back_ms);
    }
}

struct dated_cause {
    const struct kf_cause *cause;
    bool was_calm;
    size_t order;
};

static int compare_causes(const void *left, const void *right)
{
    const struct dated_cause *a = left;
    const struct dated_cause *b = right;
    if (a->cause->at_ms != b->cause->at_ms)
        return a->cause->at_ms < b->cause->at_ms ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static void bring_about_all(struct kf_scan *scan)
{
    const struct kf_model *model = &scan->analysis.model;
    KF_VEC(struct dated_cause) causes = {0};
    for (size_t g = 0; g < model->groups.count; g++) {
        const struct kf_group *group = model->groups.items[g];
        for (size_t r = 0; r < group->rebalances.count; r++) {
            const struct kf_rebalance *rebalance = group->rebalances.items[r];
            if (!rebalance->confirmed || kf_rebalance_is_shutdown(&scan->analysis, rebalance))
                continue;
            bool was_calm = rebalance->start_ms - rebalance->stable_before_ms > SHORTEST_SILENCE_MS;
            for (size_t i = 0; i <= rebalance->also.count; i++) {
                struct dated_cause dated = {i ? &rebalance->also.items[i - 1] : &rebalance->cause,
                                            was_calm && !i, causes.count};
                KF_PUSH(&causes, dated);
            }
        }
    }
    if (causes.count)
        qsort(causes.items, causes.count, sizeof *causes.items, compare_causes);
    kf_scan_sort(scan);
    struct sweep sweep = {0, scan->steps.count, INT64_MIN};
    for (size_t i = 0; i < causes.count; i++)
        bring_about(scan, &sweep, causes.items[i].cause, causes.items[i].was_calm);
    free(causes.items);
}

void kf_silence_end(struct kf_scan *scan)
{
    if (!scan->injected_ms)
        bring_about_all(scan);
    /* A command that ends takes its members along, and will again. */
    for (size_t i = 0; scan->exited_ms && i < scan->steps.count; i++) {
        struct kf_step *step = scan->steps.items[i];
        step->is_dropped |= step->is_inside && step->at_ms > scan->exited_ms - AFTER_FAULT_MS;
    }
}
