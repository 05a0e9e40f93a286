libkafault_a_SOURCES += \
	proxy/check/all_assigned.c \
	proxy/check/analysis.c proxy/check/analysis.h \
	proxy/check/check.c proxy/check/check.h \
	proxy/check/checks.c proxy/check/checks.h \
	proxy/check/commits_advance.c \
	proxy/check/commits_owned.c \
	proxy/check/converges.c \
	proxy/check/keeps_fetching.c \
	proxy/check/keeps_heartbeating.c \
	proxy/check/keeps_membership.c \
	proxy/check/max_pause.c \
	proxy/check/max_rebalances.c \
	proxy/check/no_rewinds.c \
	proxy/check/no_skips.c \
	proxy/check/no_storm.c \
	proxy/check/outcome.c proxy/check/outcome.h \
	proxy/check/rejoins.c \
	proxy/check/single_owner.c \
	proxy/check/stops_fetching.c \
	proxy/check/verdict.c proxy/check/verdict.h
