/* The module kafault.native: the few calls into C on which the Lua files here build the interface.
 */
#include <lauxlib.h>
#include <stdlib.h>

#include "base/duration.h"
#include "base/nearest.h"
#include "fault/selector.h"
#include "group/identity.h"
#include "lua/state.h"
#include "net/clock.h"
#include "report/json.h"

/* JSON null becomes nil. */
static void push_json(lua_State *lua, json_t *json)
{
    const char *key;
    size_t index;
    json_t *item;
    luaL_checkstack(lua, 3, NULL);
    if (json_is_object(json)) {
        lua_newtable(lua);
        json_object_foreach (json, key, item) {
            push_json(lua, item);
            lua_setfield(lua, -2, key);
        }
    } else if (json_is_array(json)) {
        lua_newtable(lua);
        json_array_foreach (json, index, item) {
            push_json(lua, item);
            lua_seti(lua, -2, (lua_Integer)index + 1);
        }
    } else if (json_is_integer(json)) {
        lua_pushinteger(lua, json_integer_value(json));
    } else if (json_is_boolean(json)) {
        lua_pushboolean(lua, json_is_true(json));
    } else {
        lua_pushstring(lua, json_string_value(json));
    }
}

/* Takes `json`. */
static int return_json(lua_State *lua, json_t *json)
{
    push_json(lua, json);
    json_decref(json);
    return 1;
}

static int return_error(lua_State *lua, const struct kf_error *error)
{
    lua_pushnil(lua);
    lua_pushstring(lua, error->message);
    return 2;
}

static const struct kf_script_setup *setup_of(lua_State *lua)
{
    return &kf_script_of(lua)->setup;
}

static const struct kf_group *group_at(lua_State *lua, int index)
{
    return kf_model_group(&setup_of(lua)->story->model, lua_tostring(lua, index));
}

/* From a group id at `index` and a member's name after it. */
static const struct kf_member *member_at(lua_State *lua, int index)
{
    const struct kf_group *group = group_at(lua, index);
    const char *name = lua_tostring(lua, index + 1);
    return group && name ? kf_map_get(&group->members_by_name, kf_text_key(name)) : NULL;
}

static struct kf_fault *fault_at(lua_State *lua, int index)
{
    struct kf_fault *fault = kf_faults_get(setup_of(lua)->faults, luaL_checkinteger(lua, index));
    luaL_argcheck(lua, fault, index, "no such fault");
    return fault;
}

static int native_setup(lua_State *lua)
{
    const struct kf_script_setup *setup = setup_of(lua);
    return_json(lua,
                json_pack("{s:O?, s:b}", "arguments", setup->arguments, "trusted", setup->trusted));
    lua_pushstring(lua, setup->path);
    lua_setfield(lua, -2, "path");
    lua_pushstring(lua, setup->library);
    lua_setfield(lua, -2, "library");
    return 1;
}

static int native_now(lua_State *lua)
{
    int64_t begun_ms = kf_script_of(lua)->begun_ms;
    lua_pushinteger(lua, begun_ms ? kf_now_ms() - begun_ms : 0);
    return 1;
}

static int native_log(lua_State *lua)
{
    struct kf_event event = {KF_EVENT_NOTE,
                             .note = {setup_of(lua)->name, luaL_checkstring(lua, 1)}};
    kf_stream_emit(setup_of(lua)->stream, &event);
    return 0;
}

static int native_parse_time(lua_State *lua)
{
    struct kf_error error;
    int64_t ms;
    if (!kf_duration_parse(luaL_checkstring(lua, 1), &ms, &error))
        return return_error(lua, &error);
    lua_pushinteger(lua, ms);
    return 1;
}

static int native_show_time(lua_State *lua)
{
    lua_pushstring(lua, kf_duration_show(luaL_checkinteger(lua, 1)).text);
    return 1;
}

static int native_explain_unknown(lua_State *lua)
{
    const char *what = luaL_checkstring(lua, 1);
    struct kf_nearest nearest = {.typed = luaL_checkstring(lua, 2)};
    struct kf_error error;
    luaL_checktype(lua, 3, LUA_TTABLE);
    for (lua_Integer i = 1; lua_rawgeti(lua, 3, i) == LUA_TSTRING; i++) {
        kf_nearest_offer(&nearest, lua_tostring(lua, -1));
        lua_pop(lua, 1);
    }
    kf_nearest_explain(&nearest, what, &error);
    lua_pushstring(lua, error.message);
    return 1;
}

static int native_seen(lua_State *lua)
{
    const struct kf_story *story = setup_of(lua)->story;
    json_t *groups = json_array();
    json_t *brokers = json_array();
    for (size_t i = 0; i < story->model.groups.count; i++)
        json_array_append_new(groups, json_string(story->model.groups.items[i]->id));
    for (size_t i = 0; i < story->model.brokers.count; i++)
        json_array_append_new(brokers, json_integer(story->model.brokers.items[i].id));
    return return_json(lua, json_pack("{s:o, s:o, s:I}", "groups", groups, "brokers", brokers,
                                      "clients", (json_int_t)story->outcome.clients));
}

