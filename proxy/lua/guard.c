#include "lua/guard.h"

#include <lualib.h>
#include <setjmp.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "base/buffer.h"

enum { HOOK_INSTRUCTIONS = 1000, TICK_US = 100000, MOST_LEVELS = 200, MOST_FRAMES = 10 };

/* Every allocation is on a list, so that a state can be freed without running any more of it. */
struct kf_lua_block {
    alignas(max_align_t) struct kf_lua_block *next;
    struct kf_lua_block **link; /* what points to it */
};

/* Only one call into Lua is under way at a time. */
static struct {
    sigjmp_buf escape;
    lua_State *volatile thread;
    volatile sig_atomic_t may_interrupt, must_finish, overran, ticks_left;
} slice;

static void enlist(struct kf_guard *guard, struct kf_lua_block *block)
{
    *block = (struct kf_lua_block){guard->blocks, &guard->blocks};
    if (block->next)
        block->next->link = &block->next;
    guard->blocks = block;
}

static void *resize(struct kf_guard *guard, void *memory, size_t old_size, size_t size)
{
    size_t growth = size > old_size ? size - old_size : 0;
    if (growth > guard->most - guard->used)
        return NULL;
    struct kf_lua_block *block = memory ? (struct kf_lua_block *)memory - 1 : NULL;
    if (block) {
        *block->link = block->next;
        if (block->next)
            block->next->link = block->link;
    }
    guard->used = guard->used - old_size + size;
    if (!size) {
        free(block);
        return NULL;
    }
    block = kf_realloc(block, sizeof *block + size);
    enlist(guard, block);
    return block + 1;
}

static void *allocate(void *guard, void *memory, size_t old_size, size_t size)
{
    sig_atomic_t before = slice.must_finish;
    slice.must_finish = true;
    void *resized = resize(guard, memory, memory ? old_size : 0, size);
    slice.must_finish = before;
    return resized;
}

static void between_instructions(lua_State *lua, lua_Debug *where)
{
    (void)where;
    /* A function of ours that raised an error has not said that it is over. */
    slice.must_finish = false;
    if (slice.overran) {
        slice.may_interrupt = false;
        slice.thread = lua;
        siglongjmp(slice.escape, 1);
    }
}

/* If the hook has not answered the last tick, Lua is stuck in a call such as string.find. */
static void on_tick(int number)
{
    (void)number;
    if (slice.overran && slice.may_interrupt && !slice.must_finish) {
        slice.may_interrupt = false;
        siglongjmp(slice.escape, 1);
    }
    if (slice.ticks_left && --slice.ticks_left == 0)
        slice.overran = true;
}

/*
 * It counts processor time, so that a busy machine fails no script. It is never stopped: setting it
 * for each call would cost more than an edit does.
 */
static void start_ticking(void)
{
    sigaction(SIGPROF,
              &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART | SA_NODEFER},
              NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, TICK_US}, {0, TICK_US}}, NULL);
}

void kf_guard_open(struct kf_guard *guard, bool calls_out)
{
    *guard = (struct kf_guard){.most = (size_t)KF_LUA_MOST_MIB << 20, .calls_out = calls_out};
    guard->lua = kf_must(lua_newstate(allocate, guard));
    lua_sethook(guard->lua, between_instructions, LUA_MASKCOUNT, HOOK_INSTRUCTIONS);
    start_ticking();
}

static void explain_overrun(lua_State *thread, struct kf_error *error)
{
    struct kf_buffer text = {0};
    lua_Debug frame;
    int frames = 0;
    char *cause = kf_format("the script ran for %ds without waiting", KF_LUA_MOST_SECONDS);
    for (int level = 0; thread && level < MOST_LEVELS && frames < MOST_FRAMES &&
                        lua_getstack(thread, level, &frame);
         level++) {
        if (!lua_getinfo(thread, "Sl", &frame) || frame.source[0] != '@')
            continue;
        if (frames++)
            kf_buffer_printf(&text, "\ncalled from %s:%d", frame.source + 1, frame.currentline);
        else
            kf_buffer_printf(&text, "%s:%d: %s", frame.source + 1, frame.currentline, cause);
    }
    kf_error_set(error, "%s", frames ? kf_buffer_text(&text) : cause);
    kf_buffer_free(&text);
    free(cause);
}

