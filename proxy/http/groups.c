#include "http/groups.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/nearest.h"
#include "fault/outage.h"
#include "fault/selector.h"
#include "http/rules.h"
#include "relay/clock.h"
#include "report/json.h"
#include "report/sorting.h"

enum { MOST_NAMED = 8 };

static int compare_partitions(const void *left, const void *right)
{
    return kf_compare_partitions(*(struct kf_partition *const *)left,
                                 *(struct kf_partition *const *)right);
}

static json_t *member_json(const struct kf_member *member)
{
    size_t count = member->owned.count;
    struct kf_partition **sorted = kf_alloc(count * sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = member->owned.items[i];
    qsort(sorted, count, sizeof *sorted, compare_partitions);
    json_t *partitions = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(partitions, kf_partition_json(sorted[i]));
    free(sorted);
    const struct kf_registration *registration = kf_member_registration(member);
    json_t *json = kf_member_json(member);
    json_object_update_new(
        json,
        json_pack("{s:s?, s:o, s:o, s:o}", "member_id", registration ? registration->id : NULL,
                  "generation",
                  kf_known_number(registration ? registration->generation : KF_UNKNOWN),
                  "partitions", partitions, "killed_by",
                  kf_known_number(kf_member_kill(member) ? kf_member_kill(member) : KF_UNKNOWN)));
    return json;
}

static const char *state_of(const struct kf_group *group)
{
    return group->rebalance ? "rebalancing" : group->active.count ? "stable" : "empty";
}

static json_t *last_rebalance_json(const struct kf_group *group)
{
    const struct kf_rebalance *last = kf_group_last_rebalance(group);
    if (!last)
        return json_null();
    json_t *json = kf_rebalance_json(last);
    json_object_del(json, "calls");
    json_object_del(json, "calls_left_out");
    return json;
}

static json_t *group_json(const struct kf_control *control, const struct kf_group *group)
{
    json_t *members = json_array();
    json_t *killed = json_array();
    for (size_t i = 0; i < group->members.count; i++) {
        const struct kf_member *member = group->members.items[i];
        if (kf_member_is_in_group(member))
            json_array_append_new(members, member_json(member));
        if (kf_member_kill(member))
            json_array_append_new(killed, json_string(member->name));
    }
    return json_pack(
        "{s:s, s:s, s:s, s:o, s:s?, s:o, s:o, s:o, s:I, s:o, s:I}", "id", group->id, "protocol",
        kf_protocol_name(group->protocol), "state", state_of(group), "generation",
        kf_known_number(group->generation), "leader", group->leader ? group->leader->name : NULL,
        "coordinator", kf_known_number(kf_coordinator_of(control->faults, group->id)), "members",
        members, "killed", killed, "rebalances",
        (json_int_t)group->forgotten + (json_int_t)group->rebalances.count, "last_rebalance",
        last_rebalance_json(group), "cursor", (json_int_t)kf_now_ms());
}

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

/* The caller frees it. */
static char *describe(const struct kf_group *group)
{
    struct kf_buffer text = {0};
    size_t count = group->active.count;
    kf_buffer_printf(&text, "it is %s, with %zu member%s", state_of(group), count,
                     count == 1 ? "" : "s");
    for (size_t i = 0; i < KF_MIN(count, MOST_NAMED); i++) {
        const struct kf_member *member = group->active.items[i]->member;
        kf_buffer_printf(&text, "%s%s%s", i ? ", " : ": ", member->name,
                         kf_member_kill(member) ? " (killed, and not removed yet)" : "");
    }
    kf_buffer_puts(&text, count > MOST_NAMED ? ", ..." : "");
    return kf_buffer_text(&text);
}

static const struct kf_member *select_member(struct kf_exchange *exchange,
                                             const struct kf_group *group, const char *selector)
{
    const struct kf_member *member = kf_select_member(group, selector);
    if (member)
        return member;
    char *state = describe(group);
    kf_reply_error(exchange, KF_HTTP_NOT_FOUND, "member", "\"%s\" is no member of the group %s; %s",
                   selector, group->id, state);
    free(state);
    return NULL;
}

void kf_get_groups(struct kf_control *control, struct kf_exchange *exchange)
{
    json_t *groups = json_array();
    for (size_t i = 0; i < control->model->groups.count; i++)
        json_array_append_new(groups, group_json(control, control->model->groups.items[i]));
    kf_reply(exchange, KF_HTTP_OK,
             json_pack("{s:o, s:I}", "groups", groups, "cursor", (json_int_t)kf_now_ms()));
}

void kf_get_group(struct kf_control *control, struct kf_exchange *exchange)
{
    const struct kf_group *group = named_group(control, exchange);
    if (group)
        kf_reply(exchange, KF_HTTP_OK, group_json(control, group));
}

void kf_get_member(struct kf_control *control, struct kf_exchange *exchange)
{
    const struct kf_group *group = named_group(control, exchange);
    const struct kf_member *member =
        group ? select_member(exchange, group, exchange->names[1]) : NULL;
    if (member)
        kf_reply(exchange, KF_HTTP_OK, member_json(member));
}

/* A kill that ends before the coordinator notices brings no rebalance, only a member's return. */
static bool has_moved_on(const struct kf_control *control, const struct kf_group *group,
                         int64_t cursor)
{
    bool has_returned = false;
    for (size_t i = 0; i < control->faults->all.count; i++) {
        const struct kf_fault *fault = control->faults->all.items[i];
        const struct kf_member *victim = fault->rule.kill ? fault->member : NULL;
        if (!victim || victim->group != group || fault->ended_ms < cursor ||
            !kf_member_is_in_group(victim))
            continue;
        if (kf_member_registration(victim)->seen_ms <= fault->ended_ms)
            return false;
        has_returned = true;
    }
    return has_returned || group->stable_since_ms > cursor;
}

struct wish {
    int64_t members, cursor, calm_ms;
    bool fetching;
};

/* NULL if nothing is. */
static const char *what_is_missing(const struct kf_control *control, const struct kf_group *group,
                                   const struct wish *wish)
{
    size_t count = group->active.count;
    if (group->rebalance || kf_group_awaits_removal(group) ||
        (wish->members == KF_UNKNOWN ? !count : count != (size_t)wish->members))
        return "";
    if (wish->cursor && !has_moved_on(control, group, wish->cursor))
        return "; it has not rebalanced since the cursor";
    if (kf_now_ms() - group->stable_since_ms < wish->calm_ms)
        return "; it has not been calm for long enough";
    return wish->fetching && kf_group_unfetched(group) ? "; some partitions are not being fetched"
                                                       : NULL;
}

void kf_await_group(struct kf_control *control, struct kf_exchange *exchange)
{
    struct wish wish = {.members = KF_UNKNOWN};
    if (!kf_input_number(exchange, "members", 0, INT32_MAX, &wish.members) ||
        !kf_input_number(exchange, "cursor", 0, KF_LATEST_MS, &wish.cursor) ||
        !kf_input_time(exchange, "calm", &wish.calm_ms) ||
        !kf_input_flag(exchange, "fetching", &wish.fetching) ||
        !kf_input_within(exchange, KF_DEFAULT_WAIT_MS))
        return;
    const struct kf_group *group = kf_model_group(control->model, exchange->names[0]);
    const char *missing = group ? what_is_missing(control, group, &wish) : "";
    if (!missing) {
        kf_reply(exchange, KF_HTTP_OK, group_json(control, group));
    } else if (!kf_exchange_may_wait(exchange)) {
        char *state = group ? describe(group)
                            : kf_strdup(explain_unknown_group(control, exchange->names[0]).message);
        kf_reply_error(exchange, KF_HTTP_TIMEOUT, "within",
                       "the group %s did not settle in time: %s%s", exchange->names[0], state,
                       missing);
        free(state);
    }
}

static bool can_be_killed(struct kf_exchange *exchange, const struct kf_member *member)
{
    if (!member->client)
        return kf_refuse(exchange, KF_HTTP_CONFLICT, "member",
                         "%s does not come through this proxy", member->name);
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
    json_t *ids = json_array();
    for (size_t i = 0; i < control->faults->live.count; i++) {
        struct kf_fault *fault = control->faults->live.items[i];
        const struct kf_member *victim = fault->rule.kill && !fault->ended ? fault->member : NULL;
        if (victim && victim->group == group && (!name || kf_member_has_name(victim, name))) {
            kf_faults_remove(control->faults, fault);
            json_array_append_new(ids, json_integer(fault->id));
        }
    }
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
