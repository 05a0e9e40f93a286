"""A real consumer that joins no group is faulted, judged, replayed and searched."""

import sys

import pytest

from support.kafault import ROOT, kafault
from support.reports import check_named
from support.waiting import PATIENCE

SETTLE = ("--settle", "3s")


@pytest.fixture
def reader(busy_topic, group):
    program = (sys.executable, ROOT / "tests/clients/order_service.py")
    return (*program, busy_topic.name, "stdout", "assign", f"group.id={group}")


def longest_pause_ms(ran):
    (readers,) = ran.report()["readers"]
    assert (readers["protocol"], readers["rebalances"]) == ("assign", [])
    return readers["totals"]["longest_pause_ms"]


def test_a_kill_stalls_it_and_recurs_in_a_replay(launch, upstream, reader):
    kill = ("-f", "kill=disconnect member=rdkafka after=4s duration=3s")
    options = (*upstream, *SETTLE, "--max-pause", "2s")
    ran = launch("run", *options, *kill, "--for", "11s", "--", *reader)
    assert ran.wait() == 1
    assert ran.report()["reasons"] == ["the check max-pause failed"]
    assert longest_pause_ms(ran) > 2500

    again = launch("replay", ran.recording, *upstream, "--", *reader)
    assert (again.wait(), again.report()["reasons"]) == (1, ran.report()["reasons"])
    assert "1 reader with assign()" in again.said


def test_a_crash_after_its_commit_loses_records(launch, upstream, group):
    service = (sys.executable, ROOT / "tests/clients/order_service.py", group, "stdout")
    scenario = ("-s", "crash-after-commit", "-a", "calm=1s", "--stop-after-script")
    records = ("--feed", group, "--sink", "stdout")
    ran = launch("run", *upstream, *records, *scenario, "--", *service, "assign", "commit-first")
    assert ran.wait() == 1
    report = ran.report()
    assert check_named(report, "no-loss")["verdict"] == "fail"
    assert report["records"]["lost"] == report["records"]["fed"] - len(set(ran.output))


def test_explore_deals_it_faults(upstream, reader, tmp_path):
    limits = ("--runs", "2", "--jobs", "2", "--seed", "1", "--out", tmp_path)
    result = kafault("explore", *upstream, *SETTLE, *limits, "--", *reader, timeout=3 * PATIENCE)
    assert "0 failures, and 0 unconfirmed, in 2 schedules" in result.stderr
    assert result.returncode == 0
