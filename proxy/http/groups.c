#include "http/groups.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/arm.h"
#include "api/await.h"
#include "api/query.h"
#include "base/json.h"
#include "base/nearest.h"
#include "fault/selector.h"
#include "http/jobs.h"
#include "http/rules.h"
#include "relay/clock.h"

static struct kf_error explain_unknown_group(const struct kf_control *control, const char *id)
{
    struct kf_error error;
    struct kf_nearest nearest = {.typed = id};
    for (size_t i = 0; i < control->model->groups.count; i++)
        kf_nearest_offer(&nearest, control->model->groups.items[i]->id);
    if (nearest.best)
        kf_nearest_explain(&nearest, "group", &error);
    else
        kf_error_set(&error, "unknown group \"%s\"; none has come through the proxy", id);
    return error;
}

static const struct kf_group *named_group(const struct kf_control *control,
                                          struct kf_exchange *exchange)
{
    const struct kf_group *group = kf_model_group(control->model, exchange->names[0]);
    if (!group)
        kf_reply_error(exchange, KF_HTTP_NOT_FOUND, "group", "%s",
                       explain_unknown_group(control, exchange->names[0]).message);
    return group;
}

static const struct kf_member *select_member(struct kf_exchange *exchange,
                                             const struct kf_group *group, const char *selector)
{
    const struct kf_member *member = kf_select_member(group, selector);
    if (member)
        return member;
    char *state = kf_api_describe(group);
    kf_reply_error(exchange, KF_HTTP_NOT_FOUND, "member", "\"%s\" is no member of the group %s; %s",
                   selector, group->id, state);
    free(state);
    return NULL;
}

struct query {
    const struct kf_control *control;
    const struct kf_group *group; /* NULL for all */
};

static json_t *answer(const struct query *query)
{
    const struct kf_control *control = query->control;
    if (query->group)
        return kf_api_group(control->faults, query->group);
    json_t *groups = json_array();
    for (size_t i = 0; i < control->model->groups.count; i++)
        json_array_append_new(groups,
                              kf_api_group(control->faults, control->model->groups.items[i]));
    return json_pack("{s:o, s:I}", "groups", groups, "cursor", (json_int_t)kf_now_ms());
}

static void write_answer(void *query, FILE *out)
{
    kf_job_begin(out, KF_JOB_DONE);
    json_dumpf(answer(query), out, JSON_REAL_PRECISION(15));
    fputc('\n', out);
}

static size_t entries_of(const struct kf_group *group)
{
    return 1 + group->members.count + group->partitions.count;
}

static void reply_to(struct kf_control *control, struct kf_exchange *exchange,
                     const struct kf_group *group)
{
    /* These take a few milliseconds, as a fork does. */
    enum { MOST_ENTRIES_ON_LOOP = 500 };
    size_t entries = group ? entries_of(group) : 0;
    for (size_t i = 0; !group && i < control->model->groups.count; i++)
        entries += entries_of(control->model->groups.items[i]);
    struct query query = {control, group};
    if (entries <= MOST_ENTRIES_ON_LOOP)
        kf_reply(exchange, KF_HTTP_OK, answer(&query));
    else if (kf_may_start_job(control, exchange))
        kf_reply_from_job(control, exchange, "application/json", write_answer, &query);
}

void kf_get_groups(struct kf_control *control, struct kf_exchange *exchange)
{
    reply_to(control, exchange, NULL);
}

void kf_get_group(struct kf_control *control, struct kf_exchange *exchange)
{
    const struct kf_group *group = named_group(control, exchange);
    if (group)
        reply_to(control, exchange, group);
}

void kf_get_member(struct kf_control *control, struct kf_exchange *exchange)
{
    const struct kf_group *group = named_group(control, exchange);
    const struct kf_member *member =
        group ? select_member(exchange, group, exchange->names[1]) : NULL;
    if (member)
        kf_reply(exchange, KF_HTTP_OK, kf_api_member(member));
}

void kf_await_group(struct kf_control *control, struct kf_exchange *exchange)
{
    struct kf_stable_goal goal = {.members = KF_UNKNOWN};
    if (!kf_input_number(exchange, "members", 0, INT32_MAX, &goal.members) ||
        !kf_input_number(exchange, "cursor", 0, KF_LATEST_MS, &goal.cursor) ||
        !kf_input_time(exchange, "calm", &goal.calm_ms) ||
        !kf_input_flag(exchange, "fetching", &goal.fetching) ||
        !kf_input_within(exchange, KF_DEFAULT_WAIT_MS))
        return;
    const struct kf_group *group = kf_model_group(control->model, exchange->names[0]);
    struct kf_group_status status = group ? kf_group_status_of(control->faults, group, &goal)
                                          : (struct kf_group_status){.is_unsettled = true};
    const char *missing = kf_goal_shortfall(&goal, &status);
    if (!missing) {
        kf_reply(exchange, KF_HTTP_OK, kf_api_group(control->faults, group));
    } else if (!kf_exchange_may_wait(exchange)) {
        char *state = group ? kf_api_describe(group)
                            : kf_strdup(explain_unknown_group(control, exchange->names[0]).message);
        kf_reply_error(exchange, KF_HTTP_TIMEOUT, "within",
                       "the group %s did not settle in time: %s%s", exchange->names[0], state,
                       missing);
        free(state);
    }
}

