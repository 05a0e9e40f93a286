#include <stdlib.h>

#include "base/text.h"
#include "lua/native.h"
#include "lua/state.h"
#include "relay/clock.h"

static void step(struct kf_script *script)
{
    script->has_tasks =
        kf_script_call(script, "step", NULL, NULL) && lua_isinteger(script->guard.lua, -1);
    if (script->has_tasks && script->begun_ms)
        kf_timer_set(script->wake, lua_tointeger(script->guard.lua, -1));
}

static void on_wake(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    step(context);
}

/* Any event may be what a task waits for. */
static void on_event(void *context, const struct kf_event *event)
{
    struct kf_script *script = context;
    if (!kf_script_is_alive(script) || event->type == KF_EVENT_NOTE || event->type == KF_EVENT_MARK)
        return;
    bool has_news = kf_watcher_poll(&script->watcher, &script->setup.analysis->model);
    if (has_news || script->has_tasks)
        kf_script_wake(script);
}

static int open_runner(lua_State *lua)
{
    kf_guard_open_libraries(lua);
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
    script->early_marks = json_array();
    script->in_transit = json_array();
    kf_guard_open(&script->guard, setup->trusted);
    *(struct kf_script **)lua_getextraspace(script->guard.lua) = script;
    if (!kf_guard_call(&script->guard, open_runner, NULL, 0, error))
        kf_script_set_state(script, KF_SCRIPT_BROKEN, error->message);
    step(script);
    if (!kf_script_is(script, KF_SCRIPT_BROKEN))
        return script;
    kf_error_set(error, "%s", script->message ? script->message : "the script has an error");
    kf_script_free(script);
    return NULL;
}

static bool compiles(const char *path, struct kf_error *error)
{
    lua_State *lua = kf_must(luaL_newstate());
    bool does =
        luaL_loadfilex(lua, path, "t") == LUA_OK || KF_FAIL(error, "%s", lua_tostring(lua, -1));
    lua_close(lua);
    return does;
}

bool kf_script_vet(const struct kf_script_setup *setup, struct kf_error *error)
{
    if (setup->trusted)
        return compiles(setup->path, error);
    struct kf_event_bus bus = {setup->bus->now_ms};
    struct kf_analysis analysis = {0};
    struct kf_faults faults = {&bus, &analysis.model, setup->faults->seed};
    faults.is_shared_cluster = setup->faults->is_shared_cluster;
    faults.only_groups = setup->faults->only_groups;
    struct kf_script_setup dry_setup = *setup;
    dry_setup.bus = &bus;
    dry_setup.faults = &faults;
    dry_setup.analysis = &analysis;
    struct kf_script *script = kf_script_load(&dry_setup, error);
    bool is_sound = script;
    kf_script_free(script);
    kf_faults_free(&faults);
    return is_sound;
}

void kf_script_begin(struct kf_script *script)
{
    script->begun_ms = kf_now_ms();
    kf_bus_subscribe(script->setup.bus, on_event, script);
    for (size_t i = 0; i < json_array_size(script->early_marks); i++)
        kf_script_mark(script, json_string_value(json_array_get(script->early_marks, i)));
    kf_script_emit_state(script);
}

char *kf_script_usage(struct kf_script *script)
{
    return kf_script_call(script, "usage", NULL, NULL)
               ? kf_strdup(lua_tostring(script->guard.lua, -2))
               : NULL;
}

void kf_script_end(struct kf_script *script)
{
    step(script);
    if (kf_script_is(script, KF_SCRIPT_RUNNING))
        kf_script_call(script, "give_up", NULL, NULL);
}

void kf_script_stop(struct kf_script *script, const char *state, const char *message)
{
    if (kf_script_is(script, KF_SCRIPT_RUNNING))
        kf_script_set_state(script, state, message);
    script->is_stopped = true;
    kf_faults_remove_owned_by(script->setup.faults, script);
    kf_guard_close(&script->guard);
}

void kf_script_free(struct kf_script *script)
{
    if (!script)
        return;
    kf_bus_unsubscribe(script->setup.bus, script);
    kf_guard_close(&script->guard);
    kf_watcher_free(&script->watcher);
    event_free(script->wake);
    json_decref(script->early_marks);
    json_decref(script->in_transit);
    free(script->state);
    free(script->message);
    free(script);
}
