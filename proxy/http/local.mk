libkafault_a_SOURCES += \
	proxy/http/advertise.c proxy/http/advertise.h \
	proxy/http/auth.c proxy/http/auth.h \
	proxy/http/control.c proxy/http/control.h \
	proxy/http/events.c proxy/http/events.h \
	proxy/http/exchange.c proxy/http/exchange.h \
	proxy/http/groups.c proxy/http/groups.h \
	proxy/http/input.c proxy/http/input.h \
	proxy/http/metrics.c proxy/http/metrics.h \
	proxy/http/options.h \
	proxy/http/pieces.c proxy/http/pieces.h \
	proxy/http/reports.c proxy/http/reports.h \
	proxy/http/routes.c proxy/http/routes.h \
	proxy/http/rules.c proxy/http/rules.h \
	proxy/http/scopes.c proxy/http/scopes.h \
	proxy/http/scripts.c proxy/http/scripts.h \
	proxy/http/server.c proxy/http/server.h \
	proxy/http/state.h \
	proxy/http/toxiproxy.c proxy/http/toxiproxy.h
