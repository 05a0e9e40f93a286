"""Killing a member. The report is held to what the consumers' own callbacks said."""

import json
import re

import pytest
from confluent_kafka import Consumer, Producer

from support.clients import await_reading, java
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
from support.waiting import PATIENCE, Process, now_ms, until
from support.wire import call

# Kills the owner of partition 0 when the test sends a ListGroups, and revives it at the next.
KILL_ON_CUE = """
    local args = kf.args { mode = "disconnect", topic = "", group = "" }
    local cue = kf.rule { api = "ListGroups" }
    local group = kf.group(args.group)
    group:await_stable { members = 3 }
    kf.log "formed"
    cue:await_hit()
    local victim = group:owner(args.topic, 0)
    victim:kill { mode = args.mode }
    local rebalance = group:await_stable { members = 2, within = "40s" }
    kf.log("settled without", victim, "after moving", #rebalance.moved)
    cue:await_hit { hits = 2 }
    kf.expect(#group:members() == 2, "the victim stays dead")
    victim:revive()
    group:await_stable { members = 3, within = "40s" }
    kf.expect(group:member(victim.name) == victim, "it is the same member")
    kf.log "revived"
"""


def cue(through):
    call(through.bootstrap, "ListGroups", 0)


def names_by_consumer(group, members, at_ms):
    """Pairs the report's members with consumers; both sides must tell the same ownership."""
    names = {
        frozenset(owned_by(group, each["name"], at_ms)): each["name"] for each in group["members"]
    }
    paired = {member: names[frozenset(member.owned(at_ms))] for member in members}
    assert all(
        member_named(group, name)["pid"] == member.client.pid for member, name in paired.items()
    )
    return paired


def kill_and_revive(through, members):
    through.await_line("formed")
    await_reading(members, 6)
    calm_ms = now_ms()
    await_reading(members, 6, after_ms=calm_ms)
    (victim,) = (each for each in members if 0 in each.owned())
    cue(through)
    survivors = [each for each in members if each is not victim]
    through.await_line("settled without")
    settled_ms = now_ms()
    # The victim may finish the records that it holds.
    await_reading(survivors, 6, after_ms=settled_ms + 1500)
    assert not victim.of_kind("record", "assigned", after_ms=settled_ms + 1000)
    dead_ms = now_ms()
    cue(through)
    through.await_line("revived")
    await_reading(members, 6, after_ms=now_ms())
    return victim, survivors, calm_ms, dead_ms


@pytest.mark.parametrize(
    ("library", "assignor", "mode", "layout"),
    [
        in_matrix("java", "sticky", "disconnect", "named"),
        ("java", "cooperative", "silence", "default ids"),
        ("java", "range", "evict", "one process"),
        in_matrix("confluent", "cooperative", "disconnect", "default ids"),
        ("confluent", "range", "silence", "named"),
        ("confluent", "cooperative", "evict", "default ids"),
        ("confluent", "range", "disconnect", "one process"),
        ("confluent", "cooperative", "silence", "one process"),
        ("confluent", "range", "evict", "one process"),
        in_matrix("java", "server", "evict", "one process"),
        in_matrix("confluent", "server", "silence", "named"),
        ("confluent", "server", "disconnect", "one process"),
    ],
)
def test_the_victim_stays_dead_and_the_report_matches_the_callbacks(
    proxy, script, consumers, busy_topic, group, library, assignor, mode, layout
):
    arguments = ("-a", f"mode={mode}", "-a", f"topic={busy_topic.name}", "-a", f"group={group}")
    through = proxy("-s", script(KILL_ON_CUE), *arguments)
    layouts = {
        "named": {},
        "default ids": {"names": [None] * 3},
        "one process": {"in_one_process": 3},
    }
    members = consumers(through, library, assignor=assignor, **layouts[layout])
    victim, survivors, calm_ms, dead_ms = kill_and_revive(through, members)
    stopped_ms = now_ms()
    report = through.stop()
    assert_passes(report, through.recording)
    group = only_group(report)
    protocols = {"cooperative": "classic-cooperative", "server": "consumer"}
    assert group["protocol"] == protocols.get(assignor, "classic-eager")
    assert len(group["members"]) == 3

    names = names_by_consumer(group, members, calm_ms)
    assert names_by_consumer(group, survivors, dead_ms) == {each: names[each] for each in survivors}
    assert names_by_consumer(group, members, report["end_ms"]) == names

    loss, *returns = rebalances_after(group, calm_ms)
    kind = "evicted" if mode == "evict" else "session-expired"
    assert loss["cause"] == {
        "kind": kind,
        "member": names[victim],
        "inferred": mode != "evict",
        "outage": False,
        "fault": 2,
        "reason": None,
    }
    assert causes(returns)[0] == ("joined", names[victim])
    moves = {
        (partition, names[old], names[new])
        for old in members
        for new in survivors
        for partition in old.owned(calm_ms) & new.owned(dead_ms)
        if old is not new
    }
    assert {(each["partition"], each["from"], each["to"]) for each in loss["moved"]} == moves
    if assignor != "range":
        assert len(moves) == 2

    pauses = {each["partition"]: each["ms"] for each in loss["paused"]}
    assert set(pauses) == (victim.owned(calm_ms) if assignor in protocols else set(range(6)))
    shares_client = library == "confluent" and layout == "one process"
    for partition in victim.owned(calm_ms):
        (heir,) = (each for each in survivors if partition in each.owned(dead_ms))
        granted_ms = next(
            e["at_ms"]
            for e in heir.of_kind("assigned", after_ms=calm_ms)
            if partition in e["partitions"]
        )
        read_ms = next(
            e["at_ms"]
            for e in heir.of_kind("record", after_ms=granted_ms - 1)
            if e["partition"] == partition
        )
        resumed_ms = report["faults"][1]["first_hit_ms"] + pauses[partition]
        assert loss["start_ms"] <= resumed_ms <= read_ms + 2

    # No survivor lost a connection, or its place.
    troubles = [event for each in survivors for event in each.of_kind("lost", "error")]
    assert not [event for event in troubles if event["at_ms"] < stopped_ms]
    assert all(len(member_named(group, names[each])["member_ids"]) == 1 for each in survivors)
    clients = {
        each["connection"]: (each.get("pid"), each["client_id"])
        for each in through.events("client")
    }
    cut = {
        clients[each["connection"]] for each in through.events("close") if each["reason"] == "fault"
    }
    assert cut <= {(victim.client.pid, member_named(group, names[victim])["client_id"])}
    assert bool(cut) == (mode != "silence")
    assert ("cannot be told apart" in through.said) == shares_client


