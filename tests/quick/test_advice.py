"""Diagnoses, causes and margins, of recordings. tests/cluster has each mistake made for real."""

import re

import pytest

from support.kafault import ROOT, kafault, report_of
from support.synthetic import Recording
from zoo.entries import ENTRIES

INCIDENTS = ROOT / "tests/recordings/incidents"
DIAGNOSED = {
    "assignors-disagree": "assignors-disagree",
    "duplicate-instance-id": "duplicate-instance-id",
    "no-records": "idle-members",
    "poll-loop": "poll-loop",
    "refused-credentials": "not-authorized",
    "reset-to-latest": "reset-to-latest",
    "session-loop": "session-loop",
    "unfenced-transaction": "unfenced-transactions",
}
HEALTHY = ["backlog", "commits-stop-cured", "connect-healthy", "flink-healthy"]
HEALTHY += ["reset-to-latest-cured", "session-loop-cured", "reactor-drains"]


@pytest.mark.parametrize("name", DIAGNOSED)
def test_the_cure_is_in_the_first_five_lines(name):
    first = report_of(INCIDENTS / f"{name}.jsonl.gz")["diagnoses"][0]
    assert first["kind"] == DIAGNOSED[name]
    opening = " ".join(kafault("report", INCIDENTS / f"{name}.jsonl.gz").stdout.split("\n")[:5])
    assert " ".join(first["cure"].split()[:4]) in " ".join(opening.split())


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_group_has_none(name):
    assert report_of(INCIDENTS / f"{name}.jsonl.gz")["diagnoses"] == []


@pytest.mark.parametrize("protocol", ["eager", "cooperative", "consumer"])
def test_a_rolling_deploy_has_none(tmp_path, protocol):
    recording = Recording(tmp_path / "it.jsonl")
    group = recording.group(protocol)
    for number, member in enumerate(group.join("c0", "c1", "c2")):
        recording.wait(15_000)
        group.join(f"new-{number}")
        recording.wait(5000)
        member.leave()
        member.exit()
        group.rebalance()
    recording.wait(15_000)
    assert recording.report()["diagnoses"] == []


def test_a_passing_run_warns_of_little_margin(tmp_path):
    recording = Recording(tmp_path / "it.jsonl")
    _, late = recording.group().join("c0", "c1")
    recording.wait(5000)
    late.heartbeats = False
    recording.wait(40_000)
    late.heartbeats = True
    recording.wait(5000)
    members = recording.report()["groups"][0]["members"]
    assert [each["subscription"] for each in members] == [["orders"]] * 2
    assert [each["margins"]["longest_heartbeat_gap_ms"] for each in members] == [1000, 40_000]
    assert "Little margin: c1 went 40.0s without" in kafault("report", recording.path).stdout


def test_a_finding_takes_its_cause_from_the_diagnosis():
    checks = report_of(INCIDENTS / "poll-loop.jsonl.gz")["checks"]
    assert {each["likely_cause"] for check in checks for each in check["findings"]} == {"setting"}


@pytest.mark.parametrize("is_refused", [True, False])
def test_a_rewind_links_to_the_known_bug_only_after_its_trigger(tmp_path, is_refused):
    recording = Recording(tmp_path / "it.jsonl")
    group = recording.group()
    (member,) = group.join("aiokafka-0.15.0")
    member.fetch([0], 50)
    member.commit(0, 50)
    if is_refused:
        group.rebalance(member, fetch=False)
        topics = [{"Name": "orders", "PartitionIndexes": [0]}]
        member.send("OffsetFetch", Topics=topics).forward().answer("NOT_COORDINATOR").deliver()
    member.fetch([0], 0)
    (rewinds,) = (each for each in recording.report()["checks"] if each["name"] == "no-rewinds")
    assert [bool(each["known_bug"]) for each in rewinds["findings"]] == [is_refused]


def test_the_known_bugs_are_those_of_the_zoo():
    source = "".join((ROOT / "proxy/diagnosis/culprit.c").read_text().split()).replace('""', "")
    listed = re.findall(r'\{KF_\w+,KF_CHECK_(\w+),"(.*?)","?(.*?)"?,"(.*?)"\}', source)
    assert sorted(listed) == sorted(
        (
            each.check.replace("-", "_"),
            each.affected[0].lstrip("v"),
            (each.fixed or "NULL").lstrip("v"),
            each.report,
        )
        for each in ENTRIES
        if each.check
    )


def test_the_manual_lists_the_kinds_in_their_order():
    kinds = re.findall(r'"([a-z-]+)",', (ROOT / "proxy/diagnosis/kinds.c").read_text())
    assert re.findall(r"^\| `(.*?)`", (ROOT / "docs/diagnoses.md").read_text(), re.M) == kinds
