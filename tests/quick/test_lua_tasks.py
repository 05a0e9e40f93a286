"""Tasks, conditions, chance, marks and subscriptions."""

import pytest

from support.codec import Layout
from support.kafault import kafault
from support.lua_interface import LISTENER
from support.wire import Wire, call, framed


def test_tasks_run_side_by_side_and_the_script_ends_with_the_last(serve, fake, script):
    path = script("""
        local beats, lists = kf.rule { api = "Heartbeat" }, kf.rule { api = "ListGroups" }
        local stage = 0
        local adder = kf.spawn(function(a, b) beats:await_hit() return a + b, "sum" end, 2, 3)
        local endless = kf.spawn(function()
            local _ <close> = setmetatable({}, { __close = function() kf.log "closed" end })
            kf.sleep "1h"
            kf.log "never"
        end)
        kf.spawn(function()
            kf.log("stage", kf.await(function() return stage > 0 and stage end))
            lists:await_hit()
            kf.log "last"
        end)
        local quitter
        quitter = kf.spawn(function() quitter:cancel() kf.log "never" end)
        kf.log(adder:await())
        kf.log(endless:await { within = "1ms", optional = true }, endless:is_done())
        endless:cancel()
        kf.log(select("#", endless:await()), endless:is_done(), quitter:is_done())
        stage = 7
    """)
    through = serve("-b", fake.address, "-s", path)
    call(through.bootstrap, "Heartbeat", 0)
    through.await_line("stage 7")
    call(through.bootstrap, "ListGroups", 0)
    through.await_line("last")
    assert through.stop()["verdict"] == "pass"
    assert through.logged() == ["5 sum", "nil false", "closed", "0 true true", "stage 7", "last"]
    assert through.events("script")[-1]["at_ms"] >= through.events("hit")[-1]["at_ms"]


@pytest.mark.parametrize(
    ("body", "verdict", "reason"),
    [
        ("error 'boom'", "error", "script.lua:3: boom"),
        ("kf.expect(false, 'luck')", "fail", "script.lua:3: expectation not met: luck"),
        ("kf.await(print, { what = 'rain', within = '0s' })", "fail", "waiting for rain"),
        ("kf.await(function() end, { what = 'snow' })", "untested", "it was waiting for snow"),
    ],
)
def test_a_task_decides_the_verdict_after_the_main_flow(serve, fake, script, body, verdict, reason):
    path = script(f"""local beats = kf.rule {{ api = "Heartbeat" }}
        kf.spawn(function() beats:await_hit() {body} end)
    """)
    through = serve("-b", fake.address, "-s", path)
    call(through.bootstrap, "Heartbeat", 0)
    report = through.stop()
    assert report["verdict"] == verdict
    assert reason in report["reasons"][0]


def test_a_condition_sees_what_a_when_function_noted(serve, fake, script):
    path = script("""
        local seen
        kf.rule { api = "Heartbeat", optional = true, when = function(m) seen = m.GroupId end }
        kf.mark "before any client"
        kf.mark("saw", kf.await(function() return seen end), "\\xff")
        kf.log "marked"
    """)
    through = serve("-b", fake.address, "-s", path)
    call(through.bootstrap, "Heartbeat", 0, GroupId="g")
    through.await_line("marked")
    through.stop()
    marks = through.events("mark")
    assert [each["text"] for each in marks] == ["before any client", "saw g \ufffd"]
    assert set(marks[0]) == {"type", "at_ms", "text"}


def test_chance_follows_the_seed_whatever_other_tasks_draw(script):
    path = script("""
        local args = kf.args { noise = 0 }
        kf.spawn(function() for _ = 1, args.noise do kf.random() end end)
        kf.spawn(function() print("drew", kf.random(1 << 40)) end)
        print("drew", kf.random(), math.random(1 << 40))
        local counts = { [-1] = 0, [0] = 0, 0 }
        for _ = 1, 3000 do
            local number = kf.random(-1, 1)
            counts[number] = counts[number] + 1
        end
        print("even", math.min(counts[-1], counts[0], counts[1]) > 850, kf.pick { "a" }, kf.pick {})
    """)

    def draws(seed, noise):
        options = ("-s", path, "--seed", seed, "-a", f"noise={noise}")
        said = kafault("run", "-b", "127.0.0.1:1", *options, "--", "true").stderr
        assert "even true a nil" in said
        return [word for line in said.splitlines() if "drew" in line for word in line.split()[3:]]

    first = draws(7, 0)
    assert len(first) == 3
    assert first == draws(7, 5)
    assert not set(first) & set(draws(8, 0))


def test_no_event_is_missed_when_a_member_comes_and_goes_in_one_turn(serve, fake, script):
    """The broker keeps its answers, and then sends them in one piece."""
    roster = {"Leader": "m", "MemberId": "m", "Members": [{"MemberId": "m"}], "GenerationId": 1}
    answers = {"JoinGroup": roster, "SyncGroup": {}, "LeaveGroup": {}}
    together = b"".join(
        framed(number.to_bytes(4) + Layout(api, 0, "response").encode(fields))
        for number, (api, fields) in enumerate(answers.items(), 1)
    )
    fake.answers |= dict.fromkeys(answers, lambda _: ()) | {"LeaveGroup": lambda _: (together,)}
    through = serve("-b", fake.address, "-s", script(LISTENER))
    me = {"GroupId": "g", "MemberId": "m", "ProtocolType": "consumer", "GenerationId": 1}
    with Wire(through.bootstrap, "c0") as wire:
        for api in answers:
            wire.send(api, 0, SessionTimeoutMs=60000, **me)
        assert [wire.receive()["ErrorCode"] for _ in answers] == [0, 0, 0]
    through.stop()
    said = through.logged()
    assert [line for line in said if "member" in line] == [
        "member_joined c0 m",
        "member_removed c0 m",
    ]
    assert said[1].startswith("rebalance_start")
