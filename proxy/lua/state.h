/* What the files of this folder share about a script. */
#ifndef KF_LUA_STATE_H
#define KF_LUA_STATE_H

#include <lua.h>

#include "lua/script.h"

struct kf_script {
    struct kf_script_setup setup;
    lua_State *lua;
    int runner; /* a reference to the module kafault.runner */
    struct event *wake;
    int64_t begun_ms; /* 0 before */
    int64_t slice_began_ms;
    char *state, *message;
};

/* The Lua files of this folder, which the build turns into C. The list ends with a NULL name. */
struct kf_lua_module {
    const char *name;
    const unsigned char *source;
    size_t size;
};
extern const struct kf_lua_module kf_lua_modules[];

static inline struct kf_script *kf_script_of(lua_State *lua)
{
    return *(struct kf_script **)lua_getextraspace(lua);
}

/* A kf_editor whose context is the script. */
void kf_script_edit(void *context, int reference, struct kf_message *message);

/* The module kafault.native. Its functions can raise Lua errors. */
int kf_lua_open_native(lua_State *lua);
/* Pushes a view of the message, which stops working at kf_lua_close_message. Can raise. */
void kf_lua_push_message(lua_State *lua, struct kf_message *message);
void kf_lua_close_message(lua_State *lua);

#endif
