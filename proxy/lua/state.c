#include "lua/state.h"

#include <stdlib.h>

#include "base/text.h"

bool kf_script_is(const struct kf_script *script, const char *state)
{
    return kf_text_equal(script->state, state);
}

/* One that is done still serves its rules' functions and its subscriptions. */
bool kf_script_is_alive(const struct kf_script *script)
{
    return !script->is_stopped &&
           (kf_script_is(script, KF_SCRIPT_RUNNING) || kf_script_is(script, KF_SCRIPT_DONE));
}

void kf_script_emit_state(const struct kf_script *script)
{
    struct kf_event event = {KF_EVENT_SCRIPT,
                             .script = {script->setup.name, script->state, script->message,
                                        script->setup.id, script->setup.faults->last_id}};
    if (script->begun_ms)
        kf_bus_emit(script->setup.bus, &event);
}

void kf_script_set_state(struct kf_script *script, const char *state, const char *message)
{
    if (kf_script_is(script, state))
        return;
    kf_replace(&script->state, state);
    kf_replace(&script->message, message);
    if (!kf_script_is_alive(script) && !kf_script_is(script, KF_SCRIPT_UNFINISHED))
        kf_faults_remove_owned_by(script->setup.faults, script);
    kf_script_emit_state(script);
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
    if (!kf_script_is_alive(script))
        return false;
    struct kf_faults *faults = script->setup.faults;
    const char *asker = faults->asker;
    faults->asker = script->setup.name;
    if (!kf_guard_call(guard, call_runner, &(struct request){function, push, context}, 3, &error))
        kf_script_set_state(script, KF_SCRIPT_BROKEN, error.message);
    else if (text_at(guard->lua, -3))
        kf_script_set_state(script, text_at(guard->lua, -3), text_at(guard->lua, -2));
    faults->asker = asker;
    json_array_clear(script->in_transit);
    if (!kf_script_is_alive(script))
        kf_guard_close(guard);
    return kf_script_is_alive(script);
}

void kf_script_wake(const struct kf_script *script)
{
    if (script->begun_ms && kf_script_is_alive(script))
        event_active(script->wake, EV_TIMEOUT, 0);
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
