/* The part of kafault.native that reads the group model. */
#include "api/arm.h"
#include "api/await.h"
#include "api/query.h"
#include "fault/outage.h"
#include "fault/selector.h"
#include "lua/native.h"
#include "model/identity.h"
#include "model/pattern.h"
#include "report/json.h"

static const struct kf_group *group_at(lua_State *lua, int index)
{
    return kf_model_group(&kf_lua_setup(lua)->analysis->model, lua_tostring(lua, index));
}

const struct kf_member *kf_lua_member_at(lua_State *lua, int index)
{
    const struct kf_group *group = group_at(lua, index);
    const char *name = lua_tostring(lua, index + 1);
    return group && name ? kf_map_get(&group->members_by_name, kf_text_key(name)) : NULL;
}

static int native_seen(lua_State *lua)
{
    const struct kf_script_setup *setup = kf_lua_setup(lua);
    const struct kf_analysis *analysis = setup->analysis;
    json_t *groups = json_array();
    json_t *readers = json_array();
    json_t *brokers = json_array();
    for (size_t i = 0; i < analysis->model.readers.count; i++) {
        const struct kf_group *each = analysis->model.readers.items[i];
        if (each->active.count && kf_model_group(&analysis->model, each->id) == each &&
            kf_patterns_match(setup->faults->only_groups, each->id) &&
            kf_patterns_match(setup->limits.groups, each->id))
            json_array_append_new(readers, json_string(each->id));
    }
    for (size_t i = 0; i < analysis->model.groups.count; i++) {
        const char *id = analysis->model.groups.items[i]->id;
        if (kf_patterns_match(setup->faults->only_groups, id) &&
            kf_patterns_match(setup->limits.groups, id))
            json_array_append_new(groups, json_string(id));
    }
    for (size_t i = 0; i < analysis->model.brokers.count; i++) {
        const struct kf_known_broker *broker = &analysis->model.brokers.items[i];
        json_array_append_new(
            brokers, json_pack("{s:I, s:s?}", "id", (json_int_t)broker->id, "rack", broker->rack));
    }
    return kf_lua_return_json(
        lua, json_pack("{s:o, s:o, s:o, s:I, s:I}", "groups", groups, "readers", readers, "brokers",
                       brokers, "clients", (json_int_t)analysis->outcome.clients, "ungrouped_bytes",
                       (json_int_t)analysis->model.ungrouped_bytes));
}

static int native_needs_group(lua_State *lua)
{
    lua_pushboolean(lua, kf_api_needs_group(kf_lua_setup(lua)->faults, &kf_lua_setup(lua)->limits));
    return 1;
}

static int native_group(lua_State *lua)
{
    const struct kf_group *group = group_at(lua, 1);
    if (!group)
        return 0;
    size_t ended = group->forgotten + group->rebalances.count - (group->rebalance != NULL);
    return kf_lua_return_json(
        lua, json_pack("{s:b, s:s, s:b, s:I, s:I, s:I, s:I}", "has_id", !group->has_no_id,
                       "protocol", kf_protocol_name(group->protocol), "rebalancing",
                       group->rebalance != NULL, "size", (json_int_t)group->active.count,
                       "rebalances", (json_int_t)ended, "forgotten", (json_int_t)group->forgotten,
                       "fetched_bytes", (json_int_t)group->fetched_bytes));
}

/* reaches(group, members, calm_ms): whether it is stable so, and how much calm it still lacks. */
static int native_reaches(lua_State *lua)
{
    const struct kf_group *group = group_at(lua, 1);
    struct kf_stable_goal goal = {luaL_optinteger(lua, 2, KF_UNKNOWN), 0,
                                  luaL_optinteger(lua, 3, 0)};
    if (!group)
        return 0;
    struct kf_group_status status = kf_group_status_of(kf_lua_setup(lua)->faults, group, &goal);
    lua_pushboolean(lua, !kf_goal_shortfall(&goal, &status));
    if (status.calm_ms >= goal.calm_ms)
        return 1;
    lua_pushinteger(lua, goal.calm_ms - status.calm_ms);
    return 2;
}

static int native_unfetched(lua_State *lua)
{
    const struct kf_group *group = group_at(lua, 1);
    lua_pushinteger(lua, group ? (lua_Integer)kf_group_unfetched(group) : 0);
    return 1;
}

static int native_members(lua_State *lua)
{
    const struct kf_group *group = group_at(lua, 1);
    json_t *names = json_array();
    for (size_t i = 0; group && i < group->members.count; i++)
        if (kf_member_is_in_group(group->members.items[i]))
            json_array_append_new(names, json_string(group->members.items[i]->name));
    return kf_lua_return_json(lua, names);
}

static int native_select(lua_State *lua)
{
    const struct kf_group *group = group_at(lua, 1);
    const char *selector = luaL_checkstring(lua, 2);
    const struct kf_member *member = group ? kf_select_member(group, selector) : NULL;
    lua_pushstring(lua, member ? member->name : NULL);
    return 1;
}

static const char *active_id(const struct kf_member *member)
{
    for (size_t i = member->registrations.count; i-- > 0;)
        if (kf_registration_is_active(member->registrations.items[i]))
            return member->registrations.items[i]->id;
    return NULL;
}

