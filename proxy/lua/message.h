/* Messages as `when` and `edit` functions get them: views that go by Kafka's field names. */
#ifndef KF_LUA_MESSAGE_H
#define KF_LUA_MESSAGE_H

#include <lua.h>

#include "decode/topic_table.h"

struct kf_shown {
    struct kf_message *message;
    const struct kf_message *request; /* never writable */
    bool writable;
    const struct kf_topic_table *topic_table;
    size_t arena_before; /* its size, since what a script adds to a message counts as its memory */
};

/* Pushes a view of the message and one of the request. Can raise. */
void kf_lua_show(lua_State *lua, const struct kf_shown *shown);
/* The views stop working. */
void kf_lua_hide(lua_State *lua);

#endif
