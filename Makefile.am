AM_CPPFLAGS = -I$(srcdir)/proxy -D_GNU_SOURCE -D_DARWIN_C_SOURCE \
	-DKF_DATA_DIRECTORY='"$(pkgdatadir)"' \
	$(EVENT_CFLAGS) $(OPENSSL_CFLAGS) $(JANSSON_CFLAGS) $(ZLIB_CFLAGS) $(LUA_CFLAGS) \
	$(PCAP_CFLAGS) $(RDKAFKA_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wno-missing-field-initializers $(WERROR) $(SANITIZERS)
ARFLAGS = cr
LDADD = libkafault.a $(EVENT_LIBS) $(OPENSSL_LIBS) $(JANSSON_LIBS) $(ZLIB_LIBS) $(LUA_LIBS) \
	$(PCAP_LIBS)

bin_PROGRAMS = kafault kafault-workload
kafault_workload_LDADD = libkafault.a $(RDKAFKA_LIBS) $(EVENT_LIBS) $(JANSSON_LIBS)
noinst_LIBRARIES = libkafault.a
nodist_libkafault_a_SOURCES =
CLEANFILES =
EXTRA_DIST =
include proxy/sources.am

# The Lua half of the scripting interface is compiled in.
lua_modules = kafault.lua kafault/arguments.lua kafault/class.lua kafault/fault.lua \
	kafault/group.lua kafault/instance.lua kafault/member.lua kafault/problem.lua \
	kafault/random.lua kafault/runner.lua kafault/sandbox.lua kafault/scheduler.lua \
	kafault/subscription.lua kafault/task.lua kafault/wait.lua
nodist_libkafault_a_SOURCES += lua_modules.c
lua_modules.c: proxy/lua/embed.sh $(lua_modules:%=proxy/lua/%)
	$(AM_V_GEN)$(srcdir)/proxy/lua/embed.sh $(srcdir)/proxy/lua $(lua_modules) >$@.new && mv $@.new $@
CLEANFILES += lua_modules.c
EXTRA_DIST += proxy/lua/embed.sh $(lua_modules:%=proxy/lua/%)

# The HTML report's page is compiled in. A module comes after those whose values it needs as it loads.
web_files = body.html colours.css page.css timeline.css rebalance_details.css \
	packed.js dom.js words.js names.js run.js address.js live.js spans.js group.js owned_counts.js \
	theme.js view.js brush.js raster.js pane.js event_lanes.js lag_lane.js member_lanes.js \
	partition_lanes.js task_lanes.js timeline.js pointer.js controls.js verdict.js diagnoses.js \
	clients.js summary.js group_choice.js rebalance_list.js rebalance_details.js check_meanings.js \
	evidence.js member_details.js choice.js main.js
nodist_libkafault_a_SOURCES += html_assets.c
html_assets.c: proxy/report/web/embed.sh $(web_files:%=proxy/report/web/%)
	$(AM_V_GEN)$(srcdir)/proxy/report/web/embed.sh $(srcdir)/proxy/report/web $(web_files) >$@.new && mv $@.new $@
CLEANFILES += html_assets.c
EXTRA_DIST += proxy/report/web

nobase_dist_pkgdata_DATA = scripts/kafault/replay.lua scripts/kafault/replay/actions.lua \
	scripts/kafault/replay/member_map.lua scripts/kafault/replay/matcher.lua \
	scripts/kafault/replay/patch.lua scripts/kafault/replay/sequence.lua \
	scripts/kafault/replay/group_map.lua scripts/kafault/replay/steps.lua \
	scripts/kafault/scenario.lua scripts/kafault/scenario/choice.lua \
	scripts/kafault/scenario/commits.lua scripts/kafault/scenario/limits.lua \
	scripts/kafault/scenario/presence.lua scripts/kafault/scenario/processes.lua \
	scripts/broker-restart.lua scripts/leader-move.lua \
	scripts/chaos.lua scripts/crash-after-commit.lua scripts/crash-before-commit.lua \
	scripts/crash-member.lua scripts/lost-produce-response.lua scripts/scale-out-and-in.lua \
	scripts/commit-after-revoke.lua scripts/coordinator-outage.lua scripts/delay-heartbeats.lua \
	scripts/drop-polls.lua scripts/flapping-member.lua scripts/gc-pause.lua scripts/kill-member.lua \
	scripts/leader-dies-before-sync.lua scripts/lost-commit-response.lua scripts/missed-poll.lua \
	scripts/offset-fetch-errors.lua scripts/rack-outage.lua scripts/rebalance-storm.lua \
	scripts/rewrite-rack.lua scripts/rolling-restart.lua scripts/share-lock-expiry.lua \
	scripts/slow-joiner.lua scripts/static-member-blip.lua scripts/static-member-fenced.lua \
	scripts/streams-forget-state.lua scripts/zombie-transaction.lua scripts/zombie.lua
annotationsdir = $(pkgdatadir)/annotations
dist_annotations_DATA = packaging/annotations/kafault.lua
launcherdir = $(pkgdatadir)/launcher
dist_launcher_DATA = tools/launcher/ShippingService.java \
	tools/launcher/demo_application.py tools/launcher/kafka_artifacts.py \
	tools/launcher/kafka_cluster.py tools/launcher/launch.py tools/launcher/broker_control.py \
	tools/launcher/partition_leaders.py tools/launcher/quick_start.py

# The program looks for its data beside itself first, so that it runs in place.
all-local:
	@$(MKDIR_P) share/kafault
	@rm -f share/kafault/scripts share/kafault/launcher
	@$(LN_S) '$(abs_srcdir)/scripts' '$(abs_srcdir)/tools/launcher' share/kafault/
clean-local:
	rm -rf share wheel-tools

# The man pages say what --help does, so that the options are declared once.
nodist_man1_MANS = kafault.1 kafault-check.1 kafault-ctl.1 kafault-demo.1 kafault-explore.1 \
	kafault-import.1 kafault-proxy.1 kafault-replay.1 kafault-report.1 kafault-run.1 \
	kafault-scenarios.1
$(nodist_man1_MANS): kafault$(EXEEXT) packaging/man/make-page packaging/man/overview.roff
	$(AM_V_GEN)$(srcdir)/packaging/man/make-page ./kafault$(EXEEXT) $@ '$(docdir)' >$@.new && mv $@.new $@
CLEANFILES += $(nodist_man1_MANS)

bin_SCRIPTS = kafault-make-certs
kafault-make-certs: certs/make-certs
	$(AM_V_GEN)cp $(srcdir)/certs/make-certs $@
CLEANFILES += kafault-make-certs

bashdir = $(datadir)/bash-completion/completions
dist_bash_DATA = packaging/completion/kafault
zshdir = $(datadir)/zsh/site-functions
dist_zsh_DATA = packaging/completion/_kafault

dist_doc_DATA = CHANGELOG.md LICENSE README.md
manualdir = $(docdir)/docs
dist_manual_DATA = docs/architecture.md docs/benchmark.md docs/checks.md docs/command-line.md \
	docs/development.md docs/diagnoses.md docs/examples.md docs/explore.md docs/faults.md \
	docs/fleet.md docs/frameworks.md docs/import.md docs/tutorial.md \
	docs/html-report.md docs/http.md docs/install.md docs/limits.md docs/lua.md docs/openapi.yaml \
	docs/recording.md docs/records.md docs/replay.md docs/report.md docs/report.png \
	docs/scenarios.md docs/security.md docs/staging.md docs/testing.md docs/zoo.md

EXTRA_DIST += .ci .clang-format .clang-tidy .dockerignore .github .luacheckrc GNUmakefile pyproject.toml \
	certs/make-certs deploy examples libraries packaging tests tools
# Whole directories are copied, with whatever running them has left there.
dist-hook:
	chmod -R u+w '$(distdir)'
	find '$(distdir)' \( -name __pycache__ -o -name node_modules -o -name target -o -name .deps \
		-o -name .dirstamp -o -name '*.o' \) -prune -exec rm -rf {} +
	cd '$(distdir)' && rm -f $(check_PROGRAMS)

wheel:
	python3 -m venv wheel-tools
	wheel-tools/bin/pip wheel --no-deps --wheel-dir . '$(abs_srcdir)'

deb: distdir
	cd '$(distdir)' && cp -R packaging/debian . && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	rm -rf '$(distdir)'

if HAVE_CMOCKA
TESTS = tests/unit/base tests/unit/codec tests/unit/decoder tests/unit/rules tests/unit/model \
	tests/unit/checks tests/unit/relay tests/unit/recording tests/unit/explore
# transcode is for the tests that hold the codec to other implementations.
check_PROGRAMS = tests/unit/base tests/unit/codec tests/unit/decoder tests/unit/rules \
	tests/unit/model tests/unit/checks tests/unit/relay tests/unit/recording tests/unit/explore \
	tests/unit/transcode
LDADD += $(CMOCKA_LIBS)
tests_unit_model_SOURCES = tests/unit/model.c tests/unit/stage.c tests/unit/stage.h tests/unit/unit.h
tests_unit_checks_SOURCES = tests/unit/checks.c tests/unit/stage.c
tests_unit_decoder_SOURCES = tests/unit/decoder.c tests/unit/stage.c
tests_unit_relay_SOURCES = tests/unit/relay.c tests/unit/stage.c
tests_unit_rules_SOURCES = tests/unit/rules.c tests/unit/stage.c
tests_unit_recording_SOURCES = tests/unit/recording.c tests/unit/stage.c
endif

if FUZZERS
noinst_PROGRAMS = tests/fuzz/capture tests/fuzz/codec tests/fuzz/decoder tests/fuzz/frames \
	tests/fuzz/recording tests/fuzz/rules
tests_fuzz_capture_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_codec_SOURCES = tests/fuzz/codec.c tests/fuzz/fuzz.h
tests_fuzz_codec_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_decoder_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_frames_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_recording_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_rules_LDFLAGS = -fsanitize=fuzzer
endif

.PHONY: accuracy bench deb fleet fuzz installs matrix soak wheel zoo
FUZZ_SECONDS = 600
fuzz:
	$(srcdir)/tools/fuzz $(FUZZ_SECONDS)
matrix:
	$(srcdir)/tools/test --matrix --numprocesses=2 tests/cluster
accuracy: all
	KAFAULT_PROGRAM='$(abs_builddir)/kafault' $(srcdir)/tools/accuracy
installs:
	$(srcdir)/tools/test tests/install
zoo:
	$(srcdir)/tools/test --numprocesses=2 tests/zoo
fleet: all
	KAFAULT_PROGRAM='$(abs_builddir)/kafault' $(srcdir)/tools/measure_fleet bugs
	KAFAULT_PROGRAM='$(abs_builddir)/kafault' $(srcdir)/tools/measure_fleet scenarios
	KAFAULT_PROGRAM='$(abs_builddir)/kafault' $(srcdir)/tools/measure_fleet platforms
SOAK_MINUTES = 20
soak: all
	KAFAULT_PROGRAM='$(abs_builddir)/kafault' $(srcdir)/tools/bench --soak $(SOAK_MINUTES)
bench: all
	KAFAULT_PROGRAM='$(abs_builddir)/kafault' $(srcdir)/tools/bench
