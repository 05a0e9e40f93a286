/* What message.c, which reads through views, shares with message_write.c. All of it can raise. */
#ifndef KF_LUA_VIEW_H
#define KF_LUA_VIEW_H

#include <stdlib.h>

#include "lua/guard.h"
#include "lua/message.h"
#include "wire/assign.h"

/* luaL_error never returns, which its declaration does not say. */
#define KF_RAISE(...) (luaL_error(__VA_ARGS__), abort())

#define KF_VIEW "kafault message"

/* The one function that has views now. Its serial number tells earlier ones' views from its own. */
struct kf_showing {
    struct kf_shown shown;
    uint64_t serial;
};
extern const char kf_showing_key; /* in the registry */

/* A path from the root, not a pointer, since adding to a list moves its elements. */
struct kf_view {
    uint64_t serial;
    bool of_request;
    size_t depth;
    size_t steps[2 * KF_DEEPEST_PATH];
};

/* What a view shows now. */
struct kf_viewed {
    const struct kf_shown *shown;
    struct kf_value *value;
    struct kf_message layout; /* whose version it follows; a subscription has its own */
    bool writable;
};

struct kf_showing *kf_showing_of(lua_State *lua);
bool kf_is_view(lua_State *lua, int index);
struct kf_viewed kf_viewed_at(lua_State *lua, int index);
/* NULL for a field that only other versions have, if `for_reading`. */
struct kf_value *kf_viewed_field(lua_State *lua, const struct kf_viewed *parent, int key,
                                 bool for_reading);
lua_Integer kf_viewed_index(lua_State *lua, const struct kf_value *list, int key);
/* The __newindex of views. */
int kf_view_write(lua_State *lua);

#endif
