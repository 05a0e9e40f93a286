/*
 * The module kafault.native: the calls into C on which the Lua files here build the interface. Any
 * call into Lua can raise an error, so none of these holds C memory across one.
 */
#ifndef KF_LUA_NATIVE_H
#define KF_LUA_NATIVE_H

#include "lua/state.h"

int kf_lua_open_native(lua_State *lua);
/* The parts of it that have files of their own. */
extern const luaL_Reg kf_lua_group_functions[], kf_lua_fault_functions[];

/* Takes `json`, and pushes it as tables. Null is nil. Returns 1. */
int kf_lua_return_json(lua_State *lua, json_t *json);
/* Pushes nil and the message. Returns 2. */
int kf_lua_return_error(lua_State *lua, const struct kf_error *error);
/* From a group id at `index` and a member's name after it; or NULL. */
const struct kf_member *kf_lua_member_at(lua_State *lua, int index);

static inline const struct kf_script_setup *kf_lua_setup(lua_State *lua)
{
    return &kf_script_of(lua)->setup;
}

#endif
