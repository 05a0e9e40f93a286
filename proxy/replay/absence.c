#include "replay/absence.h"

#include <stdlib.h>

#include "base/text.h"
#include "group/hindrance.h"

enum {
    LISTEN_EVERY_MS = 100,
    SHORTEST_SILENCE_MS = 2000,
    MISSED_HEARTBEATS = 3,
    /* The longest default: that of KIP-848. */
    USUAL_INTERVAL_MS = 5000,
    /* What follows trouble within this time may come of it. */
    AFTERMATH_MS = 5000,
};

#define INSIDE "The cause lay inside the application: "
#define MISSED_POLL INSIDE "it did not poll within max.poll.interval.ms. It is evicted instead."

struct kf_habit *kf_habit_of(struct kf_survey *survey, const struct kf_member *member)
{
    struct kf_bytes key = kf_address_key((const void *const *)&member);
    struct kf_habit *habit = kf_map_get(&survey->habits, key);
    if (!habit)
        kf_map_put(&survey->habits, key, habit = kf_alloc(sizeof *habit));
    return habit;
}

static void end_absence(struct kf_survey *survey, struct kf_habit *habit, int64_t at_ms)
{
    if (habit->absence)
        kf_survey_add_end(survey, habit->absence, at_ms);
    habit->absence = NULL;
}

static bool owes_heartbeats(const struct kf_member *member, int64_t since_ms)
{
    const struct kf_conduct *conduct = &member->conduct;
    return member->client && conduct->assigned_ms && !conduct->left && !conduct->rejoining &&
           !conduct->dismissed && !conduct->summons.number && !member->parked_calls &&
           kf_hindered_until_ms(member) < since_ms;
}

static void listen_to(struct kf_survey *survey, const struct kf_member *member, int64_t at_ms)
{
    struct kf_habit *habit = kf_habit_of(survey, member);
    int64_t spoke_ms = member->conduct.spoke.at_ms;
    if (spoke_ms > habit->spoke_ms) {
        if (habit->absence && habit->absence->kind == KF_MOMENT_FAULT)
            end_absence(survey, habit, spoke_ms);
        else if (habit->spoke_ms > member->conduct.assigned_ms)
            habit->interval_ms = spoke_ms - habit->spoke_ms;
        habit->spoke_ms = spoke_ms;
    }
    int64_t since_ms = KF_MAX(spoke_ms, member->conduct.answered_ms);
    int64_t interval_ms = habit->interval_ms ? habit->interval_ms : USUAL_INTERVAL_MS;
    int64_t limit_ms = KF_MAX(MISSED_HEARTBEATS * interval_ms, SHORTEST_SILENCE_MS);
    if (member->session_timeout_ms > 0)
        limit_ms = KF_MIN(limit_ms, KF_MAX(member->session_timeout_ms, SHORTEST_SILENCE_MS));
    if (habit->absence || survey->injected_ms || !spoke_ms || at_ms - since_ms < limit_ms ||
        !owes_heartbeats(member, since_ms))
        return;
    bool is_open = member->connection;
    habit->absence = kf_survey_add(
        survey,
        (struct kf_moment){KF_MOMENT_FAULT, since_ms + 1, member,
                           .keys = json_pack("{s:s}", "kill", is_open ? "silence" : "disconnect"),
                           .note = kf_strdup(is_open ? "It fell silent, as a frozen process does."
                                                     : "It vanished, as in a crash.")});
}

void kf_absence_listen(struct kf_survey *survey, int64_t at_ms)
{
    const struct kf_model *model = &survey->story.model;
    if (at_ms < survey->listened_ms + LISTEN_EVERY_MS)
        return;
    survey->listened_ms = at_ms;
    for (size_t g = 0; g < model->groups.count; g++)
        for (size_t i = 0; i < model->groups.items[g]->watched.count; i++)
            listen_to(survey, model->groups.items[g]->watched.items[i], at_ms);
}

static void hear_leave(struct kf_survey *survey, const struct kf_call_event *call,
                       const struct kf_member *member)
{
    const struct kf_value *request = &call->messages[KF_RECEIVED]->root;
    const char *reason = kf_nonempty(kf_get_text(kf_first(kf_get(request, "Members")), "Reason"));
    bool missed_poll = member->conduct.stalled_ms || (reason && strstr(reason, "poll timeout"));
    kf_habit_of(survey, member)->absence = kf_survey_add(
        survey,
        (struct kf_moment){KF_MOMENT_LEAVES, call->stage_ms[KF_RECEIVED], member,
                           .keys = json_pack("{s:s*}", "reason", reason),
                           .note = kf_strdup(missed_poll ? MISSED_POLL
                                                         : INSIDE
                                                 "it left. Unless it does again, it is evicted.")});
}

