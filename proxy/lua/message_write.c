/* Changing a message through a view. A value that is refused changes nothing. */
#include <string.h>

#include "lua/view.h"
#include "wire/assign.h"
#include "wire/embedded.h"
#include "wire/uuid.h"

static void assign(lua_State *lua, struct kf_viewed target, int from);

static struct kf_viewed beside(const struct kf_viewed *viewed, struct kf_value *value)
{
    return (struct kf_viewed){viewed->shown, value, viewed->layout, viewed->writable};
}

/* A tagged field that is given the default it already has stays off the wire. */
static bool is_as_unsent(const struct kf_value *built, const struct kf_value *unsent)
{
    if (built->is_null != unsent->is_null || built->length != unsent->length)
        return false;
    if (built->is_array || kf_type_width(built->field->type))
        return built->is_array || built->number == unsent->number;
    return built->field->type != KF_STRUCT &&
           memcmp(built->bytes, unsent->bytes, (size_t)built->length) == 0;
}

/* A subscription or an assignment takes a table, or a string for its very bytes. */
static void assign_field(lua_State *lua, const struct kf_viewed *parent, int key, int from)
{
    struct kf_value *value = kf_viewed_field(lua, parent, key, false);
    const struct kf_field *field = &parent->value->field->children[value - parent->value->items];
    const struct kf_field *schema = kf_embedded_schema(parent->layout.api, field);
    struct kf_value built = *value;
    struct kf_viewed target = beside(parent, &built);
    if (schema && lua_type(lua, from) == LUA_TSTRING) {
        built = (struct kf_value){field};
    } else if (schema) {
        target.layout = kf_embedded_layout(parent->layout.arena, schema);
        kf_unfold_blank(parent->layout.arena, &built, schema);
    }
    assign(lua, target, from);
    if (!(value->unsent && is_as_unsent(&built, value)))
        *value = built;
}

static void assign_list(lua_State *lua, const struct kf_viewed *target, int from)
{
    lua_Integer count = 0;
    for (lua_pushnil(lua); lua_next(lua, from); lua_pop(lua, 1))
        count++;
    for (lua_Integer i = 1; i <= count; i++) {
        if (lua_rawgeti(lua, from, i) == LUA_TNIL)
            KF_RAISE(lua, "%s takes a list, as in { { ... }, { ... } }, with no names or gaps",
                     target->value->field->name);
        assign(lua, beside(target, kf_append(&target->layout, target->value)), lua_gettop(lua));
        lua_pop(lua, 1);
    }
}

/* The target is always a value on the side, since the table may hold views of the old one. */
static void assign_table(lua_State *lua, const struct kf_viewed *target, int from)
{
    luaL_checkstack(lua, 4, NULL);
    if (!kf_is_unfolded(target->value))
        kf_set_empty(&target->layout, target->value);
    if (target->value->is_array)
        assign_list(lua, target, from);
    else
        for (lua_pushnil(lua); lua_next(lua, from); lua_pop(lua, 1))
            assign_field(lua, target, lua_gettop(lua) - 1, lua_gettop(lua));
}

static void refuse_non_table(lua_State *lua, const struct kf_viewed *target, int from)
{
    const struct kf_field *field = target->value->field;
    struct kf_error error;
    kf_error_set(&error, "%s takes a table, not %s %s", field->name,
                 kf_is_view(lua, from) ? "another part of a" : "a",
                 kf_is_view(lua, from) ? "message" : luaL_typename(lua, from));
    if (field->type == KF_STRUCT) {
        kf_error_set(&error, "%s;%s", error.message, target->value->is_array ? " each of" : "");
        kf_list_fields(field, target->layout.version, &error);
    }
    KF_RAISE(lua, "%s", error.message);
}

static void assign_topic(lua_State *lua, const struct kf_viewed *target, const char *name)
{
    uint8_t parsed[KF_UUID_SIZE];
    const uint8_t *id = kf_topic_table_id(target->shown->topic_table, name);
    if (!id && !kf_uuid_parse(name, parsed))
        KF_RAISE(lua,
                 "%s takes an id of 22 characters, or the name of a topic that some client has "
                 "asked about, not \"%s\"",
                 target->value->field->name, name);
    kf_set_bytes(&target->layout, target->value, (struct kf_bytes){id ? id : parsed, KF_UUID_SIZE});
}

