"""Each check is tripped by a real client made to misbehave. tests/quick has the variations."""

import functools
import json

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from support.clients import COMMANDS, await_reading, await_sharing
from support.journal import Journal
from support.matrix import in_matrix
from support.reports import all_findings, check_named, only_group
from support.routes import await_commit
from support.topics import Topic, poll_cluster, unique
from support.waiting import PATIENCE, now_ms, until

SETTLE = ("--settle", "2s")
ONLY_WARN = ("single-owner", "keeps-fetching", "no-skips", "no-rewinds")


def await_findings(through, name, partitions):
    def found():
        findings = check_named(through.proxy.check()[1], name)["findings"]
        return {each["partition"] for each in findings} >= set(partitions)

    # The recording is written twice a second.
    poll_cluster(found, f"the findings of {name}", every_seconds=0.5)


def assert_trips(through, name, member, partitions=(None,), also=()):
    """Returns the findings, having held them and the exit status to the rules for their table."""
    await_findings(through, name, partitions)
    report = through.stop()
    check = check_named(report, name)
    assert check["verdict"] == ("warn" if name in ONLY_WARN else "fail")
    assert {name} <= set(all_findings(report)) <= {name, *also}
    assert {each["partition"] for each in check["findings"]} == set(partitions)

    lines = through.proxy.recording.read_text().splitlines()
    for finding in check["findings"]:
        assert finding["group"] == only_group(report)["id"]
        assert finding["member"] == member or (finding["member"] and member is None)
        assert report["start_ms"] < finding["at_ms"] <= report["stop_ms"]
        assert finding["events"]
        for event in finding["events"]:
            line = json.loads(lines[event["line"] - 1])
            assert event["at_ms"] <= line["at_ms"]
            assert line.get("api", event["what"]) == event["what"]

    assert through.proxy.check("--strict")[0] == 1
    return check["findings"]


@pytest.fixture
def stage(remote, fleet):
    def start(library, **options):
        through = remote(*SETTLE)
        return through, fleet(through.bootstrap, library, **options)

    return start


def test_single_owner_catches_an_assignor_that_gives_everyone_everything(stage):
    through, members = stage("java", assignor="doubling")
    both = [members.start("c0"), members.start("c1")]
    through.await_stable(2)
    until(lambda: all(len(each.owned()) == 6 for each in both), "both to have everything")
    also = ("commits-owned", "commits-advance", "no-rewinds")
    found = assert_trips(through, "single-owner", None, range(6), also)
    assert "to both" in found[0]["message"]


def test_converges_catches_an_assignor_that_always_revokes(stage):
    through, members = stage("java", assignor="restless", session_ms=2000)
    c0 = members.start("c0", {"max.poll.interval.ms": 2000})
    await_reading([c0], 6)
    c0.tell("rejoin")
    assert len(assert_trips(through, "converges", "c0")) == 1


def test_all_assigned_catches_an_assignor_that_forgets_a_partition(stage):
    through, members = stage("java", assignor="forgetful")
    c0 = members.start("c0")
    until(lambda: c0.owned() == {1, 2, 3, 4, 5}, "the assignment")
    assert_trips(through, "all-assigned", "c0", [0])


def test_rejoins_catches_a_member_that_is_too_busy_to_poll(stage):
    through, members = stage("java")
    c0 = members.start("c0")
    await_reading([c0], 6)
    c0.tell("stall", ms=30000)
    through.run('kf.rule { api = "Heartbeat", member = "c0", error = "UNKNOWN_MEMBER_ID" }')
    (found,) = assert_trips(through, "rejoins", "c0", also=["keeps-fetching", "all-assigned"])
    assert found["events"][0]["error"] == "UNKNOWN_MEMBER_ID"


def test_keeps_heartbeating_catches_an_interval_beyond_the_session(remote, consumers):
    through = remote(*SETTLE)
    (c0,) = consumers(through, "kafka-go", names=[None], heartbeat_ms=600000)
    await_reading([c0], 6)
    assert len(assert_trips(through, "keeps-heartbeating", None)) == 1