static int native_group(lua_State *lua)
{
    const struct kf_group *group = group_at(lua, 1);
    if (!group)
        return 0;
    return return_json(lua, json_pack("{s:s, s:b, s:b, s:I, s:I, s:I}", "protocol",
                                      kf_protocol_name(group->protocol), "rebalancing",
                                      group->rebalance != NULL, "awaits_removal",
                                      kf_group_awaits_removal(group), "size",
                                      (json_int_t)group->counted.count, "rebalances",
                                      (json_int_t)(group->forgotten + group->rebalances.count) -
                                          (group->rebalance != NULL),
                                      "calm_ms", (json_int_t)(kf_now_ms() - group->calm_since_ms)));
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
        if (kf_member_is_counted(group->members.items[i]))
            json_array_append_new(names, json_string(group->members.items[i]->name));
    return return_json(lua, names);
}

static int native_select(lua_State *lua)
{
    const struct kf_group *group = group_at(lua, 1);
    const char *selector = luaL_checkstring(lua, 2);
    const struct kf_member *member = group ? kf_select_member(group, selector) : NULL;
    lua_pushstring(lua, member ? member->name : NULL);
    return 1;
}

static const char *counted_id(const struct kf_member *member)
{
    for (size_t i = member->seats.count; i-- > 0;)
        if (member->seats.items[i]->counted)
            return member->seats.items[i]->id;
    return NULL;
}

static int native_member(lua_State *lua)
{
    const struct kf_member *member = member_at(lua, 1);
    if (!member)
        return 0;
    json_t *partitions = json_array();
    for (size_t i = 0; i < member->owned.count; i++)
        json_array_append_new(partitions, kf_partition_json(member->owned.items[i]));
    json_t *json = kf_member_json(member);
    json_object_update_new(
        json, json_pack("{s:s?, s:o, s:o, s:b, s:b, s:b, s:o}", "member_id", counted_id(member),
                        "session_timeout_ms", kf_known_number(member->session_timeout_ms),
                        "partitions", partitions, "has_rack", member->rack != NULL, "shares_client",
                        kf_member_shares_client(member), "bypasses", !member->client, "killed_by",
                        kf_known_number(member->kill ? member->kill : KF_UNKNOWN)));
    return return_json(lua, json);
}

static int native_rebalance(lua_State *lua)
{
    const struct kf_group *group = group_at(lua, 1);
    lua_Integer number = luaL_checkinteger(lua, 2) - (group ? (lua_Integer)group->forgotten : 0);
    if (!group || number < 1 || (size_t)number > group->rebalances.count)
        return 0;
    return return_json(lua, kf_rebalance_json(group->rebalances.items[number - 1]));
}

/* Raises nothing, so that it can hold C memory. */
static bool parse_rule_at(lua_State *lua, int index, struct kf_rule *rule, struct kf_error *error)
{
    json_t *keys = json_object();
    bool is_text = true;
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1))
        is_text &= lua_type(lua, -2) == LUA_TSTRING && lua_type(lua, -1) == LUA_TSTRING &&
                   json_object_set_new(keys, lua_tostring(lua, -2),
                                       json_string(lua_tostring(lua, -1))) == 0;
    bool parsed =
        is_text ? kf_rule_parse(keys, rule, error) : KF_FAIL(error, "a rule's text must be UTF-8");
    json_decref(keys);
    return parsed;
}

/* arm(keys, edit, group, member): the keys are strings, and the last three may be nil. */
static int native_arm(lua_State *lua)
{
    struct kf_script *script = kf_script_of(lua);
    struct kf_error error;
    struct kf_rule rule;
    luaL_checktype(lua, 1, LUA_TTABLE);
    const struct kf_member *member = member_at(lua, 3);
    lua_settop(lua, 2);
    int edit = luaL_ref(lua, LUA_REGISTRYINDEX);
    if (!parse_rule_at(lua, 1, &rule, &error))
        return return_error(lua, &error);
    struct kf_fault *fault = kf_faults_arm(script->setup.faults, &rule, script, member);
    fault->editor = edit == LUA_REFNIL ? NULL : kf_script_edit;
    fault->edit_reference = edit;
    lua_pushinteger(lua, fault->id);
    return 1;
}

static int native_fault(lua_State *lua)
{
    const struct kf_fault *fault = fault_at(lua, 1);
    lua_pushinteger(lua, fault->hits);
    lua_pushboolean(lua, fault->ended);
    return 2;
}

static int native_release(lua_State *lua)
{
    kf_faults_release(setup_of(lua)->faults, fault_at(lua, 1));
    return 0;
}

static int native_remove(lua_State *lua)
{
    kf_faults_remove(setup_of(lua)->faults, fault_at(lua, 1));
    return 0;
}

int kf_lua_open_native(lua_State *lua)
{
    static const luaL_Reg functions[] = {
        {"setup", native_setup},
        {"now", native_now},
        {"log", native_log},
        {"parse_time", native_parse_time},
        {"show_time", native_show_time},
        {"explain_unknown", native_explain_unknown},
        {"seen", native_seen},
        {"group", native_group},
        {"unfetched", native_unfetched},
        {"members", native_members},
        {"select", native_select},
        {"member", native_member},
        {"rebalance", native_rebalance},
        {"arm", native_arm},
        {"fault", native_fault},
        {"release", native_release},
        {"remove", native_remove},
        {NULL, NULL},
    };
    lua_newtable(lua);
    luaL_setfuncs(lua, functions, 0);
    return 1;
}
