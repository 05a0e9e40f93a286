/* The message that an `edit` function gets: a view that reads and writes fields by their names. */
#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

#include "lua/state.h"
#include "wire/assign.h"
#include "wire/uuid.h"

/* luaL_error never returns, which its declaration does not say. */
#define RAISE(...) (luaL_error(__VA_ARGS__), abort())

#define VIEW "kafault message"
#define EDIT "kafault edit"

/* The one edit under way. Its serial number tells views of earlier ones from its own. */
struct edit {
    struct kf_message *message;
    uint64_t serial;
};

/* A path from the root, not a pointer, since adding to a list moves its elements. */
struct view {
    uint64_t serial;
    size_t depth;
    size_t steps[2 * KF_DEEPEST_PATH];
};

static struct edit *edit_of(lua_State *lua)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, EDIT);
    struct edit *edit = lua_touserdata(lua, -1);
    lua_pop(lua, 1);
    return edit;
}

static struct kf_value *viewed_value(lua_State *lua, int index)
{
    const struct view *view = luaL_checkudata(lua, index, VIEW);
    const struct edit *edit = edit_of(lua);
    if (!edit->message || view->serial != edit->serial)
        RAISE(lua, "a message can be used only inside the edit function that got it");
    struct kf_value *value = &edit->message->root;
    for (size_t i = 0; i < view->depth; i++) {
        if (value->is_array ? view->steps[i] >= kf_length(value) : !value->items)
            RAISE(lua, "this part of %s has been removed", value->field->name);
        value = &value->items[view->steps[i]];
    }
    return value;
}

static void push_scalar(lua_State *lua, const struct kf_value *value)
{
    double real;
    switch (value->field->type) {
    case KF_BOOL:
        lua_pushboolean(lua, value->number != 0);
        break;
    case KF_FLOAT64:
        memcpy(&real, &value->number, sizeof real);
        lua_pushnumber(lua, real);
        break;
    case KF_UUID:
        lua_pushstring(lua, kf_uuid_show(value->bytes).text);
        break;
    case KF_STRING:
    case KF_BYTES:
        lua_pushlstring(lua, (const char *)value->bytes, (size_t)value->length);
        break;
    default:
        lua_pushinteger(lua, value->field->type == KF_RECORDS ? value->length : value->number);
    }
}

/* Pushes an item of the value that the view at index 1 shows. */
static void push_item(lua_State *lua, const struct kf_value *parent, const struct kf_value *item)
{
    bool is_struct = item && item->field->type == KF_STRUCT && !item->is_array;
    if (!item || item->is_null || (is_struct && !item->items)) {
        lua_pushnil(lua);
    } else if (is_struct || item->is_array) {
        struct view *view = lua_newuserdatauv(lua, sizeof *view, 0);
        *view = *(const struct view *)lua_touserdata(lua, 1);
        luaL_argcheck(lua, view->depth < KF_COUNT(view->steps), 1, "nested too deeply");
        view->steps[view->depth++] = (size_t)(item - parent->items);
        luaL_setmetatable(lua, VIEW);
    } else {
        push_scalar(lua, item);
    }
}

/* NULL for a field that only other versions have, if `for_reading`. */
static struct kf_value *field_named(lua_State *lua, const struct kf_value *parent, int key,
                                    bool for_reading)
{
    if (lua_type(lua, key) != LUA_TSTRING)
        RAISE(lua, "%s has named fields, and is not a list", parent->field->name);
    const char *name = lua_tostring(lua, key);
    int version = edit_of(lua)->message->version;
    struct kf_value *value = kf_get(parent, name);
    if (value || (for_reading && kf_field_child(parent->field, name)))
        return value;
    if (kf_field_child(parent->field, name))
        RAISE(lua, "%s is not in version %d of %s", name, version, parent->field->name);
    struct kf_error error;
    kf_explain_unknown_field(parent->field, version, name, &error);
    RAISE(lua, "%s", error.message);
}

static lua_Integer list_index(lua_State *lua, const struct kf_value *list)
{
    if (!lua_isinteger(lua, 2))
        RAISE(lua, "%s is a list; index it with a number", list->field->name);
    return lua_tointeger(lua, 2);
}

static int view_index(lua_State *lua)
{
    const struct kf_value *parent = viewed_value(lua, 1);
    if (parent->is_array) {
        lua_Integer index = list_index(lua, parent);
        push_item(lua, parent,
                  index >= 1 && index <= parent->length ? &parent->items[index - 1] : NULL);
    } else {
        push_item(lua, parent, field_named(lua, parent, 2, true));
    }
    return 1;
}

static void assign(lua_State *lua, struct kf_value *value, int from);

/* Built aside and then put in place, since the table may hold views of the old value. */
static void assign_table(lua_State *lua, struct kf_value *value, int from)
{
    const struct kf_message *message = edit_of(lua)->message;
    struct kf_value built = *value;
    luaL_checkstack(lua, 4, NULL);
    kf_set_empty(message, &built);
    if (built.is_array) {
        for (lua_Integer i = 1; lua_rawgeti(lua, from, i) != LUA_TNIL; i++, lua_pop(lua, 1))
            assign(lua, kf_append(message, &built), lua_gettop(lua));
        lua_pop(lua, 1);
    } else {
        for (lua_pushnil(lua); lua_next(lua, from); lua_pop(lua, 1))
            assign(lua, field_named(lua, &built, lua_gettop(lua) - 1, false), lua_gettop(lua));
    }
    *value = built;
}