def test_keeps_fetching_catches_a_paused_partition(stage):
    through, members = stage("confluent")
    c0 = members.start("c0")
    await_reading([c0], 6)
    c0.tell("pause", partitions=[4])
    assert_trips(through, "keeps-fetching", "c0", [4])


def test_stops_fetching_and_commits_owned_catch_a_member_that_hoards(stage):
    through, members = stage("confluent")
    c0 = members.start("c0", mistake="hoard")
    await_reading([c0], 6)
    c1 = members.start("c1")
    await_sharing([c0, c1], 6)
    stolen, shared_ms = c1.owned(), now_ms()
    until(
        lambda: stolen <= {each["partition"] for each in c0.of_kind("record", after_ms=shared_ms)},
        "c0 to read on",
    )
    assert_trips(through, "stops-fetching", "c0", stolen, also=["commits-owned", "commits-advance"])
    found = check_named(through.proxy.check()[1], "commits-owned")["findings"]
    assert {(each["member"], each["partition"]) for each in found} == {
        ("c0", each) for each in stolen
    }


@pytest.mark.parametrize(("mistake", "name"), [("skip", "no-skips"), ("rewind", "no-rewinds")])
def test_a_new_owner_that_does_not_start_at_the_committed_offset(stage, busy_topic, mistake, name):
    through, members = stage("confluent")
    c0 = members.start("c0")
    await_reading([c0], 6)
    c0.stop()
    through.run('kf.sleep "500ms"')
    c1 = members.start("c1", mistake=mistake)
    await_reading([c1], 6)
    found = assert_trips(through, name, "c1", range(6), also=["commits-advance"])
    for finding in found:
        read = [
            [e["offset"] for e in each.of_kind("record") if e["partition"] == finding["partition"]]
            for each in (c0, c1)
        ]
        assert f"at offset {read[1][0]}," in finding["message"]
        assert f"committed offset {read[0][-1] + 1}; seek()" in finding["message"]


def test_commits_advance_catches_a_commit_of_an_old_offset(stage, cluster, group, busy_topic):
    through, members = stage("confluent", assignor="server")
    c0 = members.start("c0")
    await_commit(cluster, group, busy_topic, after=1, partition=2)
    through.run('commits = kf.rule { api = "OffsetCommit", on = "response" }')
    c0.tell("commit", partitions=[2], offset=1)
    through.run("commits:await_hit { hits = commits:hits() + 4 }")
    (found,) = assert_trips(through, "commits-advance", "c0", [2])
    assert found["message"].endswith(" to 1")


def test_keeps_membership_spares_a_consumer_that_is_closed_without_leaving_and_made_again(stage):
    through, members = stage("java")
    c0 = members.start("c0")
    await_reading([c0], 6)
    c0.stop(silently=True)
    await_reading([members.start("c0")], 6)
    assert check_named(through.stop(), "keeps-membership")["verdict"] == "pass"


@pytest.mark.parametrize(
    "library", [each if each == "aiokafka" else in_matrix(each) for each in COMMANDS]
)
def test_no_client_is_blamed_for_how_it_waits_out_a_slow_rebalance(
    proxy, consumers, cluster, library
):
    """aiokafka goes on fetching its idle partitions, and would withhold their records."""
    through = proxy(*SETTLE)
    idle = {"topic": Topic.create(cluster, partitions=6).name, "session_ms": 8000}
    c0, c1 = consumers(through, library, names=["c0", "c1"], **idle)
    await_sharing([c0, c1], 6)
    c1.client.popen.kill()
    await_sharing([c0, *consumers(through, library, names=["c2"], **idle)], 6)
    report = through.stop()
    assert any(
        each["end_ms"] - each["start_ms"] > 2000
        for each in only_group(report)["rebalances"]
        if each["end_ms"]
    )
    assert not all_findings(report)


