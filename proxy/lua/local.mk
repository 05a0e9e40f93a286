libkafault_a_SOURCES += \
	proxy/lua/callbacks.c \
	proxy/lua/guard.c proxy/lua/guard.h \
	proxy/lua/message.c proxy/lua/message.h \
	proxy/lua/message_write.c \
	proxy/lua/native.c proxy/lua/native.h \
	proxy/lua/native_faults.c \
	proxy/lua/native_groups.c \
	proxy/lua/script.c proxy/lua/script.h \
	proxy/lua/state.h \
	proxy/lua/view.h \
	proxy/lua/watch.c proxy/lua/watch.h

# The Lua half of the scripting interface is compiled in.
lua_modules = kafault.lua kafault/arguments.lua kafault/class.lua kafault/fault.lua \
	kafault/group.lua kafault/instance.lua kafault/member.lua kafault/problem.lua \
	kafault/random.lua kafault/runner.lua kafault/sandbox.lua kafault/scheduler.lua \
	kafault/subscription.lua kafault/task.lua kafault/wait.lua
nodist_libkafault_a_SOURCES += lua_modules.c
lua_modules.c: proxy/lua/embed.sh $(lua_modules:%=proxy/lua/%)
	$(AM_V_GEN)$(srcdir)/proxy/lua/embed.sh $(srcdir)/proxy/lua $(lua_modules) >$@.new && mv $@.new $@
CLEANFILES += lua_modules.c
EXTRA_DIST += proxy/lua/embed.sh $(lua_modules:%=proxy/lua/%)
