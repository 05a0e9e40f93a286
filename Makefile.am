AM_CPPFLAGS = -I$(srcdir)/proxy -D_GNU_SOURCE -D_DARWIN_C_SOURCE \
	-DKF_DATA_DIRECTORY='"$(pkgdatadir)"' \
	$(EVENT_CFLAGS) $(OPENSSL_CFLAGS) $(JANSSON_CFLAGS) $(ZLIB_CFLAGS) $(LUA_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wno-missing-field-initializers $(WERROR) $(SANITIZERS)
ARFLAGS = cr
LDADD = libkafault.a $(EVENT_LIBS) $(OPENSSL_LIBS) $(JANSSON_LIBS) $(ZLIB_LIBS) $(LUA_LIBS)

bin_PROGRAMS = kafault
kafault_SOURCES = \
	proxy/cli/check.c \
	proxy/cli/check_options.c proxy/cli/check_options.h \
	proxy/cli/commands.h \
	proxy/cli/console.c proxy/cli/console.h \
	proxy/cli/ctl.c \
	proxy/cli/demo.c \
	proxy/cli/dump.c proxy/cli/dump.h \
	proxy/cli/explore.c \
	proxy/cli/family.c proxy/cli/family.h \
	proxy/cli/input.c proxy/cli/input.h \
	proxy/cli/instances.c proxy/cli/instances.h \
	proxy/cli/local_cluster.c proxy/cli/local_cluster.h \
	proxy/cli/main.c \
	proxy/cli/net_options.c proxy/cli/net_options.h \
	proxy/cli/operation.c proxy/cli/operation.h \
	proxy/cli/operation_options.c proxy/cli/operation_options.h \
	proxy/cli/option_table.c proxy/cli/option_table.h \
	proxy/cli/option_values.c proxy/cli/option_values.h \
	proxy/cli/options.c proxy/cli/options.h \
	proxy/cli/output.c proxy/cli/output.h \
	proxy/cli/paths.c proxy/cli/paths.h \
	proxy/cli/process.c proxy/cli/process.h \
	proxy/cli/proxy.c \
	proxy/cli/repeat.c proxy/cli/repeat.h \
	proxy/cli/replay.c \
	proxy/cli/report.c \
	proxy/cli/run.c \
	proxy/cli/run_options.c proxy/cli/run_options.h \
	proxy/cli/scenarios.c \
	proxy/cli/session.c proxy/cli/session.h \
	proxy/cli/signals.c proxy/cli/signals.h \
	proxy/cli/trial_options.c proxy/cli/trial_options.h \
	proxy/cli/trials.c proxy/cli/trials.h \
	proxy/cli/workspace.c proxy/cli/workspace.h

noinst_LIBRARIES = libkafault.a
libkafault_a_SOURCES = \
	proxy/base/arena.c proxy/base/arena.h \
	proxy/base/buffer.c proxy/base/buffer.h \
	proxy/base/duration.c proxy/base/duration.h \
	proxy/base/error.c proxy/base/error.h \
	proxy/base/map.c proxy/base/map.h \
	proxy/base/memory.c proxy/base/memory.h \
	proxy/base/nearest.c proxy/base/nearest.h \
	proxy/base/random.h \
	proxy/base/set.h \
	proxy/base/text.c proxy/base/text.h \
	proxy/check/all_assigned.c \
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
	proxy/check/story.c proxy/check/story.h \
	proxy/check/verdict.c proxy/check/verdict.h \
	proxy/control/advertise.c proxy/control/advertise.h \
	proxy/control/control.c proxy/control/control.h \
	proxy/control/events.c proxy/control/events.h \
	proxy/control/exchange.c proxy/control/exchange.h \
	proxy/control/gate.c proxy/control/gate.h \
	proxy/control/groups.c proxy/control/groups.h \
	proxy/control/input.c proxy/control/input.h \
	proxy/control/metrics.c proxy/control/metrics.h \
	proxy/control/options.h \
	proxy/control/pieces.c proxy/control/pieces.h \
	proxy/control/reports.c proxy/control/reports.h \
	proxy/control/routes.c proxy/control/routes.h \
	proxy/control/rules.c proxy/control/rules.h \
	proxy/control/scopes.c proxy/control/scopes.h \
	proxy/control/scripts.c proxy/control/scripts.h \
	proxy/control/server.c proxy/control/server.h \
	proxy/control/state.h \
	proxy/control/toxiproxy.c proxy/control/toxiproxy.h \
	proxy/ctl/client.c proxy/ctl/client.h \
	proxy/ctl/sidecars.c proxy/ctl/sidecars.h \
	proxy/ctl/table.c proxy/ctl/table.h \
	proxy/ctl/verbs.c proxy/ctl/verbs.h \
	proxy/event/catalog.c proxy/event/catalog.h \
	proxy/event/digest.c proxy/event/digest.h \
	proxy/event/event.h \
	proxy/event/fetch_session.c proxy/event/fetch_session.h \
	proxy/event/stream.c proxy/event/stream.h \
	proxy/explore/catalogue.c proxy/explore/catalogue.h \
	proxy/explore/choice.c proxy/explore/choice.h \
	proxy/explore/inquiry.c proxy/explore/inquiry.h \
	proxy/explore/profile.c proxy/explore/profile.h \
	proxy/explore/schedule.c proxy/explore/schedule.h \
	proxy/fault/bounds.c proxy/fault/bounds.h \
	proxy/fault/faults.c proxy/fault/faults.h \
	proxy/fault/forgetting.c proxy/fault/forgetting.h \
	proxy/fault/kill.c proxy/fault/kill.h \
	proxy/fault/outage.c proxy/fault/outage.h \
	proxy/fault/processes.h \
	proxy/fault/rule.c proxy/fault/rule.h \
	proxy/fault/rule_check.c \
	proxy/fault/rule_text.c \
	proxy/fault/ruling.c proxy/fault/ruling.h \
	proxy/fault/selector.c proxy/fault/selector.h \
	proxy/fault/signalling.c proxy/fault/signalling.h \
	proxy/fault/subject.c proxy/fault/subject.h \
	proxy/fault/watchdog.c proxy/fault/watchdog.h \
	proxy/group/carried.c proxy/group/carried.h \
	proxy/group/cause.c proxy/group/cause.h \
	proxy/group/classic.c proxy/group/classic.h \
	proxy/group/classic_broker.c \
	proxy/group/classic_client.c \
	proxy/group/cluster.c proxy/group/cluster.h \
	proxy/group/conduct.c proxy/group/conduct.h \
	proxy/group/consumer_protocol.c proxy/group/consumer_protocol.h \
	proxy/group/cost.c proxy/group/cost.h \
	proxy/group/deed.h \
	proxy/group/epoch.c proxy/group/epoch.h \
	proxy/group/fetching.c proxy/group/fetching.h \
	proxy/group/forgetting.c proxy/group/forgetting.h \
	proxy/group/group.c proxy/group/group.h \
	proxy/group/hearing.c proxy/group/hearing.h \
	proxy/group/hindrance.c proxy/group/hindrance.h \
	proxy/group/history.c proxy/group/history.h \
	proxy/group/identity.c proxy/group/identity.h \
	proxy/group/model.c proxy/group/model.h \
	proxy/group/offer.c proxy/group/offer.h \
	proxy/group/offsets.c proxy/group/offsets.h \
	proxy/group/ownership.c proxy/group/ownership.h \
	proxy/group/pattern.c proxy/group/pattern.h \
	proxy/group/process.c proxy/group/process.h \
	proxy/group/rebalance.c proxy/group/rebalance.h \
	proxy/group/reconciliation.c proxy/group/reconciliation.h \
	proxy/group/seat.c proxy/group/seat.h \
	proxy/group/streams.c proxy/group/streams.h \
	proxy/group/streams_user_data.c proxy/group/streams_user_data.h \
	proxy/group/subscription.c proxy/group/subscription.h \
	proxy/lua/callbacks.c \
	proxy/lua/guard.c proxy/lua/guard.h \
	proxy/lua/message.c proxy/lua/message.h \
	proxy/lua/message_write.c \
	proxy/lua/native.c proxy/lua/native.h \
	proxy/lua/native_faults.c \
	proxy/lua/native_groups.c \
	proxy/lua/script.c proxy/lua/script.h \
	proxy/lua/state.h \
	proxy/lua/view.h \
	proxy/lua/watch.c proxy/lua/watch.h \
	proxy/net/address.c proxy/net/address.h \
	proxy/net/bulk.c proxy/net/bulk.h \
	proxy/net/call.c proxy/net/call.h \
	proxy/net/clock.c proxy/net/clock.h \
	proxy/net/credentials.c proxy/net/credentials.h \
	proxy/net/dial.c proxy/net/dial.h \
	proxy/net/directory.c proxy/net/directory.h \
	proxy/net/door.c proxy/net/door.h \
	proxy/net/link.c proxy/net/link.h \
	proxy/net/options.h \
	proxy/net/order.c proxy/net/order.h \
	proxy/net/outage.c proxy/net/outage.h \
	proxy/net/peer_process.c proxy/net/peer_process.h \
	proxy/net/pipes.c proxy/net/pipes.h \
	proxy/net/probe.c proxy/net/probe.h \
	proxy/net/proxy.c proxy/net/proxy.h \
	proxy/net/request.c proxy/net/request.h \
	proxy/net/response.c proxy/net/response.h \
	proxy/net/shaping.c proxy/net/shaping.h \
	proxy/net/socket.c proxy/net/socket.h \
	proxy/net/subnet.c proxy/net/subnet.h \
	proxy/net/tls.c proxy/net/tls.h \
	proxy/net/transport.c proxy/net/transport.h \
	proxy/net/vigil.c proxy/net/vigil.h \
	proxy/record/call_json.c proxy/record/call_json.h \
	proxy/record/facts.c proxy/record/facts.h \
	proxy/record/flight.c proxy/record/flight.h \
	proxy/record/json_in.c proxy/record/json_in.h \
	proxy/record/json_out.c proxy/record/json_out.h \
	proxy/record/kinship.c proxy/record/kinship.h \
	proxy/record/line.c proxy/record/line.h \
	proxy/record/lines.c proxy/record/lines.h \
	proxy/record/merge.c proxy/record/merge.h \
	proxy/record/message_json.c proxy/record/message_json.h \
	proxy/record/pieces.c proxy/record/pieces.h \
	proxy/record/precedence.c proxy/record/precedence.h \
	proxy/record/reader.c proxy/record/reader.h \
	proxy/record/renumbering.c proxy/record/renumbering.h \
	proxy/record/track.c proxy/record/track.h \
	proxy/record/writer.c proxy/record/writer.h \
	proxy/replay/absence.c proxy/replay/absence.h \
	proxy/replay/injected.c proxy/replay/injected.h \
	proxy/replay/passive.c proxy/replay/passive.h \
	proxy/replay/patch.c proxy/replay/patch.h \
	proxy/replay/plan.c proxy/replay/plan.h \
	proxy/replay/script_text.c proxy/replay/script_text.h \
	proxy/replay/selection.c proxy/replay/selection.h \
	proxy/replay/survey.c proxy/replay/survey.h \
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
	proxy/report/totals.c proxy/report/totals.h \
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

# The Lua half of the scripting interface is compiled in.
lua_modules = kafault.lua kafault/arguments.lua kafault/class.lua kafault/fault.lua \
	kafault/group.lua kafault/instance.lua kafault/member.lua kafault/problem.lua \
	kafault/random.lua kafault/runner.lua kafault/sandbox.lua kafault/scheduler.lua \
	kafault/subscription.lua kafault/task.lua kafault/wait.lua
nodist_libkafault_a_SOURCES = lua_modules.c
lua_modules.c: proxy/lua/embed.sh $(lua_modules:%=proxy/lua/%)
	$(AM_V_GEN)$(srcdir)/proxy/lua/embed.sh $(srcdir)/proxy/lua $(lua_modules) >$@.new && mv $@.new $@

# So is the HTML report's page. A module comes after those whose values it needs as it loads.
web_files = body.html colours.css page.css timeline.css story.css \
	packed.js dom.js words.js run.js spans.js group.js holdings.js theme.js view.js brush.js \
	raster.js pane.js event_lanes.js member_lanes.js partition_lanes.js task_lanes.js timeline.js \
	pointer.js controls.js verdict.js summary.js rebalance_list.js story.js live.js main.js
nodist_libkafault_a_SOURCES += html_assets.c
html_assets.c: proxy/report/web/embed.sh $(web_files:%=proxy/report/web/%)
	$(AM_V_GEN)$(srcdir)/proxy/report/web/embed.sh $(srcdir)/proxy/report/web $(web_files) >$@.new && mv $@.new $@
CLEANFILES = lua_modules.c html_assets.c

nobase_dist_pkgdata_DATA = scripts/kafault/replay.lua scripts/kafault/replay/act.lua \
	scripts/kafault/replay/cast.lua scripts/kafault/replay/catch.lua \
	scripts/kafault/replay/patch.lua scripts/kafault/replay/sequence.lua \
	scripts/kafault/replay/steps.lua \
	scripts/kafault/scenario.lua scripts/chaos.lua \
	scripts/commit-after-revoke.lua scripts/coordinator-outage.lua scripts/delay-heartbeats.lua \
	scripts/drop-polls.lua scripts/flapping-member.lua scripts/gc-pause.lua scripts/kill-member.lua \
	scripts/leader-dies-before-sync.lua scripts/lost-commit-response.lua scripts/missed-poll.lua \
	scripts/offset-fetch-errors.lua scripts/rack-outage.lua scripts/rebalance-storm.lua \
	scripts/rewrite-rack.lua scripts/rolling-restart.lua scripts/share-lock-expiry.lua \
	scripts/slow-joiner.lua scripts/static-member-blip.lua scripts/static-member-fenced.lua \
	scripts/streams-forget-state.lua scripts/zombie-transaction.lua scripts/zombie.lua
annotationsdir = $(pkgdatadir)/annotations
dist_annotations_DATA = annotations/kafault.lua
launcherdir = $(pkgdatadir)/launcher
dist_launcher_DATA = tools/launcher/demo_application.py tools/launcher/kafka_artifacts.py \
	tools/launcher/kafka_cluster.py tools/launcher/launch.py

# The program looks for its data beside itself first, so that it runs in place.
all-local:
	@$(MKDIR_P) share/kafault
	@rm -f share/kafault/scripts share/kafault/launcher
	@$(LN_S) '$(abs_srcdir)/scripts' '$(abs_srcdir)/tools/launcher' share/kafault/
clean-local:
	rm -rf share

# The man pages say what --help does, so that the options are declared once.
nodist_man1_MANS = kafault.1 kafault-check.1 kafault-ctl.1 kafault-demo.1 kafault-explore.1 \
	kafault-proxy.1 kafault-replay.1 kafault-report.1 kafault-run.1 kafault-scenarios.1
$(nodist_man1_MANS): kafault$(EXEEXT) man/make-page man/overview.roff
	$(AM_V_GEN)$(srcdir)/man/make-page ./kafault$(EXEEXT) $@ '$(docdir)' >$@.new && mv $@.new $@
CLEANFILES += $(nodist_man1_MANS)

bashdir = $(datadir)/bash-completion/completions
dist_bash_DATA = completion/kafault
zshdir = $(datadir)/zsh/site-functions
dist_zsh_DATA = completion/_kafault

dist_doc_DATA = LICENSE README.md
manualdir = $(docdir)/docs
dist_manual_DATA = docs/architecture.md docs/benchmark.md docs/checks.md docs/command-line.md \
	docs/development.md docs/examples.md docs/explore.md docs/faults.md docs/html-report.md \
	docs/http.md docs/install.md docs/limits.md docs/lua.md docs/openapi.yaml docs/recording.md \
	docs/replay.md docs/report.md docs/report.png docs/scenarios.md docs/security.md \
	docs/staging.md docs/testing.md docs/zoo.md

EXTRA_DIST = .ci .clang-format .clang-tidy .dockerignore .github .luacheckrc GNUmakefile pyproject.toml \
	certs/make-certs debian deploy examples man proxy/lua/embed.sh $(lua_modules:%=proxy/lua/%) \
	proxy/report/web tests tools
# Whole directories are copied, with whatever running them has left there.
dist-hook:
	chmod -R u+w '$(distdir)'
	find '$(distdir)' \( -name __pycache__ -o -name node_modules -o -name target -o -name .deps \
		-o -name .dirstamp -o -name '*.o' \) -prune -exec rm -rf {} +
	cd '$(distdir)' && rm -f $(check_PROGRAMS)

deb: distdir
	cd '$(distdir)' && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	rm -rf '$(distdir)'

if HAVE_CMOCKA
TESTS = tests/unit/base tests/unit/codec tests/unit/rules tests/unit/model tests/unit/recording \
	tests/unit/explore
# transcode is for the tests that hold the codec to other implementations.
check_PROGRAMS = tests/unit/base tests/unit/codec tests/unit/rules tests/unit/model \
	tests/unit/recording tests/unit/explore tests/unit/transcode
LDADD += $(CMOCKA_LIBS)
tests_unit_model_SOURCES = tests/unit/model.c tests/unit/stage.c tests/unit/stage.h tests/unit/unit.h
tests_unit_rules_SOURCES = tests/unit/rules.c tests/unit/stage.c
tests_unit_recording_SOURCES = tests/unit/recording.c tests/unit/stage.c
endif

if FUZZERS
noinst_PROGRAMS = tests/fuzz/codec tests/fuzz/frames tests/fuzz/recording tests/fuzz/rules
tests_fuzz_codec_SOURCES = tests/fuzz/codec.c tests/fuzz/fuzz.h
tests_fuzz_codec_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_frames_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_recording_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_rules_LDFLAGS = -fsanitize=fuzzer
endif

.PHONY: accuracy bench deb fuzz installs matrix soak zoo
FUZZ_SECONDS = 600
fuzz:
	$(srcdir)/tools/fuzz $(FUZZ_SECONDS)
matrix:
	$(srcdir)/tools/test --matrix --numprocesses=2 tests/cluster/test_clients.py \
		tests/cluster/test_library.py
accuracy: all
	KAFAULT_PROGRAM='$(abs_builddir)/kafault' $(srcdir)/tools/accuracy
installs:
	$(srcdir)/tools/test tests/install
zoo:
	$(srcdir)/tools/test --numprocesses=2 tests/zoo
SOAK_MINUTES = 20
soak: all
	KAFAULT_PROGRAM='$(abs_builddir)/kafault' $(srcdir)/tools/bench --soak $(SOAK_MINUTES)
bench: all
	KAFAULT_PROGRAM='$(abs_builddir)/kafault' $(srcdir)/tools/bench
