#include "lua/native.h"

#include "base/duration.h"
#include "base/nearest.h"
#include "diagnosis/kinds.h"
#include "relay/clock.h"
#include "report/diagnoses.h"

static int native_setup(lua_State *lua)
{
    const struct kf_script_setup *setup = kf_lua_setup(lua);
    kf_lua_return_json(lua,
                       json_pack("{s:O?, s:b, s:I, s:i}", "arguments", setup->arguments, "trusted",
                                 setup->trusted, "seed", (json_int_t)setup->faults->seed,
                                 "most_mib", KF_LUA_MOST_MIB));
    lua_pushstring(lua, setup->path);
    lua_setfield(lua, -2, "path");
    lua_pushstring(lua, setup->source);
    lua_setfield(lua, -2, "source");
    lua_pushstring(lua, setup->input_topic);
    lua_setfield(lua, -2, "input_topic");
    lua_pushstring(lua, setup->run_token);
    lua_setfield(lua, -2, "run_token");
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
                             .note = {kf_lua_setup(lua)->name, luaL_checkstring(lua, 1)}};
    kf_bus_emit(kf_lua_setup(lua)->bus, &event);
    return 0;
}

static int native_parse_time(lua_State *lua)
{
    struct kf_error error;
    int64_t ms;
    if (!kf_duration_parse(luaL_checkstring(lua, 1), &ms, &error))
        return kf_lua_return_error(lua, &error);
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

static int native_mark(lua_State *lua)
{
    kf_script_mark(kf_script_of(lua), luaL_checkstring(lua, 1));
    return 0;
}

static int native_diagnoses(lua_State *lua)
{
    struct kf_diagnoses diagnoses = kf_diagnose(kf_lua_setup(lua)->analysis);
    json_t *json = kf_diagnoses_json(&diagnoses);
    kf_diagnoses_free(&diagnoses);
    return kf_lua_return_json(lua, json);
}

static int native_enter(lua_State *lua)
{
    kf_guard_enter(lua_tothread(lua, 1));
    return 0;
}

/* For a script that has ended in an error, so that there is room to describe it. */
static int native_raise_memory_limit(lua_State *lua)
{
    kf_script_of(lua)->guard.most = (size_t)2 * KF_LUA_MOST_MIB << 20;
    return 0;
}

int kf_lua_open_native(lua_State *lua)
{
    static const luaL_Reg functions[] = {
        {"setup", native_setup},
        {"now", native_now},
        {"log", native_log},
        {"mark", native_mark},
        {"parse_time", native_parse_time},
        {"show_time", native_show_time},
        {"explain_unknown", native_explain_unknown},
        {"diagnoses", native_diagnoses},
        {"enter", native_enter},
        {"raise_memory_limit", native_raise_memory_limit},
        {NULL, NULL},
    };
    lua_newtable(lua);
    kf_guard_set_functions(lua, functions);
    kf_guard_set_functions(lua, kf_lua_group_functions);
    kf_guard_set_functions(lua, kf_lua_fault_functions);
    return 1;
}