static bool has_quit(const struct kf_member *member)
{
    const struct kf_client *client = member->client;
    if (!client || client->has_ended)
        return client;
    /* Of a client with several members, only the connection to the coordinator is this one's. */
    return kf_member_has_left(member) &&
           (!client->connections || (client->members.count > 1 && !member->connection));
}

static int native_member(lua_State *lua)
{
    const struct kf_member *member = kf_lua_member_at(lua, 1);
    if (!member)
        return 0;
    json_t *json = kf_api_member(member);
    const struct kf_client *client = member->client;
    json_object_set_new(json, "has_quit", json_boolean(has_quit(member)));
    json_object_set_new(json, "is_connected", json_boolean(client && client->connections));
    json_object_set_new(json, "rebalance_timeout_ms",
                        kf_known_number(member->rebalance_timeout_ms));
    json_object_update_new(
        json, json_pack("{s:s?, s:o, s:b, s:b, s:b}", "member_id", active_id(member),
                        "session_timeout_ms", kf_known_number(member->session_timeout_ms),
                        "has_rack", member->rack != NULL, "shares_client",
                        kf_member_shares_client(member), "bypasses", !member->client));
    return kf_lua_return_json(lua, json);
}

static int native_rebalance(lua_State *lua)
{
    const struct kf_group *group = group_at(lua, 1);
    lua_Integer number = luaL_checkinteger(lua, 2) - (group ? (lua_Integer)group->forgotten : 0);
    if (!group || number < 1 || (size_t)number > group->rebalances.count)
        return 0;
    return kf_lua_return_json(lua, kf_rebalance_json(group->rebalances.items[number - 1]));
}

static int native_coordinator(lua_State *lua)
{
    int64_t broker = kf_coordinator_of(kf_lua_setup(lua)->faults, lua_tostring(lua, 1));
    return kf_lua_return_json(lua, kf_known_number(broker));
}

/* committed(group, topic, partition) */
static int native_committed(lua_State *lua)
{
    const struct kf_group *group = group_at(lua, 1);
    const struct kf_partition *partition =
        group ? kf_group_partition(group, luaL_checkstring(lua, 2),
                                   (int32_t)luaL_checkinteger(lua, 3))
              : NULL;
    return kf_lua_return_json(lua, kf_known_number(partition ? partition->committed : KF_UNKNOWN));
}

/* ends(group, since), where `since` is by the script's clock. */
static int native_ends(lua_State *lua)
{
    const struct kf_group *group = group_at(lua, 1);
    int64_t since_ms = kf_script_of(lua)->begun_ms + luaL_checkinteger(lua, 2);
    json_t *ends = group ? kf_group_ends(group, since_ms) : NULL;
    return ends ? kf_lua_return_json(lua, ends) : 0;
}

/* has_passed(group, topic, partition, offset) */
static int native_has_passed(lua_State *lua)
{
    const struct kf_group *group = group_at(lua, 1);
    lua_pushboolean(lua, group && kf_group_has_passed(group, luaL_checkstring(lua, 2),
                                                      luaL_checkinteger(lua, 3),
                                                      luaL_checkinteger(lua, 4)));
    return 1;
}

static int native_records(lua_State *lua)
{
    const struct kf_tracker *tracker = kf_lua_setup(lua)->tracker;
    struct kf_record_counts counts = tracker ? tracker->counts : (struct kf_record_counts){0};
    return kf_lua_return_json(lua, json_pack("{s:I, s:I, s:I}", "fed", (json_int_t)counts.fed,
                                             "handled", (json_int_t)counts.handled, "duplicated",
                                             (json_int_t)counts.duplicated));
}

static int native_failed_checks(lua_State *lua)
{
    const struct kf_checks *checks = &kf_lua_setup(lua)->analysis->outcome.checks;
    json_t *names = json_array();
    for (size_t i = 0; i < KF_CHECK_COUNT; i++)
        if (checks->all[i].findings.count && kf_check_verdict(&checks->all[i]) == KF_CHECK_FAILS)
            json_array_append_new(names, json_string(checks->all[i].kind->name));
    return kf_lua_return_json(lua, names);
}

static int native_watch(lua_State *lua)
{
    struct kf_script *script = kf_script_of(lua);
    size_t number =
        kf_watcher_add(&script->watcher, &script->setup.analysis->model, lua_tostring(lua, 1));
    lua_pushinteger(lua, (lua_Integer)number);
    return 1;
}

static int native_group_events(lua_State *lua)
{
    json_t *group_events = kf_watcher_take(&kf_script_of(lua)->watcher);
    return group_events ? kf_lua_return_json(lua, group_events) : 0;
}

const luaL_Reg kf_lua_group_functions[] = {
    {"seen", native_seen},
    {"needs_group", native_needs_group},
    {"group", native_group},
    {"reaches", native_reaches},
    {"unfetched", native_unfetched},
    {"members", native_members},
    {"select", native_select},
    {"member", native_member},
    {"rebalance", native_rebalance},
    {"coordinator", native_coordinator},
    {"committed", native_committed},
    {"ends", native_ends},
    {"has_passed", native_has_passed},
    {"records", native_records},
    {"failed_checks", native_failed_checks},
    {"watch", native_watch},
    {"group_events", native_group_events},
    {NULL, NULL},
};
