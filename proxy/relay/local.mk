libkafault_a_SOURCES += \
	proxy/relay/address.c proxy/relay/address.h \
	proxy/relay/broker_map.c proxy/relay/broker_map.h \
	proxy/relay/call.c proxy/relay/call.h \
	proxy/relay/clock.c proxy/relay/clock.h \
	proxy/relay/connection.c proxy/relay/connection.h \
	proxy/relay/credentials.c proxy/relay/credentials.h \
	proxy/relay/dial.c proxy/relay/dial.h \
	proxy/relay/inflight.c proxy/relay/inflight.h \
	proxy/relay/listener.c proxy/relay/listener.h \
	proxy/relay/options.h \
	proxy/relay/outage.c proxy/relay/outage.h \
	proxy/relay/pipes.c proxy/relay/pipes.h \
	proxy/relay/probe.c proxy/relay/probe.h \
	proxy/relay/proxy.c proxy/relay/proxy.h \
	proxy/relay/request.c proxy/relay/request.h \
	proxy/relay/response.c proxy/relay/response.h \
	proxy/relay/socket.c proxy/relay/socket.h \
	proxy/relay/splice.c proxy/relay/splice.h \
	proxy/relay/subnet.c proxy/relay/subnet.h \
	proxy/relay/tls.c proxy/relay/tls.h \
	proxy/relay/toxics.c proxy/relay/toxics.h \
	proxy/relay/transport.c proxy/relay/transport.h
