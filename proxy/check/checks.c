#include "check/checks.h"

#include "base/nearest.h"
#include "base/text.h"

#define ADDRESS(name) &kf_check_##name,
static const struct kf_check_kind *const KINDS[KF_CHECK_COUNT] = {KF_CHECKS(ADDRESS)};

const char *kf_check_named(const char *typed, struct kf_error *error)
{
    const char *names[KF_CHECK_COUNT];
    for (size_t i = 0; i < KF_CHECK_COUNT; i++)
        names[i] = KINDS[i]->name;
    int index = kf_choose(typed, names, KF_CHECK_COUNT, "check", error);
    return index < 0 ? NULL : names[index];
}

bool kf_check_options_list(const json_t *options, const char *key, const char *name)
{
    const json_t *names = json_object_get(options, key);
    for (size_t i = 0; i < json_array_size(names); i++)
        if (kf_text_equal(json_string_value(json_array_get(names, i)), name))
            return true;
    return false;
}

static void take_number(const json_t *options, const char *key, int64_t *number)
{
    const json_t *value = key ? json_object_get(options, key) : NULL;
    if (json_is_integer(value))
        *number = KF_MIN(KF_MAX(json_integer_value(value), 0), KF_LATEST_MS);
}

static void configure(struct kf_check *check, const json_t *options)
{
    const char *name = check->kind->name;
    take_number(options, "settle_ms", &check->settle_ms);
    take_number(options, check->kind->limit_key, &check->limit);
    check->fails |= json_is_true(json_object_get(options, "strict"));
    if (kf_check_options_list(options, "check", name))
        check->is_on = check->is_required = check->fails = true;
    if (kf_check_options_list(options, "no_check", name))
        check->is_on = check->is_required = false;
}

static void begin(struct kf_checks *checks, const json_t *recorded)
{
    checks->have_begun = true;
    for (size_t i = 0; i < KF_CHECK_COUNT; i++) {
        struct kf_check *check = &checks->all[i];
        *check = (struct kf_check){KINDS[i], KF_DEFAULT_SETTLE_MS, KF_UNKNOWN, true,
                                   KINDS[i]->severity != KF_STRICT};
        configure(check, recorded);
        configure(check, checks->options);
    }
}

static bool applies(struct kf_check *check, const struct kf_group *group)
{
    bool does = check->is_on && (check->kind->protocols & 1U << group->protocol) &&
                (check->kind->severity != KF_BUDGET || check->limit != KF_UNKNOWN);
    check->has_applied |= does;
    return does;
}

/* A guess never decides a check. */
static bool can_judge(struct kf_check *check, const struct kf_member *member)
{
    if (!check->kind->reads_fetches || !member || !kf_member_shares_client(member))
        return true;
    if (member->owned.count)
        kf_check_skip(check,
                      "%s shares its client id with another consumer of its process or host, so "
                      "their fetches cannot be told apart; give each a client.id",
                      member->name);
    return false;
}

void kf_checks_on_observation(void *context, const struct kf_observation *observation)
{
    struct kf_checks *checks = context;
    for (size_t i = 0; checks->have_begun && !checks->have_ended && i < KF_CHECK_COUNT; i++) {
        struct kf_check *check = &checks->all[i];
        if (check->kind->on_observation && applies(check, observation->group) &&
            can_judge(check, observation->member))
            check->kind->on_observation(check, observation);
    }
}

/* A doubt about one that has gone stands: nothing can settle it any more. */
static void inspect(struct kf_check *check, const struct kf_group *group)
{
    if (check->kind->inspect_group)
        check->kind->inspect_group(check, group);
    for (size_t i = 0; check->kind->inspect_member && i < group->tracked.count; i++) {
        const struct kf_member *member = group->tracked.items[i];
        if (!kf_member_runs(member) || !can_judge(check, member))
            continue;
        if (member->connection && !member->client_state.left)
            kf_check_clear_pending(check, member);
        check->kind->inspect_member(check, member);
    }
}

