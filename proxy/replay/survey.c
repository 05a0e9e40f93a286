#include "replay/survey.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "fault/subject.h"
#include "replay/injected.h"
#include "replay/passive.h"

/* No recording is 30 years long, and none is older. */
static const int64_t FIRST_UNIX_MS = INT64_C(1000000000000);

bool kf_api_is_reaction(const struct kf_api *api)
{
    return kf_api_is(api, KF_STIRS_GROUP) ||
           (kf_api_is(api, KF_NOTABLE) && kf_api_is(api, KF_ONLY_ASKS));
}

bool kf_moment_disturbs(const struct kf_moment *moment)
{
    return moment->kind == KF_MOMENT_FAULT || moment->kind == KF_MOMENT_DOWN ||
           moment->kind == KF_MOMENT_LEAVES || moment->kind == KF_MOMENT_STARTS;
}

json_t *kf_time_json(int64_t ms)
{
    return ms % 1000 ? json_sprintf("%" PRId64 "ms", ms) : json_sprintf("%" PRId64 "s", ms / 1000);
}

static bool is_in_window(const struct kf_survey *survey, int64_t at_ms)
{
    return at_ms >= survey->from_ms && (survey->to_ms == KF_UNKNOWN || at_ms <= survey->to_ms);
}

struct kf_moment *kf_survey_add(struct kf_survey *survey, struct kf_moment moment)
{
    struct kf_moment *added = kf_alloc(sizeof *added);
    *added = moment;
    added->keys = moment.keys ? moment.keys : json_object();
    added->group = moment.member ? moment.member->group : moment.group;
    added->order = survey->moments.count;
    added->is_dropped = !is_in_window(survey, moment.at_ms);
    KF_PUSH(&survey->moments, added);
    return added;
}

void kf_survey_add_end(struct kf_survey *survey, struct kf_moment *begun, int64_t at_ms)
{
    kf_survey_add(survey, (struct kf_moment){KF_MOMENT_END, KF_MAX(at_ms, begun->at_ms),
                                             .group = begun->group, .begun = begun});
}

static const struct kf_member *sender_of(const struct kf_model *model, const struct kf_event *event)
{
    const struct kf_api *api = kf_api_by_key((int)event->call.key);
    struct kf_subject subject = {api, event->call.messages[KF_RECEIVED],
                                 .connection = event->connection,
                                 .produces = kf_api_is(api, KF_PRODUCES)};
    return kf_subject_member(&subject, model);
}

/* A first JoinGroup only fetches a member id. */
static bool counts_as_join(const struct kf_message *request)
{
    if (request->api->key == KF_API_JOIN_GROUP)
        return request->version < 4 || kf_request_member_id(request) ||
               kf_request_instance_id(request);
    return kf_api_is(request->api, KF_BEATS) && kf_get_number(&request->root, "MemberEpoch") == 0;
}

static void note_order(struct kf_survey *survey, const struct kf_call_event *call,
                       const struct kf_member *sender, bool brought_finding)
{
    const struct kf_message *request = call->messages[KF_RECEIVED];
    /* A request that a fault delays keeps the place at which it arrived. */
    struct kf_moment moment = {KF_MOMENT_SENDS, call->stage_ms[KF_RECEIVED], sender, request->api};
    struct kf_bytes key = kf_address_key((const void *const *)&sender);
    bool joins = kf_call_shows(call, KF_FORWARDED) && counts_as_join(request);
    if (joins && !kf_map_get(&survey->arrivals, key)) {
        kf_map_put(&survey->arrivals, key, survey);
        moment.kind = KF_MOMENT_JOINS;
        kf_survey_add(survey, moment);
    } else if ((joins && call->key == KF_API_JOIN_GROUP) ||
               (kf_call_shows(call, KF_FORWARDED) && call->key == KF_API_SYNC_GROUP)) {
        kf_survey_add(survey, moment);
    } else if (call->key == KF_API_OFFSET_COMMIT && kf_call_shows(call, KF_ANSWERED)) {
        moment.matters = brought_finding || kf_message_error(call->messages[KF_ANSWERED]);
        moment.may_race =
            !sender->conduct.rejoining &&
            (!sender->conduct.summons.number || sender->conduct.summons.at_ms > moment.at_ms);
        if (moment.matters || sender->group->rebalance)
            kf_survey_add(survey, moment);
    }
}

static void hear_call(struct kf_survey *survey, const struct kf_event *event, bool brought_finding)
{
    const struct kf_call_event *call = &event->call;
    const struct kf_member *sender = sender_of(&survey->story.model, event);
    const struct kf_api *api = kf_api_by_key((int)call->key);
    if (!api)
        return;
    kf_injected_hear_call(survey, call, sender);
    kf_passive_hear_call(survey, event, sender);
    if (!call->messages[KF_RECEIVED] || !is_in_window(survey, event->at_ms))
        return;
    if (sender)
        note_order(survey, call, sender, brought_finding);
    static const enum kf_stage stages[] = {KF_RECEIVED, KF_ANSWERED};
    for (size_t i = 0; i < KF_COUNT(stages) && kf_api_is_reaction(api); i++)
        if (kf_call_shows(call, stages[i]))
            kf_survey_add(survey, (struct kf_moment){KF_MOMENT_CALLS, call->stage_ms[stages[i]],
                                                     sender, api, stages[i] == KF_ANSWERED});
}

