"""The scripting interface, where no consumer group is needed."""

import pytest

from support.kafault import kafault
from support.wire import call

UNREACHABLE = ("-b", "127.0.0.1:1")


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("m.GroupID = 'x'", 'did you mean "GroupId"?'),
        ("m.GenerationId = 'x'", "GenerationId takes a number"),
        ("m.GenerationId = 2^40", "takes an int32"),
        ("m.GroupId = nil", "cannot be null"),
        ("m.GroupInstanceId = 'x'", "not in version 0"),
        ("kf.sleep '1s'", "not an edit function"),
        ("if old then return old.GroupId end old = m", "only inside the edit or when"),
    ],
)
def test_a_broken_edit_disarms_the_script_and_traffic_goes_on(serve, fake, script, body, complaint):
    path = script(f"""
        kf.rule {{ api = "ListGroups", error = "NOT_COORDINATOR" }}
        kf.rule {{ api = "Heartbeat", edit = function(m) {body} end }}
    """)
    through = serve("-b", fake.address, "-s", path)
    assert [call(through.bootstrap, "Heartbeat", 0)["ErrorCode"] for _ in range(2)] == [0, 0]
    assert "script.lua:4:" in through.await_line(complaint)
    assert call(through.bootstrap, "ListGroups", 0)["ErrorCode"] == 0
    assert through.stop()["verdict"] == "error"


def test_a_wait_looks_once_more_if_its_limit_passes_during_a_look(serve, fake, script):
    path = script("""
        kf.sleep "1ms" -- The clock starts after the first wait.
        local first_ms
        local function is_second_look()
            local is_second = first_ms ~= nil
            first_ms = first_ms or kf.now()
            repeat until kf.now() > first_ms + 100
            return is_second
        end
        kf.log("it gave", kf.await(is_second_look, { within = "100ms", optional = true }))
    """)
    assert serve("-b", fake.address, "-s", path).await_line("it gave").endswith("it gave true")


def test_arguments_take_their_defaults_and_types(serve, fake, script):
    script("return 'beside'", name="helper.lua")
    path = script("""
        local args = kf.args {
            count = 3, name = "x", loud = false, nap = { type = "time", default = "1s" }, other = {}
        }
        local helper = require "helper"
        kf.log(args.count + 1, args.name, args.loud == true, kf.ms(args.nap), args.other, helper)
        print("to standard error")
    """)
    through = serve("-b", fake.address, "-s", path, "-a", "count=41", "-a", "loud=true")
    assert through.await_line("beside") == "kafault: script.lua: 42 x true 1000 nil beside"
    through.stop()
    assert "to standard error" in through.said
    assert not through.output


@pytest.mark.parametrize(
    ("text", "arguments", "complaint"),
    [
        ("kf.args { count = 1 }", ["cuont=2"], 'did you mean "count"?'),
        ("kf.args { count = 1 }", ["count=many"], "count takes a number"),
        ("kf.args { pause = { type = 'time' } }", ["pause=7"], "7s"),
        ("kf.sleep '1s'", ["count=2"], "takes no arguments"),
        ("kf.rule { api = 'Hartbeat' }", [], 'script.lua:2: unknown API "Hartbeat"'),
        ("kf.rule { api = 'Fetch', delay = 7 }", [], "7s"),
        ("kf.slep '1s'", [], 'did you mean "sleep"?'),
        ("kf.group():await_stabel()", [], 'did you mean "await_stable"?'),
        ("kf.group().members()", [], "with a colon"),
        ("kf.group():await_stable { member = 3 }", [], 'did you mean "members"?'),
        ("local = 1", [], "script.lua:2:"),
        pytest.param("while true do end", [], "without waiting", marks=pytest.mark.slow),
        ("io.open 'file'", [], "--trust-script"),
        ("os.execute 'true'", [], "--trust-script"),
    ],
)
def test_a_mistake_is_refused_before_anything_starts(script, text, arguments, complaint):
    arguments = [word for each in arguments for word in ("-a", each)]
    result = kafault("run", *UNREACHABLE, "-s", script(text), *arguments, "--", "echo", "started")
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert complaint in line


def test_a_trusted_script_may_use_files(serve, fake, script, tmp_path):
    path = script(f"assert(io.open('{tmp_path}/note', 'w')):write('written'):close()")
    serve("-b", fake.address, "-s", path, "--trust-script")
    assert (tmp_path / "note").read_text() == "written"


def test_a_failed_script_releases_what_it_held(serve, fake, script):
    path = script("""
        kf.rule({ api = "Heartbeat", hold = true }):await_hit()
        local function check() kf.expect(1 + 1 == 3, "arithmetic") end
        check()
    """)
    through = serve("-b", fake.address, "-s", path)
    assert call(through.bootstrap, "Heartbeat", 0)["ErrorCode"] == 0
    (reason,) = through.stop()["reasons"]
    assert (
        reason
        == f"the script failed: {path}:4: expectation not met: arithmetic\ncalled from {path}:5"
    )


def test_a_script_saved_on_windows_runs_or_says_why_not(tmp_path):
    path = tmp_path / "script.lua"
    for encoding, said in (("utf-8-sig", "hello"), ("utf-16", "save it as UTF-8")):
        path.write_text('-- a comment\nprint "hello"\n', encoding=encoding, newline="\r\n")
        assert said in kafault("run", *UNREACHABLE, "-s", path, "--", "true").stderr