static void assign_scalar(lua_State *lua, struct kf_value *value, int from)
{
    enum kf_type type = value->field->type;
    int given = lua_type(lua, from);
    int wanted = type == KF_BOOL ? LUA_TBOOLEAN : kf_type_width(type) ? LUA_TNUMBER : LUA_TSTRING;
    if (given != wanted && !(value->field->role == KF_ROLE_ERROR && given == LUA_TSTRING))
        RAISE(lua, "%s takes a %s, not a %s", value->field->name, lua_typename(lua, wanted),
              lua_typename(lua, given));
    int is_whole = 0;
    lua_Integer whole = given == LUA_TNUMBER ? lua_tointegerx(lua, from, &is_whole) : 0;
    if (is_whole)
        lua_pushinteger(lua, whole);
    else
        lua_pushvalue(lua, from);
    struct kf_bytes text;
    struct kf_error error;
    text.data = (const uint8_t *)luaL_tolstring(lua, -1, &text.size);
    if (!kf_assign_text(edit_of(lua)->message, value, text, &error))
        RAISE(lua, "%s", error.message);
    lua_pop(lua, 2);
}

static void assign(lua_State *lua, struct kf_value *value, int from)
{
    const struct kf_message *message = edit_of(lua)->message;
    const struct kf_field *field = value->field;
    bool nests = value->is_array || field->type == KF_STRUCT;
    if (field->type == KF_RECORDS) {
        RAISE(lua, "records cannot be changed; drop = \"empty\" takes them out of a fetch");
    } else if (lua_isnil(lua, from)) {
        if (!kf_versions_hold(field->nullable, message->version))
            RAISE(lua, "%s cannot be null in version %d", field->name, message->version);
        kf_set_null(value);
    } else if (!nests) {
        assign_scalar(lua, value, from);
    } else if (lua_istable(lua, from)) {
        assign_table(lua, value, from);
    } else {
        const struct kf_value *other =
            luaL_testudata(lua, from, VIEW) ? viewed_value(lua, from) : NULL;
        if (other && other->field == field && other->is_array == value->is_array)
            kf_set_copy(message, value, other);
        else
            RAISE(lua, "%s takes a table, not a %s", field->name, luaL_typename(lua, from));
    }
}

static int view_newindex(lua_State *lua)
{
    struct kf_value *parent = viewed_value(lua, 1);
    if (!parent->is_array) {
        assign(lua, field_named(lua, parent, 2, false), 3);
        return 0;
    }
    lua_Integer index = list_index(lua, parent);
    bool removes = lua_isnil(lua, 3);
    if (index < 1 || index > parent->length + 1)
        RAISE(lua, "%s has %d elements, and no place %I", parent->field->name, (int)parent->length,
              index);
    if (removes && index <= parent->length) {
        kf_remove(parent, (size_t)index - 1);
    } else if (!removes) {
        /* Nothing is added unless the value is a valid one. */
        struct kf_value element = {.field = parent->field};
        kf_set_empty(edit_of(lua)->message, &element);
        assign(lua, &element, 3);
        if (index > parent->length)
            kf_append(edit_of(lua)->message, parent);
        parent->items[index - 1] = element;
    }
    return 0;
}

static int view_length(lua_State *lua)
{
    lua_pushinteger(lua, (lua_Integer)kf_length(viewed_value(lua, 1)));
    return 1;
}

/* Like any table, a view leaves out what is nil. */
static int view_next(lua_State *lua)
{
    const struct kf_value *parent = viewed_value(lua, 1);
    size_t count = parent->is_array ? kf_length(parent)
                   : parent->items  ? parent->field->child_count
                                    : 0;
    for (size_t at = (size_t)lua_tointeger(lua, lua_upvalueindex(1)); at < count; at++) {
        if (parent->is_array)
            lua_pushinteger(lua, (lua_Integer)at + 1);
        else
            lua_pushstring(lua, parent->items[at].field->name);
        push_item(lua, parent, parent->items[at].absent ? NULL : &parent->items[at]);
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

void kf_lua_push_message(lua_State *lua, struct kf_message *message)
{
    static const luaL_Reg methods[] = {
        {"__index", view_index},
        {"__newindex", view_newindex},
        {"__len", view_length},
        {"__pairs", view_pairs},
        {NULL, NULL},
    };
    if (luaL_newmetatable(lua, VIEW)) {
        luaL_setfuncs(lua, methods, 0);
        *(struct edit *)lua_newuserdatauv(lua, sizeof(struct edit), 0) = (struct edit){0};
        lua_setfield(lua, LUA_REGISTRYINDEX, EDIT);
    }
    lua_pop(lua, 1);
    struct edit *edit = edit_of(lua);
    *edit = (struct edit){message, edit->serial + 1};
    *(struct view *)lua_newuserdatauv(lua, sizeof(struct view), 0) = (struct view){edit->serial};
    luaL_setmetatable(lua, VIEW);
}

void kf_lua_close_message(lua_State *lua)
{
    struct edit *edit = edit_of(lua);
    if (edit)
        edit->message = NULL;
}