/* A group that is stable when the window opens gets a moment there. */
static void note_calm(struct kf_survey *survey, const struct kf_group *group, int64_t at_ms)
{
    struct kf_bytes key = kf_text_key(group->id);
    struct kf_moment *calm = kf_map_get(&survey->calms, key);
    bool is_stable = group->counted.count && kf_group_is_stable(group);
    if (calm && (!is_stable || calm->members.count != group->counted.count))
        kf_map_remove(&survey->calms, key);
    if (!is_stable)
        return;
    if (!kf_map_get(&survey->calms, key)) {
        calm = kf_survey_add(survey, (struct kf_moment){KF_MOMENT_STABLE, at_ms, .group = group,
                                                        .leader = group->leader});
        for (size_t i = 0; i < group->members.count; i++) {
            const struct kf_member *member = group->members.items[i];
            if (!kf_member_is_counted(member))
                continue;
            KF_PUSH(&calm->members, member);
            kf_map_put(&survey->arrivals, kf_address_key((const void *const *)&member), survey);
        }
        kf_map_put(&survey->calms, key, calm);
    }
    if (calm && !calm->fetching_ms && !kf_group_unfetched(group))
        calm->fetching_ms = at_ms;
}

static void note_calms(struct kf_survey *survey, int64_t at_ms)
{
    for (size_t i = 0; is_in_window(survey, at_ms) && i < survey->story.model.groups.count; i++)
        note_calm(survey, survey->story.model.groups.items[i], at_ms);
}

static bool count_findings(struct kf_survey *survey, int64_t at_ms)
{
    size_t before = survey->findings;
    survey->findings = 0;
    for (size_t i = 0; i < KF_CHECK_COUNT; i++)
        survey->findings += survey->story.outcome.checks.all[i].findings.count;
    if (survey->findings > before && !survey->failed_ms && is_in_window(survey, at_ms))
        survey->failed_ms = at_ms;
    return survey->findings > before;
}

static void hear_exit(struct kf_survey *survey, const struct kf_event *event)
{
    if (event->exit.stopped || !is_in_window(survey, event->at_ms))
        return;
    if (!survey->exited_ms)
        survey->exited_ms = event->at_ms;
    if (event->exit.status && !survey->failed_ms)
        survey->failed_ms = event->at_ms;
}

static void place_window(struct kf_survey *survey, int64_t start_ms)
{
    if (survey->from_ms < FIRST_UNIX_MS)
        survey->from_ms = start_ms + KF_MAX(survey->from_ms, 0);
    if (survey->to_ms != KF_UNKNOWN && survey->to_ms < FIRST_UNIX_MS)
        survey->to_ms += start_ms;
}

void kf_survey_hear(void *context, const struct kf_event *event)
{
    struct kf_survey *survey = context;
    int64_t last_ms = survey->story.outcome.last_ms;
    /* What follows comes of ending the run. */
    if (survey->story.outcome.stop_ms || event->type == KF_EVENT_TYPES) {
        kf_story_hear(&survey->story, event);
        return;
    }
    if (!last_ms)
        place_window(survey, event->at_ms);
    if (last_ms < survey->from_ms && event->at_ms >= survey->from_ms)
        note_calms(survey, survey->from_ms);
    kf_passive_hear(survey, event);
    kf_story_hear(&survey->story, event);
    bool brought_finding = count_findings(survey, event->at_ms);
    if (event->type == KF_EVENT_CALL)
        hear_call(survey, event, brought_finding);
    else if (event->type == KF_EVENT_EXIT)
        hear_exit(survey, event);
    else if (event->type == KF_EVENT_LAUNCH)
        kf_survey_add(survey, (struct kf_moment){KF_MOMENT_STARTS, event->at_ms});
    else if (event->type == KF_EVENT_FAULT || event->type == KF_EVENT_HIT ||
             event->type == KF_EVENT_FAULT_END)
        kf_injected_hear_fault(survey, event);
    note_calms(survey, event->at_ms);
}

static int compare_moments(const void *left, const void *right)
{
    const struct kf_moment *a = *(struct kf_moment *const *)left;
    const struct kf_moment *b = *(struct kf_moment *const *)right;
    if (a->at_ms != b->at_ms)
        return a->at_ms < b->at_ms ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

void kf_survey_end(struct kf_survey *survey)
{
    kf_story_end(&survey->story);
    kf_injected_end(survey);
    kf_passive_end(survey);
    if (survey->moments.count)
        qsort(survey->moments.items, survey->moments.count, sizeof(struct kf_moment *),
              compare_moments);
}

void kf_survey_free(struct kf_survey *survey)
{
    for (size_t i = 0; i < survey->moments.count; i++) {
        struct kf_moment *moment = survey->moments.items[i];
        json_decref(moment->keys);
        free(moment->note);
        free(moment->members.items);
        free(moment);
    }
    free(survey->moments.items);
    kf_map_free(&survey->calms, NULL);
    kf_map_free(&survey->arrivals, NULL);
    kf_map_free(&survey->habits, free);
    kf_map_free(&survey->incidents, NULL);
    kf_injected_free(survey);
    free(survey->obstacle);
    kf_story_free(&survey->story);
}
