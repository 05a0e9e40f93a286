libkafault_a_SOURCES += \
	proxy/event/bus.c proxy/event/bus.h \
	proxy/event/event.h