static void assign_scalar(lua_State *lua, const struct kf_viewed *target, int from)
{
    const struct kf_field *field = target->value->field;
    int given = lua_type(lua, from);
    int wanted = field->type == KF_BOOL       ? LUA_TBOOLEAN
                 : kf_type_width(field->type) ? LUA_TNUMBER
                                              : LUA_TSTRING;
    bool is_error = field->role == KF_ROLE_ERROR;
    if (given != wanted && !(is_error && given == LUA_TSTRING))
        KF_RAISE(lua, "%s takes a %s (%s)%s, not a %s", field->name, lua_typename(lua, wanted),
                 kf_type_name(field->type), is_error ? " or an error's name" : "",
                 lua_typename(lua, given));
    if (field->role == KF_ROLE_TOPIC_ID) {
        assign_topic(lua, target, lua_tostring(lua, from));
        return;
    }
    if (field->type == KF_FLOAT64) {
        double real = lua_tonumber(lua, from);
        int64_t bits;
        memcpy(&bits, &real, sizeof bits);
        kf_set_number(target->value, bits);
        return;
    }
    int is_whole = 0;
    lua_Integer whole = given == LUA_TNUMBER ? lua_tointegerx(lua, from, &is_whole) : 0;
    if (is_whole)
        lua_pushinteger(lua, whole);
    else if (given == LUA_TBOOLEAN)
        lua_pushstring(lua, lua_toboolean(lua, from) ? "true" : "false");
    else
        lua_pushvalue(lua, from);
    struct kf_bytes text;
    struct kf_error error;
    text.data = (const uint8_t *)lua_tolstring(lua, -1, &text.size);
    if (!kf_assign_text(&target->layout, target->value, text, &error))
        KF_RAISE(lua, "%s", error.message);
    lua_pop(lua, 1);
}

static void assign(lua_State *lua, struct kf_viewed target, int from)
{
    struct kf_value *value = target.value;
    const struct kf_field *field = value->field;
    const struct kf_value *other = kf_is_view(lua, from) ? kf_viewed_at(lua, from).value : NULL;
    if (target.layout.arena->total - target.shown->arena_before > (size_t)KF_LUA_MOST_MIB << 20)
        KF_RAISE(lua, "the edit needs more than %d MiB of memory", KF_LUA_MOST_MIB);
    if (field->type == KF_RECORDS) {
        KF_RAISE(lua, "records cannot be changed; drop = \"empty\" takes them out of a fetch");
    } else if (lua_isnil(lua, from)) {
        if (!kf_versions_contain(field->nullable, target.layout.version))
            KF_RAISE(lua, "%s cannot be null in version %d", field->name, target.layout.version);
        kf_set_null(value);
    } else if (!value->is_array && field->type != KF_STRUCT) {
        assign_scalar(lua, &target, from);
    } else if (lua_istable(lua, from)) {
        assign_table(lua, &target, from);
    } else if (other && other->field == field && other->is_array == value->is_array) {
        kf_set_copy(&target.layout, value, other);
    } else {
        refuse_non_table(lua, &target, from);
    }
}

static void write_element(lua_State *lua, const struct kf_viewed *parent)
{
    struct kf_value *list = parent->value;
    lua_Integer index = kf_viewed_index(lua, list, 2);
    if (index < 1 || index > list->length + 1)
        KF_RAISE(lua, "%s has %d elements, and no place %I", list->field->name, (int)list->length,
                 index);
    if (lua_isnil(lua, 3)) {
        if (index <= list->length)
            kf_remove(list, (size_t)index - 1);
        return;
    }
    struct kf_value element = {.field = list->field};
    assign(lua, beside(parent, &element), 3);
    if (index > list->length)
        kf_append(&parent->layout, list);
    list->items[index - 1] = element;
}

int kf_view_write(lua_State *lua)
{
    struct kf_viewed parent = kf_viewed_at(lua, 1);
    if (!parent.writable)
        KF_RAISE(lua, "this message is read-only; only an edit function's first argument is not");
    if (parent.value->is_array)
        write_element(lua, &parent);
    else
        assign_field(lua, &parent, 2, 3);
    return 0;
}
