#include "check/checks.h"

#include "model/pattern.h"
#include "model/pause.h"
#include "records/tally.h"

/* Trouble that never ends keeps a check open for ever, so the wait for it has a limit. */
enum { LONGEST_BACKOFF_MS = 30000, LONGEST_REBALANCE_MS = 360000 };

static void begin(struct kf_checks *checks, const json_t *recorded, int64_t at_ms)
{
    struct kf_check_options *options = &checks->options;
    struct kf_check_options base = kf_check_options_from_json(recorded);
    kf_check_options_inherit(options, &base);
    checks->have_begun = true;
    checks->tracker.groups = checks->groups;
    for (size_t i = 0; i < KF_CHECK_COUNT; i++) {
        bool is_required = options->choices[i] == KF_CHECK_REQUIRED;
        checks->all[i] = (struct kf_check){
            kf_check_kinds[i],
            checks->model,
            checks->grace,
            kf_check_settle_ms(options),
            options->limits[i].is_given ? options->limits[i].value : KF_UNKNOWN,
            options,
            checks->groups,
            &checks->tracker,
            .is_on = options->choices[i] != KF_CHECK_OFF,
            .is_strict = options->strict || is_required,
            .is_required = is_required,
            .since_ms = checks->groups ? at_ms : 0,
        };
    }
}

static bool applies(const struct kf_check *check, const struct kf_group *group)
{
    unsigned kind = group->is_connect  ? KF_IN_CONNECT
                    : group->has_no_id ? KF_IN_READERS_WITH_NO_ID
                                       : 1U << group->protocol;
    return check->is_on && check->kind->protocols & kind &&
           (!check->kind->limit_key || check->limit != KF_UNKNOWN) &&
           !kf_check_ignores(check, group->id, NULL);
}

void kf_checks_on_observation(struct kf_checks *checks, const struct kf_observation *observation)
{
    kf_tracker_on_observation(&checks->tracker, observation);
    if (!checks->have_begun || checks->have_ended ||
        !kf_patterns_match(checks->groups, observation->group->id))
        return;
    for (struct kf_check *check = checks->all; check < checks->all + KF_CHECK_COUNT; check++) {
        if (observation->kind == KF_OBSERVED_MEMBER_FORGOTTEN)
            kf_check_forget(check, observation->member);
        else if (check->kind->on_observation && applies(check, observation->group))
            check->kind->on_observation(check, observation);
    }
}

/* A check that is pending on a member that has gone stays so: nothing can decide it any more. */
static void inspect(struct kf_check *check, const struct kf_group *group)
{
    check->has_applied = true;
    if (check->is_final && kf_check_meets_gap(check, group))
        return;
    if (check->kind->inspect_group)
        check->kind->inspect_group(check, group);
    for (size_t i = 0; check->kind->inspect_member && i < group->tracked.count; i++) {
        const struct kf_member *member = group->tracked.items[i];
        /* It may have recovered and closed since the last look. */
        if (kf_member_has_left(member) &&
            member->client_state.last_fetch.at_ms > kf_member_faulted_ms(member))
            kf_map_remove(&check->excused, kf_address_key(&(const void *){member}));
        if (!kf_member_runs(member) ||
            (check->kind->reads_fetches && !kf_check_can_read_fetches(check, member)))
            continue;
        if (member->connection && !kf_member_has_left(member))
            kf_check_clear_pending(check, member);
        check->kind->inspect_member(check, member);
    }
}

/* Returns the first of the groups, or NULL. */
static const struct kf_group *inspect_all(struct kf_checks *checks, bool is_final)
{
    const struct kf_group *first = NULL;
    for (struct kf_check *check = checks->all; check < checks->all + KF_CHECK_COUNT; check++) {
        check->is_waiting = false;
        check->is_final = is_final;
        if (check->kind->inspect_run && check->is_on)
            check->kind->inspect_run(check);
        if (is_final && check->has_applied && !check->kind->protocols)
            kf_check_meets_gap(check, NULL);
    }
    const struct kf_model *model = checks->model;
    size_t count = is_final ? model->groups.count + model->readers.count : model->in_use.count;
    for (size_t g = 0; g < count; g++) {
        const struct kf_group *group =
            is_final ? kf_group_or_readers(model, g) : model->in_use.items[g];
        if (kf_check_ignores(checks->all, group->id, NULL))
            continue;
        first = first || group->has_no_id ? first : group;
        for (size_t i = 0; i < KF_CHECK_COUNT; i++)
            if (applies(&checks->all[i], group))
                inspect(&checks->all[i], group);
    }
    return first;
}

