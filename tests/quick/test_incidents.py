"""Recordings of real clients and frameworks get the verdict that their own output showed."""

import gzip
import json

import pytest

from support.kafault import ROOT, kafault

INCIDENTS = ROOT / "tests/recordings/incidents"
BROKEN = {
    "added-partitions": {"all-assigned"},
    "assignors-disagree": {"gets-in"},
    "blocked-handler": {"makes-progress"},
    "commits-stop": {"makes-progress"},
    "connect-split-config": {"converges"},
    "connect-task-failed": {"makes-progress", "max-pause"},
    "connect-task-orphaned": {"max-pause"},
    "duplicate-instance-id": {"gets-in"},
    "flink-outage": {"max-pause"},
    "flink-shares-group": {"commits-owned"},
    "flink-two-jobs": {"single-owner"},
    "flink-txn-expired": {"transactions-end"},
    "freeze-pause-hidden": {"max-pause"},
    "mm2-restart": {"max-pause"},
    "old-leader": {"makes-progress"},
    "poll-loop": {"makes-progress", "no-storm"},
    "reactor-freeze-dies": {"rejoins", "max-pause"},
    "refused-credentials": {"gets-in"},
    "reset-to-latest": {"no-skips"},
    "session-loop": {"makes-progress", "no-storm"},
    "unfenced-transaction": {"commits-owned"},
}
QUIET = ["backlog", "broker-restart", "crash", "no-records", "pc-retrying", "reactor-drains"]
QUIET += ["topic-recreated", "connect-healthy", "connect-outage", "flink-healthy", "fenced-goes-on"]
QUIET += ["abandoned-join", "abandoned-sync"]
QUIET += sorted(each.name.partition(".")[0] for each in INCIDENTS.glob("*-cured.*"))


@pytest.fixture
def judge(tmp_path):
    """Without the --strict that many were recorded with."""

    def run(name, *options, change=None):
        first, rest = gzip.decompress((INCIDENTS / f"{name}.jsonl.gz").read_bytes()).split(b"\n", 1)
        if change:
            assert change[0] in rest
            rest = rest.replace(*change)
        start = json.loads(first)
        start["options"]["checks"].pop("strict", None)
        (tmp_path / "it.jsonl").write_bytes(json.dumps(start).encode() + b"\n" + rest)
        result = kafault("check", tmp_path / "it.jsonl", "--format", "json", *options)
        return result.returncode, json.loads(result.stdout)

    return run


def named(report, *verdicts):
    return {each["name"] for each in report["checks"] if each["verdict"] in verdicts}


@pytest.mark.parametrize("name", BROKEN)
def test_what_is_broken_fails_by_default(judge, name):
    status, report = judge(name)
    assert (status, named(report, "fail")) == (1, BROKEN[name])


@pytest.mark.parametrize("name", QUIET)
def test_what_is_right_has_no_finding(judge, name):
    status, report = judge(name)
    assert (status, named(report, "fail", "warn")) == (0, set())


@pytest.mark.parametrize(
    ("name", "check", "hint"),
    [
        ("spring-retry-topic", "keeps-fetching", "pause()"),
        ("connect-own-offsets", "no-skips", "offsets outside Kafka"),
    ],
)
def test_a_warning_says_what_could_explain_it(judge, name, check, hint):
    status, report = judge(name)
    assert (status, named(report, "fail", "warn")) == (0, {check})
    messages = [each["message"] for one in report["checks"] for each in one["findings"]]
    assert all(hint in each for each in messages)


@pytest.mark.parametrize(
    ("name", "seconds"),
    [("freeze-pause-hidden", 43), ("blocked-handler", 36), ("broker-restart", 24)],
)
def test_the_longest_pause_is_the_applications_own(judge, name, seconds):
    status, report = judge(name, "--max-pause", "8s")
    assert (status, report["groups"][0]["totals"]["longest_pause_ms"] // 1000) == (1, seconds)


def test_fetching_from_the_old_leader_for_good_is_the_librarys_doing(judge):
    """confluent-kafka 2.15.1, after the follower that it fetched from had become the leader."""
    (finding,) = [each for one in judge("old-leader")[1]["checks"] for each in one["findings"]]
    assert (finding["member"], finding["partition"]) == ("c1", 0)
    assert finding["likely_cause"] == "client-library"
    assert "from broker 1 in vain" in finding["message"]
    assert "broker 2 leads it" in finding["message"]
    assert named(judge("old-leader", "--settle", "20s")[1], "fail", "warn") == set()


@pytest.mark.parametrize(
    "change",
    [
        pytest.param((b'"CurrentLeaderEpoch":1', b'"CurrentLeaderEpoch":0'), id="stale metadata"),
        pytest.param((b'"LeaderId":2', b'"LeaderId":-1'), id="no leader"),
        pytest.param((b'"LeaderId":2', b'"LeaderId":1'), id="the leader is not ready"),
    ],
)
def test_a_member_that_cannot_know_a_better_broker_is_excused(judge, change):
    assert named(judge("old-leader", change=change)[1], "fail", "warn") == set()


def test_the_stories_of_rebalances(judge):
    def last(name):
        return judge(name)[1]["groups"][0]["rebalances"]

    stuck = last("stuck-rebalance")[3]
    assert (stuck["generation"], round((stuck["end_ms"] - stuck["start_ms"]) / 1000)) == (5, 4)
    assert last("added-partitions-cured")[2]["cause"]["kind"] == "metadata"
    assert [each["cause"]["outage"] for each in last("broker-restart")[2:4]] == [True, True]
    (group,) = judge("assignors-disagree")[1]["groups"]
    assert (group["protocol"], len(group["members"])) == ("classic-eager", 2)
    assert len(judge("duplicate-instance-id")[1]["groups"][0]["members"]) == 2


def test_a_directory_of_gzipped_pieces_is_one_run():
    report = json.loads(kafault("report", INCIDENTS / "sidecar-abort", "--format", "json").stdout)
    assert report["groups"][0]["totals"]["longest_pause_ms"] < 1500


def test_a_task_that_waits_out_connects_delay_is_told_with_the_time_left(judge):
    report = judge("connect-task-orphaned", "--max-pause", "1h")[1]
    assert (named(report, "fail"), named(report, "warn")) == (set(), {"all-assigned"})
    findings = [each for check in report["checks"] for each in check["findings"]]
    assert {each["connector"] for each in findings} == {"sink4"}
    assert all(
        "max.delay.ms for its worker, with 3m56s left" in each["message"] for each in findings
    )


def test_flinks_readers_and_transactions_are_listed(judge):
    report = judge("flink-txn-expired")[1]
    (readers,) = report["readers"]
    assert (readers["id"], readers["protocol"]) == ("billing13", "assign")
    assert all(each["committed"] > 0 for each in readers["offsets"])
    assert sum(each["refused"] for each in report["producers"]) > 0
    assert sum(each["committed"] for each in report["producers"]) > 0
