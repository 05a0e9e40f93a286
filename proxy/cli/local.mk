kafault_SOURCES += \
	proxy/cli/check.c \
	proxy/cli/check_options.c proxy/cli/check_options.h \
	proxy/cli/commands.h \
	proxy/cli/console.c proxy/cli/console.h \
	proxy/cli/ctl.c \
	proxy/cli/demo.c \
	proxy/cli/dump.c proxy/cli/dump.h \
	proxy/cli/explore.c \
	proxy/cli/input.c proxy/cli/input.h \
	proxy/cli/instances.c proxy/cli/instances.h \
	proxy/cli/lifecycle.c proxy/cli/lifecycle.h \
	proxy/cli/local_cluster.c proxy/cli/local_cluster.h \
	proxy/cli/main.c \
	proxy/cli/net_options.c proxy/cli/net_options.h \
	proxy/cli/option_table.c proxy/cli/option_table.h \
	proxy/cli/option_values.c proxy/cli/option_values.h \
	proxy/cli/options.c proxy/cli/options.h \
	proxy/cli/output.c proxy/cli/output.h \
	proxy/cli/paths.c proxy/cli/paths.h \
	proxy/cli/proxy.c \
	proxy/cli/proxy_options.c proxy/cli/proxy_options.h \
	proxy/cli/repeat.c proxy/cli/repeat.h \
	proxy/cli/replay.c \
	proxy/cli/report.c \
	proxy/cli/run.c \
	proxy/cli/run_options.c proxy/cli/run_options.h \
	proxy/cli/runtime.c proxy/cli/runtime.h \
	proxy/cli/scenarios.c \
	proxy/cli/trial_options.c proxy/cli/trial_options.h \
	proxy/cli/trials.c proxy/cli/trials.h \
	proxy/cli/workspace.c proxy/cli/workspace.h
