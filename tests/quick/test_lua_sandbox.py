"""A script that goes wrong hurts neither the machine nor the traffic."""

import pytest

from support.kafault import kafault
from support.wire import Wire, call

UNREACHABLE = ("-b", "127.0.0.1:1")
SPIN = "while true do end"


def first_steps(path, *options):
    """Runs the script as far as its first wait."""
    return kafault("run", *UNREACHABLE, "-s", path, *options, "--", "true").stderr


def test_nothing_outside_is_within_reach(script, tmp_path):
    (tmp_path / "inner" / "lib").mkdir(parents=True)
    script("return 'escaped'", name="outside.lua")
    script("return { name = ... }", name="inner/lib/helper.lua")
    (tmp_path / "inner" / "compiled.lua").write_bytes(b"\x1bLua")
    attempts = {
        "io.open 'x'": "--trust-script",
        "require('io').popen 'true'": "--trust-script",
        "package.loaded.os.getenv 'HOME'": "--trust-script",
        "os.exit(0)": "--trust-script",
        "debug.sethook()": "--trust-script",
        "dofile 'x'": "--trust-script",
        "loadfile 'x'": "--trust-script",
        "load 'return io.stdout' ()": "--trust-script",
        "package.loadlib('libc.so.6', '*')": "--trust-script",
        "package.searchpath('x', '?')": "--trust-script",
        "package.searchers[2] 'x'": "--trust-script",
        f"package.path = '{tmp_path}/?.lua'": "--trust-script",
        f"rawset(package, 'path', '{tmp_path}/?.lua') require 'outside'": "there is no module",
        "setmetatable({}, { __gc = print })": "--trust-script",
        "assert(load(string.dump(function() end), 'x', 'b'))": "binary chunk",
        "require 'compiled'": "binary chunk",
        "require '../outside'": "beside the script",
        "require '..outside'": "beside the script",
        f"require '{tmp_path}/outside'": "beside the script",
        "require 'kafault.native'": "there is no module",
        "string.find = function(...) return select('#', ...) < 4 end"
        " require '../outside'": "beside",
    }
    lines = "".join(
        f"print({number}, pcall(function() {attempt} end))\n"
        for number, attempt in enumerate(attempts)
    )
    allowed = "print(require('lib.helper').name, require 'lib.helper' == require 'lib.helper')\n"
    said = first_steps(script(allowed + lines, name="inner/script.lua"))
    assert "lib.helper true" in said
    for number, (attempt, complaint) in enumerate(attempts.items()):
        (line,) = (each for each in said.splitlines() if f"script.lua: {number} false" in each)
        assert complaint in line, attempt


def test_a_trusted_script_finds_modules_beside_it_and_elsewhere(script, tmp_path):
    (tmp_path / "inner").mkdir()
    script("return 'far'", name="outside.lua")
    script("return 'near'", name="inner/helper.lua")
    text = f"""
        package.path = package.path .. ";{tmp_path}/?.lua"
        print((require "helper"), (require "outside"), load(string.dump(load "return 7"))())
    """
    assert "near far 7" in first_steps(script(text, name="inner/script.lua"), "--trust-script")


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("local x = nil + 1", "attempt to perform arithmetic"),
        ("error({})", "table: "),
        ("kf.group():owner()", "write group:owner"),
        ("local function deeper() return 1 + deeper() end deeper()", "more than 64 MiB"),
        ("local t, s = {}, ('x'):rep(1e5) for i = 1, 1e9 do t[i] = s .. i end", "more than 64 MiB"),
        ("local s = ('x'):rep(2^30)", "more than 64 MiB"),
        (f"while true do pcall(function() {SPIN} end) end", "without waiting"),
        pytest.param(
            f"xpcall(error, function() {SPIN} end)", "without waiting", marks=pytest.mark.slow
        ),
        pytest.param(
            "string.find(('a'):rep(99), ('a*'):rep(30) .. 'b')",
            "without waiting",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_an_error_has_a_traceback_and_frees_the_traffic(serve, fake, script, body, complaint):
    path = script(f"""kf.rule {{ api = "ListGroups", error = "NOT_COORDINATOR" }}
        local function act() {body} end
        kf.rule({{ api = "Heartbeat", hold = true }}):await_hit()
        act()
    """)
    through = serve("-b", fake.address, "-s", path)
    with Wire(through.bootstrap) as wire:
        assert wire.call("ListGroups", 0)["ErrorCode"] == 16
        assert wire.call("Heartbeat", 0)["ErrorCode"] == 0
        assert wire.call("ListGroups", 0)["ErrorCode"] == 0
    (reason,) = through.stop()["reasons"]
    assert "script.lua:3: " in reason
    assert complaint in reason
    assert f"called from {path}:{3 if 'deeper' in body else 5}" in reason


@pytest.mark.slow
@pytest.mark.parametrize("trust", [[], ["--trust-script"]])
def test_the_time_limit_reaches_into_a_coroutine_of_an_edit(serve, fake, script, trust):
    path = script(f"""kf.rule {{ api = "Heartbeat", edit = function(request)
        request.GroupId = "changed"
        while true do coroutine.resume(coroutine.create(function() {SPIN} end)) end
    end }}""")
    through = serve("-b", fake.address, "-s", path, *trust)
    assert call(through.bootstrap, "Heartbeat", 0, GroupId="kept")["ErrorCode"] == 0
    assert fake.requests[-1].fields["GroupId"] == "kept"
    assert "script.lua:4: the script ran for 2s without waiting" in through.stop()["reasons"][0]


def test_memory_that_runs_out_inside_kafaults_own_functions_leaks_none(serve, fake, script):
    path = script("""
        kf.await_client()
        local crumbs = false
        for _ = 1, 100 do crumbs = { crumbs } end
        local hoard, sizes = false, { ("x"):rep(4096):rep(256), ("x"):rep(8192), ("x"):rep(64) }
        local function fill(text) while true do hoard = { hoard, text and text .. "!" } end end
        for index = 1, 6 do
            pcall(fill, sizes[index])
        end
        -- With a little more room each time, the call fails at each of its allocations in turn.
        local refused = 0
        while not pcall(kf.brokers) do
            crumbs, refused = crumbs[1], refused + 1
        end
        hoard = nil
        kf.log("refused", refused > 2)
    """)
    through = serve("-b", fake.address, "-s", path)
    call(through.bootstrap, "Heartbeat", 0)
    through.await_line("refused true")
    assert "armed no fault" in through.stop()["reasons"][0]
