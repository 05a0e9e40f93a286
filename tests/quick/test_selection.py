"""--group, --from, --to and --clock, on `report` and `check`."""

import json
import os
import xml.etree.ElementTree as ET

import pytest

from support.kafault import ROOT, kafault
from support.reports import all_findings, check_named
from support.synthetic import START_MS

INCIDENTS = ROOT / "tests/recordings/incidents"
IN_BERLIN = {**os.environ, "TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}


@pytest.fixture
def incident(recording):
    """From 08:00:00 UTC. In billing, c1 is evicted at 20 s; in audit, a0 skips records at 40 s."""
    recording.events[0]["options"]["checks"] = {"strict": True}
    recording.tick_ms = 5000
    billing, audit = (recording.group("eager", each, partitions=2) for each in ("billing", "audit"))
    _, c1 = billing.join("c0", "c1")
    (a0,) = audit.join("a0")
    a0.commit(0, 10)
    a0.commit(0, 11, "NOT_COORDINATOR")
    recording.wait(20_000)
    kill = c1.kill("evict")
    c1.close()
    billing.rebalance()
    kill.end()
    recording.wait(20_000)
    audit.rebalance(a0, fetch=False)
    a0.fetch([0, 1], offset=50)
    for _ in range(2):
        a0.commit(0, 51, "NOT_COORDINATOR")
    recording.wait(30_000)
    billing.join("c2")
    recording.wait(20_000)
    recording.save()
    return recording


def causes(report):
    return {
        group["id"]: [each["cause"]["kind"] for each in group["rebalances"]]
        for group in report["groups"]
    }


def test_a_group_is_judged_and_told_without_the_others(incident):
    status, billing = incident.check("--group", "bill*")
    assert (status, list(causes(billing)), billing["errors"]) == (0, ["billing"], [])
    assert billing["selection"] == {"groups": ["bill*"], "recording_start_ms": START_MS}
    status, audit = incident.check("--group", "audit")
    assert (status, list(all_findings(audit)), audit["faults"]) == (1, ["no-skips"], [])


def test_a_window_has_only_its_own_findings_members_faults_and_counts(incident):
    status, early = incident.check("--from", "10s", "--to", "30s")
    assert (status, causes(early)) == (0, {"billing": ["evicted"], "audit": []})
    assert (early["start_ms"], early["end_ms"]) == (START_MS + 10_000, START_MS + 30_000)
    assert (len(early["faults"]), early["errors"], early["complete"]) == (1, [], True)
    status, late = incident.check("--from", "30s", "--max-rebalances", "1")
    assert (status, list(all_findings(late)), late["faults"]) == (1, ["no-skips"], [])
    assert [each["name"] for each in late["groups"][0]["members"]] == ["c0", "c2"]
    assert [each["count"] for each in late["errors"]] == [2]


@pytest.mark.parametrize(
    "moment",
    ["1m05s", "09:01:05", "2027-01-15 09:01:05", "2027-01-15T03:01:05-05:00"],
)
def test_a_moment_is_a_time_into_the_recording_or_by_the_clock(incident, moment):
    result = kafault("report", incident.path, "--format=json", "--from", moment, env=IN_BERLIN)
    assert json.loads(result.stdout)["start_ms"] == START_MS + 65_000


def test_every_format_has_the_part_with_the_whole_recordings_times_and_numbers(incident):
    def part(*options):
        return kafault("report", incident.path, "--from", "30s", *options, env=IN_BERLIN).stdout

    assert "Rebalance 3 at 70.2s" in part()
    assert "Rebalance 3 at 09:01:10.200" in part("--clock", "--format", "markdown")
    assert "from 2027-01-15 09:00:30 CET to 2027-01-15 09:01:30 CET" in part("--clock")
    (failure,) = ET.fromstring(part("--clock", "--format", "junit")).iter("failure")
    assert failure.text.startswith("fail at 09:00:40.")
    page = part("--group", "audit", "--format", "html")
    assert ('"a0"' in page, '"c2"' in page) == (True, False)
    assert "billing" not in part("--compare", incident.path, "--group", "audit")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--group", "audit", "--group", "biling"], 'did you mean "billing"'),
        (["--from", "2m"], "the run lasted 90."),
        (["--to", "07:59Z"], "--to is 2027-01-15"),
        (["--from", "9s", "--to", "8s"], "--to must be later than --from"),
        (["--from", "2027-02-30 10:00"], "nor a clock time"),
    ],
)
def test_a_choice_of_nothing_is_an_error(incident, options, message, tmp_path):
    result = kafault("check", incident.path, *options, "--junit", tmp_path / "out.xml")
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert ET.parse(tmp_path / "out.xml").getroot().get("errors") != "0"


def test_a_window_in_which_the_group_was_empty_is_an_error(recording):
    (c0,) = recording.group().join("c0")
    c0.leave()
    c0.close()
    recording.wait(30_000)
    result = kafault("check", recording.save(), "--from", "10s")
    assert result.returncode == 2
    assert "had a member in that part of the recording" in result.stderr


@pytest.mark.parametrize(
    ("name", "start", "checks"),
    [
        ("poll-loop", "22s", {"no-storm", "makes-progress"}),
        ("added-partitions", "15s", {"all-assigned"}),
    ],
)
def test_trouble_that_began_earlier_and_goes_on_fails_the_window(name, start, checks):
    result = kafault("check", INCIDENTS / f"{name}.jsonl.gz", "--from", start, "--format", "json")
    assert (result.returncode, set(all_findings(json.loads(result.stdout)))) == (1, checks)


def test_what_had_yet_to_happen_does_not_fail_the_window(recording):
    group = recording.group(partitions=2)
    (c0,) = group.join("c0")
    recording.event("script", name="s.lua", state="running")
    later = recording.fault(api="heartbeat", delay="1ms")
    c0.heartbeat(fault=recording.fault(c0, api="heartbeat", delay="1ms"))
    c0.stop_fetching()
    recording.wait(30_000)
    assert recording.check()[0] == 1
    c0.fetch([0, 1])
    c0.heartbeat(fault=later)
    recording.wait(5000)
    status, report = recording.check("--to", "25s")
    assert (status, report["reasons"]) == (0, [])
    finding = check_named(report, "keeps-fetching")["findings"][0]
    assert finding["message"].endswith("resolved after the window")


def test_a_window_that_ends_before_the_sinks_were_read_is_untested(recording):
    recording.event("workload", topic="orders", partitions=1, sinks=[{"name": "stdout"}])
    recording.group(partitions=1).join("c0")
    recording.wait(10_000)
    recording.event("workload-end")
    status, report = recording.check("--to", "5s")
    assert status == 3
    assert check_named(report, "no-loss")["reason"].endswith("leave out --to")
