/* Runs a rule's `when` and `edit` functions. */
#include "lua/message.h"
#include "lua/native.h"
#include "wire/embedded.h"

struct callback {
    const struct kf_fault *fault;
    const struct kf_call_context *call_context;
    struct kf_shown shown;
};

static void set_text(lua_State *lua, const char *key, const char *text)
{
    lua_pushstring(lua, text);
    lua_setfield(lua, -2, key);
}

static void push_sender(lua_State *lua, const struct kf_call_context *call_context)
{
    const struct kf_model *model = &kf_lua_setup(lua)->analysis->model;
    const struct kf_member *member = kf_context_member(call_context, model);
    const struct kf_group *group = member ? member->group : kf_context_group(call_context, model);
    lua_newtable(lua);
    set_text(lua, "api", call_context->api->name);
    set_text(lua, "client_id", call_context->client_id);
    set_text(lua, "group", group ? group->id : kf_request_group(call_context->request, 0));
    set_text(lua, "member", member ? member->name : NULL);
    lua_pushinteger(lua, call_context->request->version);
    lua_setfield(lua, -2, "version");
    lua_pushinteger(lua, call_context->connection);
    lua_setfield(lua, -2, "connection");
    const struct kf_client *client = kf_model_client(model, call_context->connection);
    if (client && client->pid > 0) {
        lua_pushinteger(lua, client->pid);
        lua_setfield(lua, -2, "pid");
    }
    if (call_context->broker != KF_UNKNOWN) {
        lua_pushinteger(lua, call_context->broker);
        lua_setfield(lua, -2, "broker");
    }
}

static int push_arguments(lua_State *lua, void *context)
{
    const struct callback *callback = context;
    lua_pushinteger(lua, callback->fault->id);
    lua_pushstring(lua, callback->shown.writable ? "edit" : "when");
    push_sender(lua, callback->call_context);
    kf_lua_show(lua, &callback->shown);
    return 5;
}

static struct kf_message *copy_unfolded(const struct kf_message *message, bool embeds)
{
    struct kf_message *copy = kf_message_copy(message);
    if (embeds)
        kf_unfold(copy);
    return copy;
}

/* An edit works on a copy, so that one that fails halfway leaves the message as it was. */
static bool run(const struct kf_fault *fault, const struct kf_call_context *call_context,
                struct kf_message *to_edit)
{
    struct kf_script *script = fault->owner;
    bool embeds = kf_context_has_consumer_protocol(call_context, &script->setup.analysis->model);
    struct kf_message seen = *(to_edit ? to_edit : call_context->message);
    struct callback callback = {
        fault,
        call_context,
        {to_edit || embeds ? copy_unfolded(&seen, embeds) : &seen,
         embeds ? copy_unfolded(call_context->request, embeds) : call_context->request,
         to_edit != NULL, call_context->topic_table},
    };
    callback.shown.arena_before = seen.arena->total;
    if (!kf_script_call(script, "callback", push_arguments, &callback))
        return false;
    bool answer = lua_toboolean(script->guard.lua, -1);
    kf_lua_hide(script->guard.lua);
    if (to_edit) {
        kf_fold(callback.shown.message);
        *to_edit = *callback.shown.message;
    }
    if (script->has_tasks || lua_type(script->guard.lua, -2) == LUA_TBOOLEAN)
        kf_script_wake(script);
    return answer;
}

static bool run_when(const struct kf_fault *fault, const struct kf_call_context *call_context)
{
    return run(fault, call_context, NULL);
}

static void run_edit(const struct kf_fault *fault, const struct kf_call_context *call_context,
                     struct kf_message *message)
{
    run(fault, call_context, message);
}

const struct kf_callbacks kf_script_callbacks = {run_when, run_edit};