def test_no_storm_and_the_budgets(stage):
    through, members = stage("java")
    c0 = members.start("c0")
    await_reading([c0], 6)
    through.run('kf.rule { api = "SyncGroup", delay = "1s", times = 1 }; kf.sleep "2500ms"')
    for count in range(2, 9):
        c0.tell("rejoin")
        until(lambda count=count: len(c0.of_kind("assigned")) == count, "the rejoin")
    await_reading([c0], 6)
    (found,) = assert_trips(through, "no-storm", "c0")
    assert len(found["events"]) == 5

    judged = functools.partial(through.proxy.check, "--no-check", "no-storm")
    assert judged("--max-rebalances", "8", "--max-pause", "1m")[0] == 0
    status, report = judged("--max-rebalances", "7")
    assert (status, report["reasons"]) == (1, ["the check max-rebalances failed"])
    status, report = judged("--max-pause", "999ms")
    long = [
        each
        for one in only_group(report)["rebalances"]
        for each in one["paused"]
        if (each["ms"] or 0) > 999
    ]
    assert status == 1
    assert len(check_named(report, "max-pause")["findings"]) >= len(long) > 0


def test_a_zombie_is_a_cost_and_no_finding(stage):
    through, members = stage("java", assignor="cooperative")
    journal = Journal(through)
    c0, c1 = members.start("c0"), members.start("c1")
    journal.settle(c0, c1)
    through.run('cut = kf.rule { api = "heartbeat,OffsetCommit", member = "c1", hold = true }')
    journal.settle(c0)
    until(lambda: c1.of_kind("record", after_ms=journal.last_ms + 3000), "the zombie to read on")
    through.run("cut:remove()")
    journal.settle(c0, c1)
    report = through.stop()

    assert not all_findings(report)
    paused = journal.steps[1].rebalances(only_group(report))[0]["paused"]
    assert {each["partition"] for each in paused if each["overlap_ms"] >= 2000} == journal.steps[
        0
    ].owned["c1"]
    assert "two readers for" in through.proxy.said


def test_legal_oddities_trip_nothing(stage, cluster, group, busy_topic):
    """An assign() reader, an admin's reset, a transaction that aborts, and faults waited out."""
    through, members = stage("confluent", assignor="cooperative")
    c0 = members.start("c0")
    await_reading([c0], 6)
    await_commit(cluster, group, busy_topic, after=1)
    settings = {"bootstrap.servers": through.bootstrap, "log_level": 0}
    outsider = Consumer({**settings, "group.id": group, "enable.auto.commit": False})
    start = [TopicPartition(busy_topic.name, 0, 0)]
    outsider.assign(start)
    assert outsider.poll(PATIENCE).offset() == 0

    through.run('starve = kf.rule { api = "Fetch", member = "c0", hold = true }; kf.sleep "4s"')
    through.run("starve:remove()")
    # The first records are the held fetch's, and do not show that it goes on fetching.
    await_reading([c0], 6, after_ms=now_ms() + 500)
    c0.stop()
    outsider.commit(offsets=start, asynchronous=False)
    producer = Producer({**settings, "transactional.id": unique("transaction")})
    producer.init_transactions()
    producer.begin_transaction()
    producer.send_offsets_to_transaction(
        [TopicPartition(busy_topic.name, 0, 10**6)], outsider.consumer_group_metadata()
    )
    producer.abort_transaction()
    outsider.close()
    through.run(
        'kf.rule { api = "OffsetFetch", error = "COORDINATOR_LOAD_IN_PROGRESS", duration = "4s" }'
    )
    c1 = members.start("c1")
    await_reading([c1], 6)
    assert min(each["offset"] for each in c1.of_kind("record") if each["partition"] == 0) == 0
    through.stop()
    status, report = through.proxy.check("--strict")
    assert (status, all_findings(report)) == (0, {})
    assert {each["verdict"] for each in report["checks"]} == {"pass"}
