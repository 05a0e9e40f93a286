libkafault_a_SOURCES += \
	proxy/process/peer_process.c proxy/process/peer_process.h \
	proxy/process/pid_watch.c proxy/process/pid_watch.h \
	proxy/process/process_tree.c proxy/process/process_tree.h \
	proxy/process/signals.c proxy/process/signals.h \
	proxy/process/spawn.c proxy/process/spawn.h
