#include "ctl/sidecars.h"

#include <stdlib.h>
#include <time.h>

#include "api/await.h"
#include "base/duration.h"
#include "base/json.h"
#include "base/text.h"
#include "fault/selector.h"
#include "http/exchange.h"
#include "relay/clock.h"

enum { POLL_MS = 200, DEFAULT_WAIT_MS = 60 * 1000 };

static kf_answers ask_about(const struct kf_ctl_client *client, const char *group,
                            const char *member)
{
    struct kf_buffer path = {0};
    kf_buffer_puts(&path, "/v1/groups");
    kf_path_add(&path, group);
    if (member) {
        kf_path_add(&path, "members");
        kf_path_add(&path, member);
    }
    kf_answers answers =
        kf_ctl_ask(client, NULL, (struct kf_ctl_request){"GET", kf_buffer_text(&path)});
    kf_buffer_free(&path);
    return answers;
}

/* One that cannot say what it has might have anything. */
static bool all_answered(const kf_answers *answers, struct kf_error *error)
{
    for (size_t i = 0; i < answers->count; i++)
        if (!kf_answer_is_good(&answers->items[i]) && answers->items[i].status != KF_HTTP_NOT_FOUND)
            return KF_FAIL(error, "%s", answers->items[i].failure.message);
    return true;
}

static bool is_own(const json_t *member)
{
    return json_is_false(json_object_get(member, "bypasses"));
}

const struct kf_target *kf_sidecars_find(const struct kf_ctl_client *client, const char *group,
                                         const char *selector, struct kf_error *error)
{
    bool is_role = kf_selector_is_role(selector);
    kf_answers answers = ask_about(client, group, selector);
    const struct kf_target *holder = NULL;
    size_t holders = 0;
    json_int_t newest = -1;
    for (const struct kf_answer *each = answers.items; each < answers.items + answers.count;
         each++) {
        /* The proxy of a member that was cut off still takes it for the owner. */
        json_int_t generation = is_role ? kf_json_number(each->json, "generation") : 0;
        if (!kf_answer_is_good(each) || !is_own(each->json) || generation < newest)
            continue;
        holders = generation > newest ? 1 : holders + 1;
        newest = generation;
        holder = each->from;
    }
    bool is_found =
        all_answered(&answers, error) &&
        (holders || KF_FAIL(error, "none of the %zu proxies has a member \"%s\" of the group %s",
                            answers.count, selector, group)) &&
        (holders == 1 || KF_FAIL(error,
                                 "%zu proxies have a member \"%s\"; give its member id, "
                                 "which \"ctl groups --json\" shows",
                                 holders, selector));
    kf_answers_free(&answers);
    return is_found ? holder : NULL;
}

struct summary {
    json_int_t newest, members, changed_ms;
    bool is_unsettled;
};

static void count_member(struct summary *summary, const json_t *group, const json_t *member)
{
    bool is_behind = kf_json_number(member, "generation") < summary->newest;
    bool is_killed = json_is_integer(json_object_get(member, "killed_by"));
    /* A victim is out once the others have a later generation, which its proxy cannot see. */
    if (is_killed && is_behind)
        return;
    summary->members++;
    summary->is_unsettled |=
        is_killed || is_behind || !kf_text_equal(kf_json_text(group, "state"), "stable");
    summary->changed_ms = KF_MAX(
        summary->changed_ms, kf_json_number(json_object_get(group, "last_rebalance"), "end_ms"));
}

static struct summary summarise(const kf_answers *answers)
{
    struct summary summary = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t a = 0; a < answers->count; a++) {
            const json_t *group = answers->items[a].json;
            const json_t *members = json_object_get(group, "members");
            for (size_t i = 0; i < json_array_size(members); i++) {
                const json_t *member = json_array_get(members, i);
                if (is_own(member) && pass == 0)
                    summary.newest = KF_MAX(summary.newest, kf_json_number(member, "generation"));
                else if (is_own(member))
                    count_member(&summary, group, member);
            }
        }
    }
    return summary;
}

static bool read_goal(const json_t *fields, struct kf_stable_goal *goal, int64_t *within_ms,
                      struct kf_error *error)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)fields, key, value) {
        const char *text = json_string_value(value);
        bool is_time = strcmp(key, "within") == 0 || strcmp(key, "calm") == 0;
        if (is_time && !kf_duration_parse(text, *key == 'w' ? within_ms : &goal->calm_ms, error))
            return KF_FAIL(error, "%s: %s", key, error->message);
        if (!is_time && strcmp(key, "members") != 0 && strcmp(key, "cursor") != 0)
            return KF_FAIL(
                error, "with several proxies, await takes members, within, cursor and calm; not %s",
                key);
        if (!is_time &&
            !kf_text_to_integer(text, 0, INT64_MAX, *key == 'm' ? &goal->members : &goal->cursor))
            return KF_FAIL(error, "%s must be a whole number", key);
    }
    return true;
}

bool kf_sidecars_await(const struct kf_ctl_client *client, const char *group, const json_t *fields,
                       kf_answers *answers, bool *is_late, struct kf_error *error)
{
    struct kf_stable_goal goal = {KF_UNKNOWN};
    int64_t within_ms = DEFAULT_WAIT_MS;
    if (!read_goal(fields, &goal, &within_ms, error))
        return false;
    int64_t began_ms = kf_monotonic_ms();
    int64_t changed_at_ms = began_ms;
    for (json_int_t last_generation = -1;;) {
        *answers = ask_about(client, group, NULL);
        if (!all_answered(answers, error))
            return false;
        struct summary summary = summarise(answers);
        int64_t now_ms = kf_monotonic_ms();
        /* The proxies do not answer at one instant, so only two like rounds count. */
        bool is_repeat = !summary.is_unsettled && summary.newest == last_generation;
        changed_at_ms = is_repeat ? changed_at_ms : now_ms;
        last_generation = summary.is_unsettled ? -1 : summary.newest;
        struct kf_group_status status = {summary.members, now_ms - changed_at_ms, !is_repeat,
                                         summary.changed_ms > goal.cursor};
        if (!kf_goal_shortfall(&goal, &status))
            return true;
        *is_late = now_ms - began_ms >= within_ms;
        if (*is_late)
            return KF_FAIL(error,
                           "the group %s did not settle in time: it is %s, with %lld member%s",
                           group, summary.is_unsettled ? "rebalancing" : "stable",
                           (long long)summary.members, kf_plural(summary.members));
        kf_answers_free(answers);
        nanosleep(&(struct timespec){.tv_nsec = POLL_MS * 1000000L}, NULL);
    }
}