static void await_offsets(struct kf_control *control, struct kf_exchange *exchange,
                          const struct kf_group *group)
{
    if (group && group->protocol == KF_PROTOCOL_SHARE) {
        kf_reply_error(exchange, KF_HTTP_CONFLICT, "group", "a share group commits no offsets");
        return;
    }
    const json_t *goal = NULL;
    for (size_t i = 0; !goal && i < json_array_size(exchange->goal); i++) {
        const json_t *each = json_array_get(exchange->goal, i);
        if (!group ||
            !kf_group_has_passed(group, kf_json_text(each, "topic"),
                                 kf_json_number(each, "partition"), kf_json_number(each, "offset")))
            goal = each;
    }
    if (exchange->goal && !goal)
        kf_reply(exchange, KF_HTTP_OK, kf_api_group(control->faults, group));
    else if (kf_exchange_may_wait(exchange))
        return;
    else if (!group)
        kf_reply_error(exchange, KF_HTTP_TIMEOUT, "within", "%s",
                       explain_unknown_group(control, exchange->names[0]).message);
    else if (!goal)
        kf_reply_error(exchange, KF_HTTP_TIMEOUT, "within",
                       "the group %s did not fetch all its partitions in time", group->id);
    else
        kf_reply_error(exchange, KF_HTTP_TIMEOUT, "within",
                       "the group %s did not commit offset %" JSON_INTEGER_FORMAT
                       " of %s/%" JSON_INTEGER_FORMAT " in time",
                       group->id, kf_json_number(goal, "offset"), kf_json_text(goal, "topic"),
                       kf_json_number(goal, "partition"));
}

void kf_await_commit(struct kf_control *control, struct kf_exchange *exchange)
{
    const char *topic = NULL;
    int64_t partition = 0;
    int64_t offset = 0;
    if (!kf_input_needs(exchange, "topic") || !kf_input_needs(exchange, "partition") ||
        !kf_input_needs(exchange, "offset") || !kf_input_text(exchange, "topic", &topic) ||
        !kf_input_number(exchange, "partition", 0, INT32_MAX, &partition) ||
        !kf_input_number(exchange, "offset", 0, INT64_MAX, &offset) ||
        !kf_input_within(exchange, KF_DEFAULT_WAIT_MS))
        return;
    if (!exchange->goal)
        exchange->goal = json_pack("[{s:s, s:I, s:I}]", "topic", topic, "partition",
                                   (json_int_t)partition, "offset", (json_int_t)offset);
    await_offsets(control, exchange, kf_model_group(control->model, exchange->names[0]));
}

void kf_await_caught_up(struct kf_control *control, struct kf_exchange *exchange)
{
    const struct kf_group *group = kf_model_group(control->model, exchange->names[0]);
    if (!kf_input_within(exchange, KF_DEFAULT_WAIT_MS))
        return;
    if (group && !exchange->goal)
        exchange->goal = kf_group_ends(group, exchange->began_ms);
    await_offsets(control, exchange, group);
}

static bool can_be_killed(struct kf_exchange *exchange, const struct kf_member *member)
{

    return !kf_member_kill(member) || kf_refuse(exchange, KF_HTTP_CONFLICT, "member",
                                                "%s is killed already, by fault %" PRId64,
                                                member->name, kf_member_kill(member));
}

void kf_post_kill(struct kf_control *control, struct kf_exchange *exchange)
{
    static const char *const modes[] = {KF_KILL_MODES};
    const char *selector = NULL;
    const char *mode = modes[0];
    struct kf_error error;
    if (!kf_input_needs(exchange, "member") || !kf_input_text(exchange, "member", &selector) ||
        !kf_input_text(exchange, "mode", &mode))
        return;
    if (kf_choose(mode, modes, KF_COUNT(modes), "mode", &error) < 0) {
        kf_reply_error(exchange, KF_HTTP_BAD_REQUEST, "mode", "%s", error.message);
        return;
    }
    const struct kf_group *group = named_group(control, exchange);
    const struct kf_member *member = group ? select_member(exchange, group, selector) : NULL;
    if (!member || !can_be_killed(exchange, member))
        return;
    json_t *keys =
        json_pack("{s:s, s:s, s:s, s:O*, s:O*}", "kill", mode, "group", group->id, "member",
                  member->name, "duration", json_object_get(exchange->input, "duration"), "reason",
                  json_object_get(exchange->input, "reason"));
    const struct kf_fault *fault = kf_arm_for(control, exchange, keys, member);
    if (fault)
        kf_reply(exchange, KF_HTTP_OK, kf_fault_json(control, fault));
}

void kf_post_revive(struct kf_control *control, struct kf_exchange *exchange)
{
    const char *name = NULL;
    const struct kf_group *group =
        kf_input_text(exchange, "member", &name) ? named_group(control, exchange) : NULL;
    if (!group)
        return;
    json_t *ids = kf_api_revive(control->faults, group, NULL, name);
    bool is_known = !name || json_array_size(ids);
    for (size_t i = 0; !is_known && i < group->members.count; i++)
        is_known = kf_member_has_name(group->members.items[i], name);
    if (is_known) {
        kf_reply_undone(exchange, ids);
        return;
    }
    json_decref(ids);
    kf_reply_error(exchange, KF_HTTP_NOT_FOUND, "member",
                   "the group %s has had no member \"%s\"; give the name that the kill returned, "
                   "or none to revive all",
                   group->id, name);
}
