/* How the functions of kafault.native return JSON and errors. */
#include "lua/native.h"

static void push_json(lua_State *lua, json_t *json)
{
    const char *key;
    size_t index;
    json_t *item;
    luaL_checkstack(lua, 3, NULL);
    if (json_is_object(json)) {
        lua_newtable(lua);
        json_object_foreach (json, key, item) {
            push_json(lua, item);
            lua_setfield(lua, -2, key);
        }
    } else if (json_is_array(json)) {
        lua_newtable(lua);
        json_array_foreach (json, index, item) {
            push_json(lua, item);
            lua_seti(lua, -2, (lua_Integer)index + 1);
        }
    } else if (json_is_integer(json)) {
        lua_pushinteger(lua, json_integer_value(json));
    } else if (json_is_boolean(json)) {
        lua_pushboolean(lua, json_is_true(json));
    } else {
        lua_pushstring(lua, json_string_value(json));
    }
}

int kf_lua_return_json(lua_State *lua, json_t *json)
{
    json_t *in_transit = kf_script_of(lua)->in_transit;
    size_t place = json_array_size(in_transit);
    json_array_append_new(in_transit, json);
    push_json(lua, json);
    json_array_remove(in_transit, place);
    return 1;
}

int kf_lua_return_error(lua_State *lua, const struct kf_error *error)
{
    lua_pushnil(lua);
    lua_pushstring(lua, error->message);
    return 2;
}