static void throw_away(struct kf_guard *guard)
{
    for (struct kf_lua_block *next; guard->blocks; guard->blocks = next) {
        next = guard->blocks->next;
        free(guard->blocks);
    }
    guard->lua = NULL;
}

bool kf_guard_call(struct kf_guard *guard, lua_CFunction function, void *argument, int results,
                   struct kf_error *error)
{
    lua_settop(guard->lua, 0);
    lua_pushcfunction(guard->lua, function);
    lua_pushlightuserdata(guard->lua, argument);
    slice.thread = NULL;
    slice.must_finish = false;
    if (sigsetjmp(slice.escape, 0)) {
        slice.ticks_left = 0;
        slice.overran = false;
        explain_overrun(slice.thread, error);
        throw_away(guard);
        return false;
    }
    slice.may_interrupt = !guard->calls_out;
    slice.ticks_left = KF_LUA_MOST_SECONDS * 1000000 / TICK_US + 1;
    int status = lua_pcall(guard->lua, 1, results, 0);
    slice.may_interrupt = false;
    slice.ticks_left = 0;
    slice.overran = false;
    if (status == LUA_ERRMEM)
        return KF_FAIL(error, "the script needs more than %d MiB of memory", KF_LUA_MOST_MIB);
    if (status != LUA_OK)
        return KF_FAIL(error, "%s",
                       lua_type(guard->lua, -1) == LUA_TSTRING ? lua_tostring(guard->lua, -1)
                                                               : "the script has an error");
    return true;
}

void kf_guard_close(struct kf_guard *guard)
{
    /* Only a script that can open files has anything that needs its finalizers. */
    if (guard->lua && guard->calls_out)
        lua_close(guard->lua);
    throw_away(guard);
}

void kf_guard_enter(lua_State *thread)
{
    slice.thread = thread;
}

static int call_uninterrupted(lua_State *lua)
{
    slice.must_finish = true;
    int results = lua_tocfunction(lua, lua_upvalueindex(1))(lua);
    slice.must_finish = false;
    return results;
}

static int call_interruptible(lua_State *lua)
{
    slice.must_finish = false;
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

static int next_match(lua_State *lua)
{
    slice.must_finish = false;
    lua_settop(lua, 0);
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_call(lua, 0, LUA_MULTRET);
    return lua_gettop(lua);
}

/* It is the function that string.gmatch returns that does the work. */
static int call_gmatch(lua_State *lua)
{
    call_interruptible(lua);
    lua_pushcclosure(lua, next_match, 1);
    return 1;
}

void kf_guard_set_functions(lua_State *lua, const luaL_Reg *functions)
{
    for (; functions->name; functions++) {
        lua_pushcfunction(lua, functions->func);
        lua_pushcclosure(lua, call_uninterrupted, 1);
        lua_setfield(lua, -2, functions->name);
    }
}

void kf_guard_open_libraries(lua_State *lua)
{
    static const struct {
        const char *library, *name;
        lua_CFunction caller;
    } functions[] = {
        /* These enter parts of libc that lock or allocate. The memory limit bounds their time. */
        {"os", "date", call_uninterrupted},
        {"os", "time", call_uninterrupted},
        {"string", "format", call_uninterrupted},

        {"_G", "load", call_uninterrupted},
        {"_G", "loadfile", call_uninterrupted},
        /* These can run for ever, and only scan and copy memory. */
        {"string", "find", call_interruptible},
        {"string", "match", call_interruptible},
        {"string", "gsub", call_interruptible},
        {"string", "rep", call_interruptible},
        {"string", "gmatch", call_gmatch},
        {"table", "concat", call_interruptible},
        {"table", "insert", call_interruptible},
        {"table", "move", call_interruptible},
        {"table", "remove", call_interruptible},
        {"table", "sort", call_interruptible},
    };
    luaL_openlibs(lua);
    for (size_t i = 0; i < KF_COUNT(functions); i++) {
        lua_getglobal(lua, functions[i].library);
        lua_getfield(lua, -1, functions[i].name);
        lua_pushcclosure(lua, functions[i].caller, 1);
        lua_setfield(lua, -2, functions[i].name);
        lua_pop(lua, 1);
    }
}
