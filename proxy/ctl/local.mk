libkafault_a_SOURCES += \
	proxy/ctl/client.c proxy/ctl/client.h \
	proxy/ctl/sidecars.c proxy/ctl/sidecars.h \
	proxy/ctl/table.c proxy/ctl/table.h \
	proxy/ctl/verbs.c proxy/ctl/verbs.h
