"""Recordings made to happen again, judged by what the consumers then saw."""

import re

import pytest

from support.clients import SESSION_MS, await_reading
from support.incidents import consumer_options, freeze, start_in_turn
from support.instances import consumers_of, instance_command
from support.kafault import kafault, report_of
from support.reports import causes, findings, only_group
from support.routes import await_commit, move_coordinator
from support.topics import Feeder, Topic, unique
from support.waiting import PATIENCE, now_ms, until

SETTLE = ("--settle", "2s")


@pytest.fixture
def replay(launch, upstream, busy_topic):
    def run(recording, *options, instances=2, topic=busy_topic, command="replay"):
        application = instance_command(**consumer_options(topic, unique("again"), "c@"))
        arguments = (*recording, *upstream, "--instances", instances, *options)
        ran = launch(command, *arguments, "--", *application)
        ran.status = ran.wait(3 * PATIENCE)
        return ran

    return run


def all_causes(ran):
    report = ran.report()
    told = [
        each for each in only_group(report)["rebalances"] if each["start_ms"] < report["stop_ms"]
    ]
    return causes(each for one in told for each in [one, *({"cause": c} for c in one["also"])])


def had_everything_again(ran):
    """Whether a consumer that had shared the partitions was later left with all of them."""
    for each in consumers_of(ran).values():
        sizes = [len(each.owned(event["at_ms"])) for event in each.of_kind("assigned", "revoked")]
        if 3 in sizes and 6 in sizes[sizes.index(3) :]:
            return True
    return False


def test_an_eviction_that_ended_at_once_still_recurs(replay, tmp_path):
    (tmp_path / "evict.lua").write_text("""require "kafault.replay" {
        { "stable", members = 2, fetching = true },
        { "fault", member = 1, kill = "evict", id = 1 },
        { "end", id = 1 },
        linger = "2s",
    }""")
    ran = replay((), "-s", tmp_path / "evict.lua", "--stop-after-script", command="run")
    assert (ran.status, "evicted" in dict(all_causes(ran))) == (0, True), ran.said


def test_an_early_fault_hits_during_its_wait_and_the_next_step_keeps_its_time(replay, tmp_path):
    (tmp_path / "early.lua").write_text("""require "kafault.replay" {
        { "stable", members = 2, fetching = true },
        { "fault", api = "Heartbeat", delay = "1ms", times = 1, wait = "5s", early = true },
        { "fault", api = "Heartbeat", delay = "2ms", times = 1 },
    }""")
    ran = replay((), "-s", tmp_path / "early.lua", "--stop-after-script", command="run")
    assert ran.status == 0, ran.said
    faults = ran.report()["faults"]
    early, after = (each["first_hit_ms"] for each in faults if "delay" in each["rule"])
    assert after - early > 2500


def test_an_outage_hits_the_coordinator_only_if_it_did_in_the_recording(replay, tmp_path):
    steps = "".join(
        f"""{{ "fault", outage = "{broker}", coordinator = {recorded}, duration = "100ms",
            optional = true, within = "100ms" }},"""
        for recorded in (1, 2, 3)
        for broker in (1, 2, 3)
    )
    (tmp_path / "outages.lua").write_text(
        f'require "kafault.replay" {{ {{ "stable", members = 2, fetching = true }}, {steps} }}'
    )
    ran = replay((), "-s", tmp_path / "outages.lua", "--stop-after-script", command="run")
    report = ran.report()
    coordinator = only_group(report)["coordinators"][0]["broker"]
    hit = [int(each["rule"]["outage"]) for each in report["faults"] if "outage" in each["rule"]]
    for recorded in (1, 2, 3):
        brokers = hit[3 * recorded - 3 : 3 * recorded]
        assert (brokers[recorded - 1], sorted(brokers)) == (coordinator, [1, 2, 3]), ran.said


def test_a_kill_recurs_with_its_verdict_and_as_a_script(replay, tmp_path):
    scenario = ("-s", "kill-member", "-a", "members=2", "-a", "member=c1", "--stop-after-script")
    original = replay((), *scenario, *SETTLE, "--max-pause", "2500ms", command="run")
    assert original.status == 1

    again = replay([original.recording])
    assert again.status == 1
    assert again.report()["reasons"] == original.report()["reasons"]
    assert ("session-expired", "c1") in all_causes(again)
    assert had_everything_again(again)
    needs = again.said[: again.said.index("listening on")]
    assert "2 members in a classic-cooperative group" in needs
    assert "a session timeout of 4.0s" in needs
    assert "with 6 partitions" in needs

    emitted = kafault("replay", "--emit", original.recording).stdout
    assert len(emitted.splitlines()) < 30
    assert "--max-pause 2500ms" in emitted
    (tmp_path / "regression.lua").write_text(emitted)
    scripted = replay((), "-s", tmp_path / "regression.lua", "--stop-after-script", command="run")
    assert scripted.status == 0
    assert ("session-expired", "c1") in all_causes(scripted)

    # With one consumer, the group never gets to where the fault was.
    departed = replay([original.recording], "-a", "patience=3s", "--max-pause", "1m", instances=1)
    assert departed.status == 3
    assert re.search(r"step \d \(joins member=\d\) did not recur", departed.said)