def test_the_scenario_is_quick_with_a_shortened_session_and_agrees_with_kafkas_own_consumer(
    proxy, processes, busy_topic, group
):
    through = proxy(
        "-s", "kill-member", "-a", "members=3", "-a", f"group={group}", "--session-timeout", "4s"
    )
    command = java("org.apache.kafka.tools.VerifiableConsumer")
    command += [
        "--bootstrap-server",
        through.bootstrap,
        "--topic",
        busy_topic.name,
        "--group-id",
        group,
    ]
    command += ["--assignment-strategy", "org.apache.kafka.clients.consumer.StickyAssignor"]
    config = through.recording.with_name("consumer.properties")
    config.write_text("heartbeat.interval.ms=500\n")
    tools = [Process([*command, "--command-config", config]) for _ in range(3)]
    processes += tools

    def assigned(tool):
        events = [json.loads(line) for line in tool.output if '"partitions_assigned"' in line]
        return {each["partition"] for each in events[-1]["partitions"]} if events else set()

    victim = re.search(r"settled without (\S+)", through.await_line("settled without"))[1]
    until(
        lambda: sorted(len(assigned(tool)) for tool in tools) == [2, 3, 3],
        "the survivors' callbacks",
    )
    report = through.stop()
    told = only_group(report)
    (loss,) = rebalances_after(told, fault_began_ms(report))
    assert causes([loss]) == [("session-expired", victim)]
    for member in told["members"]:
        (tool,) = (each for each in tools if each.pid == member["pid"])
        if member["name"] == victim:
            assert {each["partition"] for each in loss["moved"]} == assigned(tool)
        else:
            assert owned_by(told, member["name"]) == assigned(tool)
    joins = [each for each in through.events("call") if "forwarded_request" in each]
    assert {
        (j["request"]["SessionTimeoutMs"], j["forwarded_request"]["SessionTimeoutMs"])
        for j in joins
    } == {(45000, 4000)}


def test_a_kill_from_the_command_line_spares_a_producer_in_the_same_process(
    proxy, busy_topic, group
):
    through = proxy("-f", f"kill=disconnect group={group} member=leader", "-f", "api=Produce")
    troubles = []
    producer = Producer({"bootstrap.servers": through.bootstrap, "error_cb": troubles.append})

    def produce():
        for partition in range(6):
            producer.produce(busy_topic.name, b"x", partition=partition)
        assert producer.flush(30) == 0

    produce()
    losses = []
    settings = {"bootstrap.servers": through.bootstrap, "group.id": group, "log_level": 0}
    consumer = Consumer({**settings, "session.timeout.ms": 2000, "heartbeat.interval.ms": 300})
    consumer.subscribe([busy_topic.name], on_lost=lambda *_: losses.append(now_ms()))
    deadline_ms = now_ms() + PATIENCE * 1000
    while not losses and now_ms() < deadline_ms:
        consumer.poll(0.05)
        produce()
    produce()
    consumer.close()
    producer.close()
    assert losses
    assert not troubles
    assert through.stop()["faults"][0]["hits"]
    assert (
        len(
            producing := {
                each["connection"] for each in through.events("call") if each["api"] == "Produce"
            }
        )
        == 3
    )
    assert not producing & {
        each["connection"] for each in through.events("close") if "fault" in each
    }


def test_a_kill_shorter_than_the_session_warns_and_changes_nothing(proxy, consumers, group):
    arguments = ("-a", "members=2", "-a", "duration=1s", "-a", "member=c1", "-a", f"group={group}")
    through = proxy("-s", "kill-member", *arguments)
    members = consumers(through, "confluent", names=["c0", "c1"], session_ms=20000)
    through.await_line("c1 is in the group again")
    await_reading(members, 6, after_ms=now_ms())
    report = through.stop()
    assert "less than its session timeout" in through.said
    assert not rebalances_after(only_group(report), fault_began_ms(report))
    assert not members[1].of_kind("lost")
