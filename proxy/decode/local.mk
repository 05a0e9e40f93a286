libkafault_a_SOURCES += \
	proxy/decode/activity_summary.c proxy/decode/activity_summary.h \
	proxy/decode/fetch_session.c proxy/decode/fetch_session.h \
	proxy/decode/topic_table.c proxy/decode/topic_table.h
