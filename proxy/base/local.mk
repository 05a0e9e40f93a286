libkafault_a_SOURCES += \
	proxy/base/arena.c proxy/base/arena.h \
	proxy/base/assert.h \
	proxy/base/buffer.c proxy/base/buffer.h \
	proxy/base/duration.c proxy/base/duration.h \
	proxy/base/error.c proxy/base/error.h \
	proxy/base/map.c proxy/base/map.h \
	proxy/base/memory.c proxy/base/memory.h \
	proxy/base/nearest.c proxy/base/nearest.h \
	proxy/base/random.h \
	proxy/base/set.h \
	proxy/base/text.c proxy/base/text.h