static void inspect_all(struct kf_checks *checks, const struct kf_model *model, bool is_final)
{
    for (size_t i = 0; i < KF_CHECK_COUNT; i++) {
        checks->all[i].is_final = is_final;
        for (size_t g = 0; g < model->groups.count; g++)
            if (applies(&checks->all[i], model->groups.items[g]))
                inspect(&checks->all[i], model->groups.items[g]);
    }
}

bool kf_checks_are_pending(const struct kf_checks *checks)
{
    bool pending = false;
    for (size_t i = 0; i < KF_CHECK_COUNT; i++) {
        const struct kf_check *check = &checks->all[i];
        pending |= check->fails && check->pending.count && !check->findings.count;
    }
    return pending;
}

void kf_checks_end(struct kf_checks *checks, const struct kf_model *model)
{
    if (!checks->have_begun)
        begin(checks, NULL);
    if (checks->have_ended)
        return;
    inspect_all(checks, model, true);
    checks->have_ended = true;
    for (size_t i = 0; i < KF_CHECK_COUNT; i++) {
        struct kf_check *check = &checks->all[i];
        if (!check->has_applied && model->groups.count && check->limit == KF_UNKNOWN &&
            check->kind->severity == KF_BUDGET)
            kf_check_skip(check, "it has no limit; give one with --%s", check->kind->name);
        else if (!check->has_applied && model->groups.count)
            kf_check_skip(check, "it does not apply to the protocol \"%s\"",
                          kf_protocol_name(model->groups.items[0]->protocol));
    }
}

void kf_checks_on_event(struct kf_checks *checks, const struct kf_model *model,
                        const struct kf_event *event)
{
    if (event->type == KF_EVENT_START && !checks->have_begun)
        begin(checks, json_object_get(event->start.options, "checks"));
    if (!checks->have_begun || checks->have_ended)
        return;
    if (event->type == KF_EVENT_STOP || event->type == KF_EVENT_END) {
        kf_checks_end(checks, model);
    } else if (model->ticked_ms != checks->inspected_ms) {
        checks->inspected_ms = model->ticked_ms;
        inspect_all(checks, model, false);
    }
}

void kf_checks_note_used(const struct kf_checks *checks, struct kf_set *used)
{
    for (const struct kf_check *check = checks->all; check < checks->all + KF_CHECK_COUNT;
         check++) {
        for (size_t i = 0; i < check->findings.count; i++) {
            kf_set_add(used, check->findings.items[i].group);
            kf_set_add(used, check->findings.items[i].member);
        }
    }
}

void kf_checks_free(struct kf_checks *checks)
{
    for (size_t i = 0; i < KF_CHECK_COUNT; i++)
        kf_check_free(&checks->all[i]);
}

bool kf_check_is_listed(const struct kf_check *check)
{
    return check->kind &&
           (check->kind->severity != KF_BUDGET || check->limit != KF_UNKNOWN || check->is_required);
}

const char *kf_check_skip_reason(const struct kf_check *check)
{
    if (check->findings.count)
        return NULL;
    if (!check->is_on)
        return "it was turned off";
    if (check->skip_reason)
        return check->skip_reason;
    if (!check->has_applied)
        return "no consumer group came through the proxy";
    return check->pending.count ? "the run ended before it was decided; let it go on for --settle"
                                : NULL;
}

enum kf_check_verdict kf_check_verdict(const struct kf_check *check)
{
    if (check->findings.count)
        return check->fails ? KF_CHECK_FAILS : KF_CHECK_WARNS;
    return kf_check_skip_reason(check) ? KF_CHECK_IS_SKIPPED : KF_CHECK_PASSES;
}

const char *kf_check_verdict_name(enum kf_check_verdict verdict)
{
    static const char *const names[] = {"pass", "warn", "fail", "skipped"};
    return names[verdict];
}
