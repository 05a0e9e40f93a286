libkafault_a_SOURCES += \
	proxy/recording/call_json.c proxy/recording/call_json.h \
	proxy/recording/causal_order.c proxy/recording/causal_order.h \
	proxy/recording/flight.c proxy/recording/flight.h \
	proxy/recording/json_in.c proxy/recording/json_in.h \
	proxy/recording/json_out.c proxy/recording/json_out.h \
	proxy/recording/line.c proxy/recording/line.h \
	proxy/recording/lines.c proxy/recording/lines.h \
	proxy/recording/merge.c proxy/recording/merge.h \
	proxy/recording/message_json.c proxy/recording/message_json.h \
	proxy/recording/pieces.c proxy/recording/pieces.h \
	proxy/recording/reader.c proxy/recording/reader.h \
	proxy/recording/recorder_files.c proxy/recording/recorder_files.h \
	proxy/recording/renumbering.c proxy/recording/renumbering.h \
	proxy/recording/same_run.c proxy/recording/same_run.h \
	proxy/recording/snapshot.c proxy/recording/snapshot.h \
	proxy/recording/writer.c proxy/recording/writer.h