void kf_absence_hear_call(struct kf_survey *survey, const struct kf_call_event *call,
                          const struct kf_member *sender)
{
    if (!kf_call_shows(call, KF_FORWARDED) || !call->messages[KF_RECEIVED])
        return;
    struct kf_habit *habit = kf_habit_of(survey, sender);
    const struct kf_message *request = call->messages[KF_RECEIVED];
    const struct kf_value *epoch =
        kf_api_is(request->api, KF_BEATS) ? kf_get(&request->root, "MemberEpoch") : NULL;
    const struct kf_conduct *conduct = &sender->conduct;
    if (call->key == KF_API_JOIN_GROUP || kf_number(epoch, 1) == 0)
        end_absence(survey, habit, call->stage_ms[KF_RECEIVED]);
    else if ((call->key == KF_API_LEAVE_GROUP || kf_number(epoch, 1) < 0) && conduct->left &&
             !habit->absence && !survey->injected_ms && !conduct->dismissed &&
             !conduct->was_redirected &&
             kf_hindered_until_ms(sender) < call->stage_ms[KF_RECEIVED] - AFTERMATH_MS)
        hear_leave(survey, call, sender);
}

static bool follows_disturbance(const struct kf_survey *survey, const struct kf_cause *cause)
{
    for (size_t i = 0; i < survey->moments.count; i++) {
        const struct kf_moment *moment = survey->moments.items[i];
        if ((kf_moment_disturbs(moment) || moment->kind == KF_MOMENT_END) &&
            moment->at_ms <= cause->at_ms + LISTEN_EVERY_MS &&
            KF_MAX(moment->at_ms, moment->last_ms) > cause->at_ms - AFTERMATH_MS)
            return true;
    }
    return false;
}

static int64_t next_join_ms(const struct kf_survey *survey, const struct kf_cause *cause)
{
    for (size_t i = 0; i < survey->moments.count; i++) {
        const struct kf_moment *moment = survey->moments.items[i];
        if (moment->kind == KF_MOMENT_SENDS && moment->member == cause->member &&
            moment->api->key == KF_API_JOIN_GROUP && moment->at_ms > cause->at_ms)
            return moment->at_ms;
    }
    return 0;
}

/* These causes show only in how the rebalance went. */
static void bring_about(struct kf_survey *survey, const struct kf_cause *cause, bool was_calm)
{
    const struct kf_member *member = cause->member;
    bool rejoined = cause->kind == KF_CAUSE_REQUESTED || cause->kind == KF_CAUSE_SUBSCRIPTION ||
                    cause->kind == KF_CAUSE_METADATA;
    if (!member || !member->client || follows_disturbance(survey, cause))
        return;
    if (rejoined && was_calm && kf_member_is_classic(member)) {
        kf_survey_add(survey,
                      (struct kf_moment){
                          KF_MOMENT_FAULT, cause->at_ms - 1, member, &kf_apis[KF_API_HEARTBEAT],
                          .keys = json_pack("{s:s, s:s, s:i}", "api", "Heartbeat", "error",
                                            "REBALANCE_IN_PROGRESS", "times", 1),
                          .note = kf_strdup(INSIDE "it chose to rejoin. It is told to instead.")});
    } else if (cause->kind == KF_CAUSE_POLL_INTERVAL) {
        int64_t back_ms = next_join_ms(survey, cause);
        struct kf_moment *leave =
            kf_survey_add(survey, (struct kf_moment){KF_MOMENT_LEAVES, cause->at_ms, member,
                                                     .note = kf_strdup(MISSED_POLL)});
        if (back_ms)
            kf_survey_add_end(survey, leave, back_ms);
    }
}

void kf_absence_end(struct kf_survey *survey)
{
    const struct kf_model *model = &survey->story.model;
    for (size_t g = 0; g < model->groups.count && !survey->injected_ms; g++) {
        const struct kf_group *group = model->groups.items[g];
        for (size_t r = 0; r < group->rebalances.count; r++) {
            const struct kf_rebalance *rebalance = group->rebalances.items[r];
            if (!kf_rebalance_is_told(rebalance) ||
                kf_rebalance_is_shutdown(&survey->story, rebalance))
                continue;
            bring_about(survey, &rebalance->cause,
                        rebalance->start_ms - rebalance->calm_before_ms > SHORTEST_SILENCE_MS);
            for (size_t i = 0; i < rebalance->also.count; i++)
                bring_about(survey, &rebalance->also.items[i], false);
        }
    }
    /* A command that ends takes its members along, and will again. */
    for (size_t i = 0; survey->exited_ms && i < survey->moments.count; i++) {
        struct kf_moment *moment = survey->moments.items[i];
        moment->is_dropped |= moment->note && !moment->is_injected &&
                              moment->at_ms > survey->exited_ms - AFTERMATH_MS;
    }
}
