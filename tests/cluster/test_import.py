"""A capture of the clients' side of a run tells the story that the proxy's own recording does."""

import json
import random

import pytest

from support import packets
from support.clients import await_reading
from support.instances import instance_command
from support.kafault import kafault, report_of
from support.matrix import in_matrix
from support.reports import all_findings, causes, findings, only_group
from support.streams import start_instance
from support.tcpdump import Tcpdump
from support.waiting import now_ms, until


def imported(capture):
    recording = capture.with_suffix(".jsonl")
    result = kafault("import", capture, "-o", recording)
    assert result.returncode == 0, result.stderr
    return recording


def story(report):
    group = only_group(report)
    owners = [(each["partition"], each["member"]) for each in group["ownership"]]
    members = [(each["name"], each["member_ids"]) for each in group["members"]]
    return members, sorted(owners, key=lambda each: each[0]), causes(group["rebalances"])


@pytest.fixture
def captured(proxy, processes, tmp_path):
    through = proxy()
    processes.append(capture := Tcpdump(through.bootstrap, tmp_path / "whole.pcap"))
    return through, capture


@pytest.mark.parametrize(
    ("library", "assignor"),
    [("confluent", "cooperative"), ("franz-go", "server"), in_matrix("java", "range")],
)
def test_members_owners_and_causes_agree_and_lost_packets_blame_no_one(
    captured, fleet, tmp_path, library, assignor
):
    through, capture = captured
    members = fleet(through.bootstrap, library, assignor=assignor)
    await_reading([c0 := members.start("c0")], 6)
    await_reading([c0, c1 := members.start("c1")], 6)
    mid_life_us = now_ms() * 1000
    await_reading([c0, c1, c2 := members.start("c2")], 6)
    c0.stop()
    await_reading([c1, c2], 6)
    recording = imported(capture.stop())
    assert story(report_of(recording)) == story(through.stop())
    assert not findings(report_of(recording))
    assert b"value-" in capture.path.read_bytes()
    assert b"value-" not in recording.read_bytes()

    late = [each for each in packets.read_segments(capture.path) if each.at_us > mid_life_us]
    for seed in range(3):
        chance = random.Random(seed)
        lossy = tmp_path / f"lossy-{seed}.pcap"
        lossy.write_bytes(packets.pcap(each for each in late if chance.random() > 0.01))
        assert not all_findings(report_of(imported(lossy)))


@pytest.mark.matrix
@pytest.mark.parametrize("assignor", ["range", "server"])
def test_streams_tasks_agree(captured, fleet, tmp_path, assignor):
    through, capture = captured
    instances = fleet(through.bootstrap, "java", "stream", assignor=assignor)
    for number in range(2):
        instance = start_instance(instances, tmp_path, number)
        until(lambda each=instance: each.of_kind("record"), "records")
    report, whole = report_of(imported(capture.stop())), through.stop()
    assert story(report) == story(whole)
    tasks = [
        [(each["member"], each["role"], each["partition"]) for each in only_group(one)["tasks"]]
        for one in (report, whole)
    ]
    assert sorted(tasks[0]) == sorted(tasks[1]) != []


def test_an_imported_crash_is_replayed(captured, consumers, upstream, launch, busy_topic, group):
    through, capture = captured
    members = []
    for name in ("c0", "c1"):
        members += consumers(through, "confluent", [name])
        await_reading(members, 6)
    members[1].client.kill()
    await_reading(members[:1], 6)
    recording = imported(capture.stop())
    assert causes(only_group(report_of(recording))["rebalances"])[-1] == ("session-expired", "c1")

    settings = {"client.id": "c@"}
    command = instance_command(
        topic=busy_topic.name, group=group, session_ms=4000, settings=settings
    )
    again = launch("replay", recording, *upstream, "--", *command)
    assert again.wait() == 0, again.said
    report = json.loads(again.live_report.read_text())
    assert "session-expired" in dict(causes(only_group(report)["rebalances"]))
