"""The other scenarios, and groups left alone, judged by what the consumers saw."""

import re

import pytest

from support.clients import SESSION_MS, await_reading
from support.kafault import ROOT
from support.matrix import in_matrix
from support.reports import (
    assert_passes,
    causes,
    fault_began_ms,
    member_named,
    only_group,
    owned_by,
    rebalances_after,
)
from support.routes import brokers_of
from support.waiting import now_ms, until
from support.wire import call

JAVA_FIRST = pytest.mark.parametrize("library", ["java", in_matrix("confluent")])
CONFLUENT_FIRST = pytest.mark.parametrize("library", ["confluent", in_matrix("java")])
NAMES = ["c0", "c1"]


@pytest.fixture
def play(proxy, consumers, group):
    """Plays a scenario against c1 up to its last line. Returns both consumers and the report."""

    def run(library, scenario, last_line, *arguments, **options):
        arguments = [
            word for each in ("members=2", f"group={group}", *arguments) for word in ("-a", each)
        ]
        through = proxy("-s", scenario, *arguments)
        members = consumers(through, library, names=NAMES, **options)
        through.await_line(last_line)
        await_reading(members, 6, after_ms=now_ms())
        report = through.stop()
        assert_passes(report, through.recording)
        for name, member in zip(NAMES, members, strict=True):
            assert member.owned(report["stop_ms"]) == owned_by(only_group(report), name)
            heard = member.client.said + str(member.of_kind("error"))
            assert "orrelation" not in heard
        return members, report

    return run


def later_rebalances(report):
    return rebalances_after(only_group(report), fault_began_ms(report))


def assert_undisturbed(members, report):
    assert not later_rebalances(report)
    for member in members:
        assert not member.of_kind("assigned", "revoked", "lost", after_ms=fault_began_ms(report))


def assert_lost_and_returned(members, report, kind):
    other, victim = members
    began_ms = fault_began_ms(report)
    loss = later_rebalances(report)[0]
    assert causes([loss]) == [(kind, "c1")]
    assert loss["cause"]["fault"]
    assert victim.of_kind("lost", after_ms=began_ms - 1)
    assert not other.of_kind("lost")
    assert len(member_named(only_group(report), "c1")["member_ids"]) > 1
    assert len(only_group(report)["members"]) == 2


@CONFLUENT_FIRST
def test_heartbeats_delayed_short_of_the_session_change_nothing(play, library):
    members, report = play(
        library,
        "delay-heartbeats",
        "c1 kept its place",
        "member=c1",
        "delay=1s",
        f"duration={SESSION_MS + 500}ms",
    )
    assert_undisturbed(members, report)
    assert report["faults"][0]["hits"] > 2


@JAVA_FIRST
def test_heartbeats_delayed_past_the_session_expel_the_member(play, library):
    members, report = play(library, "delay-heartbeats", "c1 was expelled", "member=c1")
    assert_lost_and_returned(members, report, "session-expired")


@CONFLUENT_FIRST
def test_dropped_polls_starve_a_member_that_stays_in_the_group(play, library):
    duration_ms = SESSION_MS + 1000
    members, report = play(
        library, "drop-polls", "c1 kept its place", "member=c1", f"duration={duration_ms}ms"
    )
    assert_undisturbed(members, report)
    began_ms = fault_began_ms(report)
    other, victim = (
        [e for e in each.of_kind("record") if 1500 < e["at_ms"] - began_ms < duration_ms - 500]
        for each in members
    )
    assert other
    assert not victim
    offsets = [
        e["offset"]
        for e in members[1].of_kind("record", after_ms=began_ms)
        if e["partition"] == min(members[1].owned())
    ]
    assert offsets == list(range(offsets[0], offsets[-1] + 1))


@CONFLUENT_FIRST
def test_stalled_polls_expel_the_member(play, library):
    members, report = play(library, "drop-polls", "c1 was expelled", "member=c1", "mode=stall")
    assert_lost_and_returned(members, report, "session-expired")


@JAVA_FIRST
def test_a_missed_poll_hands_the_partitions_over_and_back(play, library):
    members, report = play(
        library, "missed-poll", "c1 polls again", "member=c1", "duration=2s", session_ms=30000
    )
    assert_lost_and_returned(members, report, "poll-interval")
    assert [0, 1, 2, 3, 4, 5] in [
        e["partitions"] for e in members[0].of_kind("assigned", after_ms=fault_began_ms(report))
    ]


@JAVA_FIRST
def test_a_rewritten_rack_rebalances_a_rack_aware_group(play, library):
    members, report = play(
        library,
        "rewrite-rack",
        "the group has rebalanced",
        "broker=2",
        settings={"client.rack": "az-1"},
    )
    cause = later_rebalances(report)[0]["cause"]
    assert (cause["kind"], cause["fault"]) == ("metadata", 1)
    assert all(each.of_kind("revoked", after_ms=fault_began_ms(report) - 1) for each in members)


