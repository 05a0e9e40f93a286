/*
 * A Lua state with limits on its memory and its time.
 *
 * Past the memory limit, allocation fails with an ordinary Lua error. Past the time limit no error
 * would do, since a script can catch any: control jumps out of Lua, and the state is thrown away.
 */
#ifndef KF_LUA_GUARD_H
#define KF_LUA_GUARD_H

#include <lauxlib.h>
#include <stdbool.h>

#include "base/error.h"

enum { KF_LUA_MOST_MIB = 64, KF_LUA_MOST_SECONDS = 2 };

struct kf_guard {
    lua_State *lua; /* NULL once closed */
    struct kf_lua_block *blocks;
    size_t used, most;
    bool calls_out; /* it may run C that is neither Lua's nor ours, and cannot be jumped out of */
};

void kf_guard_open(struct kf_guard *guard, bool calls_out);
/* Calls `function` with `argument` as light userdata, and leaves its results on the stack. */
KF_MUST_USE bool kf_guard_call(struct kf_guard *guard, lua_CFunction function, void *argument,
                               int results, struct kf_error *error);
/* Repeatable. */
void kf_guard_close(struct kf_guard *guard);

/* The coroutine to blame if time runs out, or NULL. The caller keeps it alive. */
void kf_guard_enter(lua_State *thread);
/* As luaL_setfuncs, for our own functions, which are never left halfway. */
void kf_guard_set_functions(lua_State *lua, const luaL_Reg *functions);

/* As luaL_openlibs. No function that may lock or allocate in libc is ever left halfway either. */
void kf_guard_open_libraries(lua_State *lua);

#endif
