libkafault_a_SOURCES += \
	proxy/report/comparison.c proxy/report/comparison.h \
	proxy/report/excerpt.c proxy/report/excerpt.h \
	proxy/report/format.c proxy/report/format.h \
	proxy/report/html.c proxy/report/html.h \
	proxy/report/html_assets.h \
	proxy/report/html_group.c proxy/report/html_group.h \
	proxy/report/html_out.c proxy/report/html_out.h \
	proxy/report/json.c proxy/report/json.h \
	proxy/report/json_parts.c \
	proxy/report/junit.c proxy/report/junit.h \
	proxy/report/page.c proxy/report/page.h \
	proxy/report/sorting.c proxy/report/sorting.h \
	proxy/report/text.c proxy/report/text.h \
	proxy/report/text_group.c \
	proxy/report/totals.c proxy/report/totals.h

# The HTML report's page is compiled in. A module comes after those whose values it needs as it loads.
web_files = body.html colours.css page.css timeline.css story.css \
	packed.js dom.js words.js run.js spans.js group.js holdings.js theme.js view.js brush.js \
	raster.js pane.js event_lanes.js member_lanes.js partition_lanes.js task_lanes.js timeline.js \
	pointer.js controls.js verdict.js summary.js rebalance_list.js story.js live.js main.js
nodist_libkafault_a_SOURCES += html_assets.c
html_assets.c: proxy/report/web/embed.sh $(web_files:%=proxy/report/web/%)
	$(AM_V_GEN)$(srcdir)/proxy/report/web/embed.sh $(srcdir)/proxy/report/web $(web_files) >$@.new && mv $@.new $@
CLEANFILES += html_assets.c
EXTRA_DIST += proxy/report/web
