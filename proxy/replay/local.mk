libkafault_a_SOURCES += \
	proxy/replay/injected.c proxy/replay/injected.h \
	proxy/replay/passive.c proxy/replay/passive.h \
	proxy/replay/patch.c proxy/replay/patch.h \
	proxy/replay/plan.c proxy/replay/plan.h \
	proxy/replay/scan.c proxy/replay/scan.h \
	proxy/replay/script_text.c proxy/replay/script_text.h \
	proxy/replay/selection.c proxy/replay/selection.h \
	proxy/replay/silence.c proxy/replay/silence.h
