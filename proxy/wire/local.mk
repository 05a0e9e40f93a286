libkafault_a_SOURCES += \
	proxy/wire/api.c proxy/wire/api.h \
	proxy/wire/assign.c proxy/wire/assign.h \
	proxy/wire/client_rack.c proxy/wire/client_rack.h \
	proxy/wire/codec.h \
	proxy/wire/cursor.h \
	proxy/wire/decode.c \
	proxy/wire/embedded.c proxy/wire/embedded.h \
	proxy/wire/encode.c \
	proxy/wire/endpoints.c proxy/wire/endpoints.h \
	proxy/wire/failure.c proxy/wire/failure.h \
	proxy/wire/frame.c proxy/wire/frame.h \
	proxy/wire/group_suffix.c proxy/wire/group_suffix.h \
	proxy/wire/message.c proxy/wire/message.h \
	proxy/wire/places.c proxy/wire/places.h \
	proxy/wire/results.c proxy/wire/results.h \
	proxy/wire/schema.h \
	proxy/wire/table.c proxy/wire/table.h \
	proxy/wire/uuid.c proxy/wire/uuid.h \
	proxy/wire/versions.c proxy/wire/versions.h
