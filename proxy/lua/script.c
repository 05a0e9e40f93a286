#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>

#include "base/text.h"
#include "lua/state.h"
#include "net/clock.h"

/* Traffic stands still while Lua runs, so a script that never waits is stopped. */
enum { LONGEST_SLICE_MS = 2000, HOOK_INSTRUCTIONS = 100000 };

static void check_slice(lua_State *lua, lua_Debug *where)
{
    (void)where;
    if (kf_now_ms() - kf_script_of(lua)->slice_began_ms > LONGEST_SLICE_MS)
        luaL_error(lua, "the script ran for %d ms without waiting", LONGEST_SLICE_MS);
}

static bool is(const struct kf_script *script, const char *state)
{
    return kf_text_equal(script->state, state);
}

static void tell_state(const struct kf_script *script)
{
    struct kf_event event = {KF_EVENT_SCRIPT,
                             .script = {script->setup.name, script->state, script->message}};
    if (script->begun_ms)
        kf_stream_emit(script->setup.stream, &event);
}

static void set_state(struct kf_script *script, const char *state, const char *message)
{
    if (is(script, state) || is(script, KF_SCRIPT_BROKEN))
        return;
    kf_replace(&script->state, state);
    kf_replace(&script->message, message);
    if (is(script, KF_SCRIPT_BROKEN) || is(script, KF_SCRIPT_FAILED))
        kf_faults_remove_owned_by(script->setup.faults, script);
    tell_state(script);
}

struct request {
    const char *function;
    int edit_reference;
    struct kf_message *message;
};

static int call_runner_function(lua_State *lua)
{
    const struct request *request = lua_touserdata(lua, 1);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, kf_script_of(lua)->runner);
    lua_getfield(lua, -1, request->function);
    if (request->message) {
        lua_rawgeti(lua, LUA_REGISTRYINDEX, request->edit_reference);
        kf_lua_push_message(lua, request->message);
    }
    lua_call(lua, request->message ? 2 : 0, 3);
    return 3;
}

/* The runner's functions return a new state or nil, a text, and how long to wait at most. */
static char *call_runner(struct kf_script *script, struct request request)
{
    lua_State *lua = script->lua;
    char *text = NULL;
    script->slice_began_ms = kf_now_ms();
    lua_pushcfunction(lua, call_runner_function);
    lua_pushlightuserdata(lua, &request);
    if (lua_pcall(lua, 1, 3, 0) != LUA_OK) {
        set_state(script, KF_SCRIPT_BROKEN, lua_tostring(lua, -1));
    } else {
        text = kf_strdup(lua_tostring(lua, -2));
        if (lua_isstring(lua, -3))
            set_state(script, lua_tostring(lua, -3), text);
        if (lua_isinteger(lua, -1) && script->begun_ms)
            kf_timer_set(script->wake, lua_tointeger(lua, -1));
    }
    lua_settop(lua, 0);
    return text;
}

static void step(struct kf_script *script)
{
    if (is(script, KF_SCRIPT_RUNNING))
        free(call_runner(script, (struct request){"step"}));
}

static void on_wake(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    step(context);
}

/* Any event may be what the script waits for. It looks once the event's work is done. */
static void hear(void *context, const struct kf_event *event)
{
    const struct kf_script *script = context;
    if (event->type != KF_EVENT_NOTE && is(script, KF_SCRIPT_RUNNING))
        event_active(script->wake, EV_TIMEOUT, 0);
}

void kf_script_edit(void *context, int reference, struct kf_message *message)
{
    struct kf_script *script = context;
    free(call_runner(script, (struct request){"edit", reference, message}));
    kf_lua_close_message(script->lua);
}

static int open_runner(lua_State *lua)
{
    luaL_openlibs(lua);
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    for (const struct kf_lua_module *module = kf_lua_modules; module->name; module++) {
        const char *chunk_name = lua_pushfstring(lua, "=%s", module->name);
        if (luaL_loadbufferx(lua, (const char *)module->source, module->size, chunk_name, "t"))
            return lua_error(lua);
        lua_setfield(lua, -3, module->name);
        lua_pop(lua, 1);
    }
    lua_pushcfunction(lua, kf_lua_open_native);
    lua_setfield(lua, -2, "kafault.native");
    lua_getglobal(lua, "require");
    lua_pushliteral(lua, "kafault.runner");
    lua_call(lua, 1, 1);
    kf_script_of(lua)->runner = luaL_ref(lua, LUA_REGISTRYINDEX);
    return 0;
}

struct kf_script *kf_script_load(const struct kf_script_setup *setup, struct kf_error *error)
{
    struct kf_script *script = kf_alloc(sizeof *script);
    script->setup = *setup;
    script->state = kf_strdup(KF_SCRIPT_RUNNING);
    script->wake = kf_must(evtimer_new(setup->base, on_wake, script));
    script->lua = kf_must(luaL_newstate());
    *(struct kf_script **)lua_getextraspace(script->lua) = script;
    lua_pushcfunction(script->lua, open_runner);
    if (lua_pcall(script->lua, 0, 0, 0) != LUA_OK)
        set_state(script, KF_SCRIPT_BROKEN, lua_tostring(script->lua, -1));
    lua_sethook(script->lua, check_slice, LUA_MASKCOUNT, HOOK_INSTRUCTIONS);
    step(script);
    if (!is(script, KF_SCRIPT_BROKEN))
        return script;
    kf_error_set(error, "%s", script->message ? script->message : "the script has an error");
    kf_script_free(script);
    return NULL;
}

void kf_script_begin(struct kf_script *script)
{
    script->begun_ms = kf_now_ms();
    kf_stream_subscribe(script->setup.stream, hear, script);
    tell_state(script);
}

char *kf_script_usage(struct kf_script *script)
{
    return call_runner(script, (struct request){"usage"});
}

void kf_script_end(struct kf_script *script)
{
    step(script);
    if (is(script, KF_SCRIPT_RUNNING))
        free(call_runner(script, (struct request){"give_up"}));
}

void kf_script_free(struct kf_script *script)
{
    if (!script)
        return;
    kf_stream_unsubscribe(script->setup.stream, script);
    script->slice_began_ms = kf_now_ms();
    lua_close(script->lua);
    event_free(script->wake);
    free(script->state);
    free(script->message);
    free(script);
}
