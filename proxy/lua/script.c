#include <stdlib.h>

#include "base/text.h"
#include "lua/native.h"
#include "lua/state.h"
#include "relay/clock.h"

static bool is(const struct kf_script *script, const char *state)
{
    return kf_text_equal(script->state, state);
}

/* One that is done still serves its rules' functions and its subscriptions. */
static bool is_alive(const struct kf_script *script)
{
    return !script->is_stopped && (is(script, KF_SCRIPT_RUNNING) || is(script, KF_SCRIPT_DONE));
}

static void emit_state(const struct kf_script *script)
{
    struct kf_event event = {KF_EVENT_SCRIPT, .script = {script->setup.name, script->state,
                                                         script->message, script->setup.id}};
    if (script->begun_ms)
        kf_bus_emit(script->setup.bus, &event);
}

static void set_state(struct kf_script *script, const char *state, const char *message)
{
    if (is(script, state))
        return;
    kf_replace(&script->state, state);
    kf_replace(&script->message, message);
    if (!is_alive(script) && !is(script, KF_SCRIPT_UNFINISHED))
        kf_faults_remove_owned_by(script->setup.faults, script);
    emit_state(script);
}

struct request {
    const char *function;
    kf_lua_pusher *push;
    void *context;
};

static int call_runner(lua_State *lua)
{
    const struct request *request = lua_touserdata(lua, 1);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, kf_script_of(lua)->runner);
    lua_getfield(lua, -1, request->function);
    lua_call(lua, request->push ? request->push(lua, request->context) : 0, 3);
    return 3;
}

static const char *text_at(lua_State *lua, int index)
{
    return lua_type(lua, index) == LUA_TSTRING ? lua_tostring(lua, index) : NULL;
}

bool kf_script_call(struct kf_script *script, const char *function, kf_lua_pusher *push,
                    void *context)
{
    struct kf_guard *guard = &script->guard;
    struct kf_error error;
    if (!is_alive(script))
        return false;
    if (!kf_guard_call(guard, call_runner, &(struct request){function, push, context}, 3, &error))
        set_state(script, KF_SCRIPT_BROKEN, error.message);
    else if (text_at(guard->lua, -3))
        set_state(script, text_at(guard->lua, -3), text_at(guard->lua, -2));
    json_array_clear(script->in_transit);
    if (!is_alive(script))
        kf_guard_close(guard);
    return is_alive(script);
}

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

void kf_script_wake(const struct kf_script *script)
{
    if (script->begun_ms && is_alive(script))
        event_active(script->wake, EV_TIMEOUT, 0);
}

/* Any event may be what a task waits for. */
static void on_event(void *context, const struct kf_event *event)
{
    struct kf_script *script = context;
    if (!is_alive(script) || event->type == KF_EVENT_NOTE || event->type == KF_EVENT_MARK)
        return;
    bool has_news = kf_watcher_poll(&script->watcher, &script->setup.analysis->model);
    if (has_news || script->has_tasks)
        kf_script_wake(script);
}

void kf_script_mark(struct kf_script *script, const char *text)
{
    char *clean = kf_text_clean_copy(text);
    if (script->begun_ms)
        kf_bus_emit(script->setup.bus, &(struct kf_event){KF_EVENT_MARK, .note = {.text = clean}});
    else
        json_array_append_new(script->early_marks, json_string(clean));
    free(clean);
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
        set_state(script, KF_SCRIPT_BROKEN, error->message);
    step(script);
    if (!is(script, KF_SCRIPT_BROKEN))
        return script;
    kf_error_set(error, "%s", script->message ? script->message : "the script has an error");
    kf_script_free(script);
    return NULL;
}

bool kf_script_vet(const struct kf_script_setup *setup, struct kf_error *error)
{
    struct kf_event_bus bus = {setup->bus->now_ms};
    struct kf_analysis analysis = {0};
    struct kf_faults faults = {&bus, &analysis.model, setup->faults->seed};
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
    emit_state(script);
}

char *kf_script_usage(struct kf_script *script)
{
    return kf_script_call(script, "usage", NULL, NULL) ? kf_strdup(text_at(script->guard.lua, -2))
                                                       : NULL;
}

void kf_script_end(struct kf_script *script)
{
    step(script);
    if (is(script, KF_SCRIPT_RUNNING))
        kf_script_call(script, "give_up", NULL, NULL);
}

void kf_script_stop(struct kf_script *script, const char *state, const char *message)
{
    if (is(script, KF_SCRIPT_RUNNING))
        set_state(script, state, message);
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
