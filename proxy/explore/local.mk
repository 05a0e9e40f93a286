libkafault_a_SOURCES += \
	proxy/explore/catalogue.c proxy/explore/catalogue.h \
	proxy/explore/profile.c proxy/explore/profile.h \
	proxy/explore/schedule.c proxy/explore/schedule.h \
	proxy/explore/shrinker.c proxy/explore/shrinker.h \
	proxy/explore/strategy.c proxy/explore/strategy.h
