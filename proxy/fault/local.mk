libkafault_a_SOURCES += \
	proxy/fault/call_context.c proxy/fault/call_context.h \
	proxy/fault/faults.c proxy/fault/faults.h \
	proxy/fault/group_filter.c proxy/fault/group_filter.h \
	proxy/fault/kill.c proxy/fault/kill.h \
	proxy/fault/match.c proxy/fault/match.h \
	proxy/fault/outage.c proxy/fault/outage.h \
	proxy/fault/processes.h \
	proxy/fault/retention.c proxy/fault/retention.h \
	proxy/fault/rule.c proxy/fault/rule.h \
	proxy/fault/rule_check.c \
	proxy/fault/rule_text.c \
	proxy/fault/selector.c proxy/fault/selector.h \
	proxy/fault/signalling.c proxy/fault/signalling.h \
	proxy/fault/watchdog.c proxy/fault/watchdog.h