def test_a_rewritten_rack_leaves_other_groups_alone(play):
    assert_undisturbed(*play("java", "rewrite-rack", "no rebalance is due"))


def test_racks_are_rewritten_for_clients_without_a_group(proxy):
    through = proxy("-s", "rewrite-rack", "-a", "broker=3", "-a", "rack=moon")
    assert [each["Rack"] for each in brokers_of(through.bootstrap)] == ["az-1", "az-2", "az-3"]
    through.await_line("moving broker 3")
    assert [each["Rack"] for each in brokers_of(through.bootstrap)] == ["az-1", "az-2", "moon"]


@pytest.mark.parametrize(
    ("library", "assignor"), [in_matrix("java", "cooperative"), ("confluent", "range")]
)
def test_joins_and_leaves_are_told_as_the_callbacks_saw_them(
    proxy, consumers, group, library, assignor
):
    through = proxy(
        "-f",
        "api=heartbeat state=rebalancing",
        "-f",
        f"api=JoinGroup state=stable group={group} member=leader optional",
    )
    members, moments = [], []
    for name in ("c0", "c1", "c2"):
        members += consumers(through, library, names=[name], assignor=assignor)
        await_reading(members, 6)
        moments.append((now_ms(), [each.owned() for each in members]))
    members[0].client.stop()
    await_reading(members[1:], 6)
    moments.append((now_ms(), [each.owned() for each in members]))
    report = through.stop()
    seen = only_group(report)
    for at_ms, owned in moments:
        assert [owned_by(seen, f"c{index}", at_ms) for index in range(len(owned))] == owned
    told = [each for each in causes(seen["rebalances"]) if each[0] in ("joined", "left")]
    assert told == [("joined", "c0"), ("joined", "c1"), ("joined", "c2"), ("left", "c0")]
    assert report["faults"][0]["hits"] >= 3


def test_a_faked_error_makes_a_role_rejoin(proxy, consumers, script, busy_topic, group):
    path = script(f"""
        local group = kf.group "{group}"
        group:await_stable {{ members = 2 }}
        group:await_fetching()
        kf.log("the leader is", group:leader())
        kf.rule {{ api = "heartbeat", group = group.id, member = "leader", times = 1,
                   error = "REBALANCE_IN_PROGRESS" }}
        kf.rule {{ api = "Fetch", group = group.id, member = "owner:{busy_topic.name}/5" }}
        kf.log("cause", group:await_rebalance().cause.kind)
    """)
    through = proxy("-s", path)
    members = consumers(through, "java", names=NAMES)
    through.await_line("cause requested")
    await_reading(members, 6, after_ms=now_ms())
    report = through.stop()
    leader = through.await_line("the leader is").split()[-1]
    assert later_rebalances(report)[0]["cause"]["member"] == leader
    assert later_rebalances(report)[0]["cause"]["fault"] == 1
    owner = NAMES[5 in members[1].owned()]
    assert {each["member"] for each in through.events("hit") if each["id"] == 2} == {owner}


def test_a_wait_that_times_out_describes_the_group(proxy, consumers, script, group):
    path = script("""
        local group = kf.group()
        kf.rule({ api = "ListGroups" }):await_hit()
        group:await_stable { members = 3, within = "200ms" }
    """)
    through = proxy("-s", path)
    members = consumers(through, "confluent", names=NAMES)
    await_reading(members, 6)
    call(through.bootstrap, "ListGroups", 0)
    line = through.await_line("timed out after 200ms")
    assert (
        f"script.lua:5: timed out after 200ms waiting for group {group} to be stable with 3 members"
        in line
    )
    assert "is stable with 2 members" in line
    assert "c1 (3 partitions)" in line
    count = len(members[0].of_kind("record"))
    until(lambda: len(members[0].of_kind("record")) > count, "traffic to go on")
    assert through.stop()["verdict"] == "fail"


def test_the_manuals_script_runs(proxy, consumers, busy_topic, group, tmp_path):
    path = tmp_path / "manual.lua"
    path.write_text(
        re.search(r"```lua\n(.*?)```", (ROOT / "docs/lua.md").read_text(), re.DOTALL)[1]
    )
    through = proxy("-s", path, "-a", f"group={group}", "-a", f"topic={busy_topic.name}")
    members = consumers(through, "confluent", assignor="cooperative")
    through.await_line("manual.lua: done")
    await_reading(members, 6, after_ms=now_ms())
    assert_passes(through.stop(), through.recording)
