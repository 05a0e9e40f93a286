"""--fresh-groups and --repeat."""

import json
import re
import sys

import pytest

from support import wire
from support.clients import await_reading
from support.instances import consumers_of, instance_command
from support.kafault import kafault
from support.topics import direct
from support.waiting import PATIENCE, now_ms

READS_A_WHILE = (
    'kf.group():await_fetching(); kf.rule { api = "OffsetCommit", times = 1 }:await_hit()'
)


@pytest.mark.parametrize("assignor", ["range", "server"])
def test_fresh_groups_keep_an_earlier_runs_offsets_and_members_out(
    proxy, consumers, launch, upstream, script, cluster, busy_topic, group, assignor
):
    (resident,) = consumers(proxy(), "confluent", names=["resident"], assignor=assignor)
    await_reading([resident], 6, after_ms=now_ms() + 1000)

    command = instance_command(topic=busy_topic.name, group=group, assignor=assignor)
    suffixes = set()
    for _ in range(2):
        options = ("--fresh-groups", "-s", script(READS_A_WHILE), "--stop-after-script")
        ran = launch("run", *upstream, *options, "--", *command)
        assert ran.wait() == 0
        (consumer,) = consumers_of(ran).values()
        assert consumer.of_kind("assigned")[0]["partitions"] == list(range(6))
        assert consumer.of_kind("record")[0]["offset"] == 0
        assert [each["id"] for each in ran.report()["groups"]] == [group]
        suffixes.add(re.search(r"group ids that end in (\S+)", ran.said)[1])

    assert len(resident.of_kind("assigned")) == 1
    listed = (wire.call(direct(each), "ListGroups", 0)["Groups"] for each in cluster.brokers)
    known = {each["GroupId"] for groups in listed for each in groups}
    assert len(suffixes) == 2
    assert {each for each in known if each.startswith(group)} == {group}


def test_repeat_counts_the_failures_and_keeps_each_runs_files(upstream, tmp_path):
    fails_second_time = f"""
import os, pathlib, sys
sys.path[:0] = {sys.path!r}
from support import wire
wire.call(os.environ["KAFKA_BOOTSTRAP_SERVERS"], "ListGroups", 0)
sys.exit(len(list(pathlib.Path().glob("*.json"))) == 1)
"""
    arguments = (*upstream, "--repeat", "3", "--report", "report.json")
    command = (sys.executable, "-Bc", fails_second_time)
    result = kafault("run", *arguments, "--", *command, cwd=tmp_path, timeout=3 * PATIENCE)
    assert result.returncode == 1
    assert "1 of 3 runs failed, 2 passed" in result.stderr
    reports = (json.loads((tmp_path / f"report-{each}.json").read_text()) for each in (1, 2, 3))
    assert [each["verdict"] for each in reports] == ["pass", "fail", "pass"]