bool kf_checks_are_pending(const struct kf_checks *checks, int64_t since_ms, int64_t now_ms)
{
    int64_t limit_ms = 2 * kf_check_settle_ms(&checks->options) + LONGEST_BACKOFF_MS;
    bool is_pending = checks->inspected_ms <= since_ms && now_ms - since_ms < limit_ms;
    for (size_t i = 0; i < KF_CHECK_COUNT; i++) {
        int64_t more_ms =
            i == KF_CHECK_converges || i == KF_CHECK_rejoins ? LONGEST_REBALANCE_MS : 0;
        is_pending |= checks->all[i].is_waiting && !kf_check_has_failed(&checks->all[i]) &&
                      now_ms - since_ms < limit_ms + more_ms;
    }
    return is_pending && !checks->have_ended;
}

void kf_checks_end(struct kf_checks *checks)
{
    if (!checks->have_begun)
        begin(checks, NULL, 0);
    if (checks->have_ended)
        return;
    const struct kf_group *group = inspect_all(checks, true);
    checks->have_ended = true;
    for (struct kf_check *check = checks->all; check < checks->all + KF_CHECK_COUNT; check++) {
        if (!group || check->has_applied || !check->kind->protocols)
            continue;
        if (check->kind->limit_key && check->limit == KF_UNKNOWN)
            kf_check_skip(check, "it has no limit; give one with --%s", check->kind->name);
        else
            kf_check_skip(check, "it does not apply to the protocol \"%s\"",
                          kf_protocol_name(group->protocol));
    }
}

void kf_checks_judge_records(struct kf_checks *checks, int64_t start_ms)
{
    if (checks->tracker.is_judged)
        return;
    kf_tracker_tally(&checks->tracker, checks->model, start_ms);
    for (struct kf_check *check = checks->all;
         checks->tracker.is_judged && check < checks->all + KF_CHECK_COUNT; check++)
        if (check->kind->judge_records && check->is_on)
            check->kind->judge_records(check);
}

void kf_checks_on_event(struct kf_checks *checks, const struct kf_event *event)
{
    if (event->type == KF_EVENT_START && !checks->have_begun)
        begin(checks, json_object_get(event->start.options, "checks"), event->at_ms);

    if (!checks->have_begun || checks->have_ended)
        return;
    for (struct kf_check *check = checks->all; check < checks->all + KF_CHECK_COUNT; check++)
        if (check->kind->on_event && check->is_on)
            check->kind->on_event(check, event);
    if (event->type == KF_EVENT_STOP || event->type == KF_EVENT_END) {
        kf_checks_end(checks);
    } else if (checks->model->ticked_ms != checks->inspected_ms) {
        checks->inspected_ms = checks->model->ticked_ms;
        inspect_all(checks, false);
    }
}

void kf_checks_free(struct kf_checks *checks)
{
    for (size_t i = 0; i < KF_CHECK_COUNT; i++)
        kf_check_free(&checks->all[i]);
    kf_check_options_free(&checks->options);
    kf_tracker_free(&checks->tracker);
}

bool kf_check_is_listed(const struct kf_check *check)
{
    if (!check->kind || check->is_required)
        return check->kind;
    if (check->kind == &kf_check_transactions_end)
        return check->has_applied;
    return check->kind->judge_records ? kf_tracker_has_sinks(check->tracker)
                                      : !check->kind->limit_key || check->limit != KF_UNKNOWN;
}

const char *kf_check_skip_reason(const struct kf_check *check)
{
    if (check->findings.count)
        return NULL;
    if (!check->is_on)
        return "it was turned off";
    if (check->skip_reason)
        return check->skip_reason;
    if (!check->has_applied && check->kind->judge_records)
        return kf_tracker_has_sinks(check->tracker) ? "the records are judged when the run ends"
                                                    : "it needs a --sink";
    if (!check->has_applied)
        return check->kind->protocols ? "no consumer group came through the proxy"
                                      : "nothing that it is about came through the proxy";
    if (check->excused.count)
        return "a member was excused until the run ended, since a fault, an outage or a quota kept "
               "it from "
               "its brokers";
    return check->pending.count ? "the run ended before it was decided; let it go on for --settle"
                                : NULL;
}

enum kf_check_verdict kf_check_verdict(const struct kf_check *check)
{
    if (check->findings.count)
        return kf_check_has_failed(check) ? KF_CHECK_FAILS : KF_CHECK_WARNS;
    return kf_check_skip_reason(check) ? KF_CHECK_IS_SKIPPED : KF_CHECK_PASSES;
}

const char *kf_check_verdict_name(enum kf_check_verdict verdict)
{
    static const char *const names[] = {"pass", "warn", "fail", "skipped"};
    return names[verdict];
}
