/* What the files of this folder share about a script. */
#ifndef KF_LUA_STATE_H
#define KF_LUA_STATE_H

#include "lua/guard.h"
#include "lua/script.h"
#include "lua/watch.h"

struct kf_script {
    struct kf_script_setup setup;
    struct kf_guard guard;
    int runner; /* a reference to the module kafault.runner */
    struct event *wake;
    bool has_tasks, is_stopped;
    int64_t begun_ms; /* 0 before */
    char *state, *message;

    struct kf_watcher watcher;
    json_t *early_marks; /* made before there was a recording */
    json_t *in_transit;  /* being turned into tables; an error can cut that short */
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

bool kf_script_is(const struct kf_script *script, const char *state);
bool kf_script_is_alive(const struct kf_script *script);
void kf_script_set_state(struct kf_script *script, const char *state, const char *message);
void kf_script_emit_state(const struct kf_script *script);

/* For faults whose owner is a script. */
extern const struct kf_callbacks kf_script_callbacks;

/*
 * Calls a function of kafault.runner with what `push` pushes and counts, unless that is NULL.
 * Returns false if the script is over. Otherwise the function's text and value top the stack.
 */
typedef int kf_lua_pusher(lua_State *lua, void *context);
bool kf_script_call(struct kf_script *script, const char *function, kf_lua_pusher *push,
                    void *context);
/* Has the script look at what it waits for, once the work at hand is done. */
void kf_script_wake(const struct kf_script *script);
void kf_script_mark(struct kf_script *script, const char *text);

#endif
