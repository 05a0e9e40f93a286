/* The part of kafault.native that arms faults, and starts processes. */
#include "api/arm.h"
#include "fault/real_brokers.h"
#include "lua/native.h"
#include "report/json.h"

/* NULL for one that is forgotten. */
static struct kf_fault *fault_at(lua_State *lua, int index)
{
    return kf_faults_get(kf_lua_setup(lua)->faults, luaL_checkinteger(lua, index));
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

/* arm(keys, group, member): the keys are strings, and the last two may be nil. */
static int native_arm(lua_State *lua)
{
    struct kf_script *script = kf_script_of(lua);
    struct kf_error error;
    struct kf_rule rule;
    luaL_checktype(lua, 1, LUA_TTABLE);
    const struct kf_member *member = kf_lua_member_at(lua, 2);
    if (!parse_rule_at(lua, 1, &rule, &error))
        return kf_lua_return_error(lua, &error);
    struct kf_fault *fault =
        kf_api_arm(script->setup.faults, &rule, script, member, script->setup.limits, &error);
    if (!fault)
        return kf_lua_return_error(lua, &error);
    fault->callbacks = &kf_script_callbacks;
    lua_pushinteger(lua, fault->id);
    return 1;
}

static int native_fault(lua_State *lua)
{
    const struct kf_fault *fault = fault_at(lua, 1);
    kf_lua_return_json(lua, kf_known_number(fault ? fault->hits : KF_UNKNOWN));
    lua_pushboolean(lua, !fault || fault->ended);
    return 2;
}

static int native_release(lua_State *lua)
{
    struct kf_fault *fault = fault_at(lua, 1);
    if (fault)
        kf_faults_release(kf_lua_setup(lua)->faults, fault);
    return 0;
}

static int native_remove(lua_State *lua)
{
    struct kf_fault *fault = fault_at(lua, 1);
    if (fault)
        kf_faults_remove(kf_lua_setup(lua)->faults, fault);
    return 0;
}

static int native_revive(lua_State *lua)
{
    const struct kf_member *member = kf_lua_member_at(lua, 1);
    if (member)
        json_decref(kf_api_revive(kf_lua_setup(lua)->faults, member->group, member, NULL));
    return 0;
}

/* The instance or nil, and whether the process has ended. */
static int native_instance_of(lua_State *lua)
{
    const struct kf_processes *processes = kf_lua_setup(lua)->faults->processes;
    int64_t pid = luaL_checkinteger(lua, 1);
    int64_t instance = processes ? processes->instance_of(processes, pid) : KF_PROCESS_FOREIGN;
    kf_lua_return_json(lua, kf_known_number(KF_MAX(instance, KF_UNKNOWN)));
    lua_pushboolean(lua, instance == KF_PROCESS_ENDED);
    return 2;
}

static int native_command_is_over(lua_State *lua)
{
    lua_pushboolean(lua, kf_lua_setup(lua)->faults->command_is_over);
    return 1;
}

/* Whether each is running, from instance 0 on. */
static int native_instances(lua_State *lua)
{
    const struct kf_processes *processes = kf_lua_setup(lua)->faults->processes;
    if (!processes)
        return kf_lua_return_error(lua, &(struct kf_error){KF_NO_PROCESSES});
    json_t *running = json_array();
    for (int64_t i = 0; i < processes->count(processes); i++)
        json_array_append_new(running, json_boolean(processes->is_running(processes, i)));
    return kf_lua_return_json(lua, running);
}

static int native_start_instance(lua_State *lua)
{
    struct kf_processes *processes = kf_lua_setup(lua)->faults->processes;
    struct kf_error error = {KF_NO_PROCESSES};
    if (kf_lua_setup(lua)->faults->dry_run)
        return kf_lua_return_error(lua, &(struct kf_error){"--dry-run starts no process"});
    if (!processes ||
        !processes->start(processes, luaL_checkinteger(lua, 1), luaL_checkinteger(lua, 2), &error))
        return kf_lua_return_error(lua, &error);
    lua_pushboolean(lua, true);
    return 1;
}

/* How many there are, and whether all are up. */
static int native_local_brokers(lua_State *lua)
{
    const struct kf_real_brokers *brokers = kf_lua_setup(lua)->faults->real_brokers;
    lua_pushinteger(lua, brokers ? brokers->count : 0);
    lua_pushboolean(lua, !brokers || !brokers->unfinished);
    return 2;
}

static int native_proxies(lua_State *lua)
{
    const struct kf_remote_faults *remote = kf_lua_setup(lua)->faults->remote;
    lua_pushinteger(lua, remote ? (lua_Integer)remote->proxies : 1);
    return 1;
}

const luaL_Reg kf_lua_fault_functions[] = {
    {"proxies", native_proxies},
    {"arm", native_arm},
    {"fault", native_fault},
    {"release", native_release},
    {"remove", native_remove},
    {"revive", native_revive},
    {"instance_of", native_instance_of},
    {"command_is_over", native_command_is_over},
    {"instances", native_instances},
    {"start_instance", native_start_instance},
    {"local_brokers", native_local_brokers},
    {NULL, NULL},
};
