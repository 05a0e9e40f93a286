#include <string.h>

#include "lua/view.h"
#include "wire/assign.h"
#include "wire/embedded.h"
#include "wire/uuid.h"

static void push_scalar(lua_State *lua, const struct kf_topic_table *topic_table,
                        const struct kf_value *value)
{
    double real;
    const char *topic;
    switch (value->field->type) {
    case KF_BOOL:
        lua_pushboolean(lua, value->number != 0);
        break;
    case KF_FLOAT64:
        memcpy(&real, &value->number, sizeof real);
        lua_pushnumber(lua, real);
        break;
    case KF_UUID:
        topic = kf_topic_table_name(topic_table, value->bytes);
        lua_pushstring(lua, topic ? topic : kf_uuid_show(value->bytes).text);
        break;
    case KF_STRING:
    case KF_BYTES:
        lua_pushlstring(lua, (const char *)value->bytes, (size_t)value->length);
        break;
    default:
        lua_pushinteger(lua, value->field->type == KF_RECORDS ? value->length : value->number);
    }
}

static void push_view(lua_State *lua, struct kf_view view)
{
    *(struct kf_view *)lua_newuserdatauv(lua, sizeof view, 0) = view;
    luaL_setmetatable(lua, KF_VIEW);
}

/* Pushes an item of the value that the view at index 1 shows. */
static void push_item(lua_State *lua, const struct kf_viewed *parent, const struct kf_value *item)
{
    bool is_struct = item && item->field->type == KF_STRUCT && !item->is_array;
    if (!item || item->is_null || item->absent || (is_struct && !item->items)) {
        lua_pushnil(lua);
    } else if (is_struct || item->is_array) {
        struct kf_view view = *(const struct kf_view *)lua_touserdata(lua, 1);
        luaL_argcheck(lua, view.depth < KF_COUNT(view.steps), 1, "nested too deeply");
        view.steps[view.depth++] = (size_t)(item - parent->value->items);
        push_view(lua, view);
    } else {
        push_scalar(lua, parent->shown->topic_table, item);
    }
}

static int view_read(lua_State *lua)
{
    struct kf_viewed parent = kf_viewed_at(lua, 1);
    const struct kf_value *list = parent.value;
    if (list->is_array) {
        lua_Integer index = kf_viewed_index(lua, list, 2);
        push_item(lua, &parent,
                  index >= 1 && index <= list->length ? &list->items[index - 1] : NULL);
    } else {
        push_item(lua, &parent, kf_viewed_field(lua, &parent, 2, true));
    }
    return 1;
}

static int view_length(lua_State *lua)
{
    lua_pushinteger(lua, (lua_Integer)kf_length(kf_viewed_at(lua, 1).value));
    return 1;
}

/* Like any table, a view leaves out what is nil. */
static int view_next(lua_State *lua)
{
    struct kf_viewed parent = kf_viewed_at(lua, 1);
    const struct kf_value *value = parent.value;
    size_t count = value->is_array ? kf_length(value) : value->field->child_count;
    for (size_t at = (size_t)lua_tointeger(lua, lua_upvalueindex(1)); at < count; at++) {
        if (value->is_array)
            lua_pushinteger(lua, (lua_Integer)at + 1);
        else
            lua_pushstring(lua, value->field->children[at].name);
        push_item(lua, &parent, &value->items[at]);
        lua_pushinteger(lua, (lua_Integer)at + 1);
        lua_replace(lua, lua_upvalueindex(1));
        if (!lua_isnil(lua, -1))
            return 2;
        lua_pop(lua, 2);
    }
    return 0;
}

static int view_pairs(lua_State *lua)
{
    lua_pushinteger(lua, 0);
    lua_pushcclosure(lua, view_next, 1);
    lua_pushvalue(lua, 1);
    return 2;
}

static struct kf_showing *prepare(lua_State *lua)
{
    static const luaL_Reg methods[] = {
        {"__index", view_read}, {"__newindex", kf_view_write},
        {"__len", view_length}, {"__pairs", view_pairs},
        {NULL, NULL},
    };
    luaL_newmetatable(lua, KF_VIEW);
    kf_guard_set_functions(lua, methods);
    lua_pushliteral(lua, KF_VIEW);
    lua_setfield(lua, -2, "__metatable");
    struct kf_showing *showing = lua_newuserdatauv(lua, sizeof *showing, 0);
    *showing = (struct kf_showing){0};
    lua_rawsetp(lua, LUA_REGISTRYINDEX, &kf_showing_key);
    lua_pop(lua, 1);
    return showing;
}

void kf_lua_show(lua_State *lua, const struct kf_shown *shown)
{
    struct kf_showing *showing = kf_showing_of(lua) ? kf_showing_of(lua) : prepare(lua);
    *showing = (struct kf_showing){*shown, showing->serial + 1};
    push_view(lua, (struct kf_view){showing->serial, .of_request = false});
    push_view(lua, (struct kf_view){showing->serial, .of_request = true});
}

void kf_lua_hide(lua_State *lua)
{
    kf_showing_of(lua)->shown = (struct kf_shown){0};
}
