#include "lua/view.h"

#include <string.h>

#include "wire/embedded.h"

const char kf_showing_key;

struct kf_showing *kf_showing_of(lua_State *lua)
{
    lua_rawgetp(lua, LUA_REGISTRYINDEX, &kf_showing_key);
    struct kf_showing *showing = lua_touserdata(lua, -1);
    lua_pop(lua, 1);
    return showing;
}

bool kf_is_view(lua_State *lua, int index)
{
    return luaL_testudata(lua, index, KF_VIEW);
}

struct kf_viewed kf_viewed_at(lua_State *lua, int index)
{
    const struct kf_view *view = luaL_checkudata(lua, index, KF_VIEW);
    const struct kf_showing *showing = kf_showing_of(lua);
    const struct kf_shown *shown = &showing->shown;
    if (!shown->message || view->serial != showing->serial)
        KF_RAISE(lua, "a message can be used only inside the edit or when function that got it");
    const struct kf_message *message = view->of_request ? shown->request : shown->message;
    struct kf_viewed viewed = {shown, (struct kf_value *)&message->root, *message,
                               shown->writable && !view->of_request};
    for (size_t i = 0; i <= view->depth; i++) {
        const struct kf_value *value = viewed.value;
        bool is_last = i == view->depth;
        bool is_there = value->is_array ? is_last || view->steps[i] < kf_length(value)
                                        : value->field->type == KF_STRUCT && value->items;
        if (!is_there)
            KF_RAISE(lua, "this part of %s has been removed", value->field->name);
        if (kf_is_unfolded(value))
            viewed.layout = kf_embedded_layout(message->arena, value->field);
        if (!is_last)
            viewed.value = &value->items[view->steps[i]];
    }
    return viewed;
}

struct kf_value *kf_viewed_field(lua_State *lua, const struct kf_viewed *parent, int key,
                                 bool for_reading)
{
    const struct kf_field *field = parent->value->field;
    struct kf_error error = {"this is not a list;"};
    if (lua_type(lua, key) == LUA_TSTRING) {
        const char *name = lua_tostring(lua, key);
        struct kf_value *value = kf_get(parent->value, name);
        if (value || (for_reading && kf_field_child(field, name)))
            return value;
        kf_explain_unknown_field(field, parent->layout.version, name, &error);
    } else {
        kf_list_fields(field, parent->layout.version, &error);
    }
    KF_RAISE(lua, "%s", error.message);
}

lua_Integer kf_viewed_index(lua_State *lua, const struct kf_value *list, int key)
{
    if (!lua_isinteger(lua, key))
        KF_RAISE(lua, "%s is a list; index it with a number", list->field->name);
    return lua_tointeger(lua, key);
}