def test_the_order_of_joining_recurs_whichever_member_is_quicker(
    proxy, replay, busy_topic, group, processes
):
    through = proxy(*SETTLE)
    start_in_turn(through.bootstrap, busy_topic, group, ["c2", "c1", "c0"], processes)
    through.stop()
    again = replay([through.recording], instances=3)
    assert again.status == 0
    assert all_causes(again)[:3] == [("joined", "c2"), ("joined", "c1"), ("joined", "c0")]
    first_assigned_ms = [
        each.of_kind("assigned")[0]["at_ms"] for each in consumers_of(again).values()
    ]
    assert first_assigned_ms == sorted(first_assigned_ms)


def test_a_frozen_consumer_recurs_and_one_incident_can_be_cut_out(
    proxy, replay, busy_topic, group, processes, tmp_path
):
    through = proxy(*SETTLE, "--record-dir", tmp_path / "flight", "--record-limit", "800KiB")
    c0, c1 = start_in_turn(through.bootstrap, busy_topic, group, ["c0", "c1"], processes)
    freeze(c0, [c1], 6)
    calm_ms = now_ms()
    await_reading([c0, c1], 6, after_ms=calm_ms + 2000)
    freeze(c1, [c0], 6)
    between = f"{calm_ms + 1000 - through.stop()['start_ms']}ms"

    pieces = list((tmp_path / "flight").iterdir())
    assert len(pieces) > 1
    for files, window, victim in (([through.recording], "--to", "c0"), (pieces, "--from", "c1")):
        again = replay(files, window, between)
        assert again.status == 0
        assert "It fell silent, as a frozen process does" in again.said
        assert [name for kind, name in all_causes(again) if kind == "session-expired"] == [victim]
        assert had_everything_again(again)


def test_a_missed_poll_is_said_to_lie_inside_and_its_effect_is_brought_about(remote, fleet, replay):
    through = remote(*SETTLE)
    members = fleet(through.bootstrap, "confluent", assignor="cooperative")
    c0 = members.start("c0")
    await_reading([c0], 6)
    c1 = members.start("c1", {"max.poll.interval.ms": SESSION_MS})
    await_reading([c0, c1], 6, after_ms=now_ms())
    c1.tell("stall", ms=2 * SESSION_MS)
    until(lambda: len(c0.owned()) == 6, "the takeover")
    await_reading([c0, c1], 6, after_ms=now_ms())
    through.stop()

    again = replay([through.proxy.recording])
    assert again.status == 0
    assert "inside the application: it did not poll within max.poll.interval.ms" in again.said
    assert ("evicted", "c1") in all_causes(again)
    assert had_everything_again(again)


@pytest.mark.disrupts
def test_a_brokers_restart_recurs_on_a_healthy_cluster(proxy, replay, cluster, group, processes):
    topic = Topic.create(cluster, partitions=6, replicas=3)
    with Feeder(topic):
        through = proxy(*SETTLE)
        members = start_in_turn(through.bootstrap, topic, group, ["c0", "c1"], processes)
        coordinator = only_group(report_of(through.recording))["coordinators"][-1]["broker"]
        # A broker that hands over its groups as it stops may be gone before any member asks it.
        move_coordinator(cluster, group)
        await_commit(cluster, group, topic, after=topic.end_offset(0))
        cluster.stop_broker(cluster.brokers[coordinator - 1])
        await_reading(members, 6, after_ms=now_ms())
        cluster.start_broker(cluster.brokers[coordinator - 1])
        cluster.await_ready()
        await_reading(members, 6, after_ms=now_ms())
        assert through.stop()["faults"] == []
        again = replay([through.recording], topic=topic)

    print(kafault("replay", "--emit", through.recording).stdout)
    assert not findings(again.report(), again.recording)
    assert again.events("script")[-1]["state"] == "done"
    recorded = {each.get("error") for each in through.events("call")}
    injected = {each["rule"].get("error") for each in again.report()["faults"] if each["hits"]}
    assert {"NOT_COORDINATOR"} <= injected <= recorded
    assert any(each["reason"] == "fault" for each in again.events("close"))
    last_hit_ms = max(each["last_hit_ms"] or 0 for each in again.report()["faults"])
    for each in consumers_of(again).values():
        assert each.of_kind("record", after_ms=last_hit_ms)
