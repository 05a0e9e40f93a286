/* What message.c, which reads through views, shares with message_write.c. All of it can raise. */
#ifndef KF_LUA_VIEW_H
#define KF_LUA_VIEW_H

#include <stdlib.h>

#include "lua/guard.h"
#include "lua/message.h"

/* luaL_error never returns, which its declaration does not say. */
#define KF_RAISE(...) (luaL_error(__VA_ARGS__), abort())

/* What a view shows now. */
struct kf_viewed {
    const struct kf_shown *shown;
    struct kf_value *value;
    struct kf_message layout; /* whose version it follows; a subscription has its own */
    bool writable;
};

bool kf_is_view(lua_State *lua, int index);
struct kf_viewed kf_viewed_at(lua_State *lua, int index);
/* NULL for a field that only other versions have, if `for_reading`. */
struct kf_value *kf_viewed_field(lua_State *lua, const struct kf_viewed *parent, int key,
                                 bool for_reading);
lua_Integer kf_viewed_index(lua_State *lua, const struct kf_value *list, int key);
/* The __newindex of views. */
int kf_view_write(lua_State *lua);

#endif
