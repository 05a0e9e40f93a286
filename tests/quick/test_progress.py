"""Stalls, jumps, refusals and the line between a failure and a warning, on staged events."""

import pytest

from support.kafault import kafault
from support.reports import check_named, only_group, outcomes
from support.synthetic import Call


def two_members(recording, protocol="eager"):
    group = recording.group(protocol, partitions=2)
    c0, c1 = group.join("c0", "c1")
    recording.wait(5000)
    return group, c0, c1


def brush(recording, member):
    """A fault that touches the member and is over at once."""
    member.heartbeat(fault=recording.fault(member, api="heartbeat", delay="1ms", times=1))


def stalls_of(recording):
    group = only_group(recording.report())
    lengths = [each["ms"] for each in group["stalls"]]
    assert group["totals"]["longest_pause_ms"] >= max(lengths, default=0)
    return [(each["partition"], each["ms"], each["ended"]) for each in group["stalls"]]


def test_a_member_that_stops_after_a_fault_fails_unless_it_goes_on_later(recording):
    _, _, c1 = two_members(recording)
    brush(recording, c1)
    c1.stop_fetching()
    recording.wait(12_000)
    assert recording.check()[0] == 1
    c1.fetch([1])
    recording.wait(1000)
    status, report = recording.check()
    assert status == 0
    assert "it went on later" in check_named(report, "keeps-fetching")["findings"][0]["message"]


def test_a_member_that_paused_before_any_fault_only_warns(recording):
    _, _, c1 = two_members(recording)
    c1.stop_fetching()
    recording.wait(4000)
    c1.fetch([1])
    brush(recording, c1)
    c1.stop_fetching()
    recording.wait(12_000)
    assert outcomes(recording)["keeps-fetching"][0].startswith("warn: ")


@pytest.mark.parametrize("option", [("--ignore-topic", "ord*"), ("--ignore-group", "billing")])
def test_an_ignored_topic_or_group_has_no_findings(recording, option):
    _, _, c1 = two_members(recording)
    recording.group(name="shipping", topic="parcels").join("s0")
    brush(recording, c1)
    c1.stop_fetching()
    recording.wait(12_000)
    assert outcomes(recording, *option) == {}


def test_a_kill_that_brings_no_rebalance_is_a_pause(recording):
    _, _, c1 = two_members(recording)
    kill = c1.kill("silence")
    recording.wait(5000)
    assert stalls_of(recording) == [(1, 5000, False)]
    kill.end()
    c1.heartbeat()
    c1.fetch([1])
    assert stalls_of(recording) == [(1, 5000, True)]
    assert list(outcomes(recording, "--max-pause", "4s")) == ["max-pause"]


def test_a_late_summary_of_a_frozen_member_does_not_end_its_pause(recording):
    group, _, c1 = two_members(recording, "cooperative")
    recording.fault(c1, signal="STOP").hit()
    recording.now_ms += 100
    c1.read_on(1, 5)
    c1.freeze()
    recording.wait(45_000)
    group.remove(c1)
    group.rebalance(pause_ms=0)
    assert only_group(recording.report())["totals"]["longest_pause_ms"] == 45_100


def test_committing_through_a_backlog_is_no_stall(recording):
    _, _, c1 = two_members(recording)
    c1.stop_fetching()
    for offset in range(1, 8):
        recording.wait(5000)
        c1.commit(1, offset)
    assert (stalls_of(recording), outcomes(recording, "--max-pause", "1s")) == ([], {})


def test_fetching_one_offset_while_records_wait_is_a_stall(recording):
    _, _, c1 = two_members(recording)
    c1.read_on(1, 7, end=50)
    recording.wait(20_000)
    assert stalls_of(recording) == [(1, 20_000, False)]
    assert outcomes(recording)["makes-progress"][0].startswith("warn: c1 had fetched orders/1")
    (_, offsets) = only_group(recording.report())["offsets"]
    assert (offsets["position"], offsets["end"], offsets["lag"]) == (7, 50, 50)


@pytest.mark.parametrize(("ends", "status"), [(False, 1), (True, 0)])
def test_a_consumer_that_quits_leaves_a_stall_while_its_process_lives(service, ends, status):
    (c0,) = service.group(partitions=1).join("c0")
    service.wait(5000)
    c0.leave()
    service.wait(20_000)
    if ends:
        c0.exit()
    assert service.check()[0] == status
    assert stalls_of(service) == ([] if ends else [(0, 20_000, False)])


def test_a_consumer_that_hangs_with_no_connection_has_quit(service):
    group, _, c1 = two_members(service)
    brush(service, c1)
    c1.close()
    service.wait(45_000)
    group.remove(c1)
    group.rebalance()
    assert "c1 quit: it closed its connections" in outcomes(service)["makes-progress"][0]


@pytest.mark.parametrize("is_regular", [True, False])
def test_commits_that_stop_are_judged_by_the_groups_own_habit(recording, is_regular):
    _, c0, c1 = two_members(recording)
    for step in range(1, 30):
        recording.wait(1000)
        c0.read_on(0, 10 * step)
        c1.read_on(1, 10 * step)
        if is_regular:
            c0.commit(0, 10 * step)
    assert list(outcomes(recording)) == ["makes-progress"] * is_regular


def test_a_burst_of_commits_is_not_the_groups_habit(recording):
    (c0,) = recording.group(partitions=1).join("c0")
    for step, gap_ms in enumerate([5000, 5000, 5000, 1], 1):
        recording.wait(gap_ms)
        c0.read_on(0, 10 * step)
        c0.commit(0, 10 * step)
    c0.read_on(0, 500)
    recording.wait(14_000)
    assert outcomes(recording) == {}
    recording.wait(2000)
    assert outcomes(recording)["makes-progress"][0].endswith("commits at least every 5.0s")


def test_one_offset_that_three_lost_owners_read_fails(recording):
    group = recording.group(partitions=1)
    (c0,) = group.join("c0")
    for _ in range(2):
        c0.read_on(0, 0, end=9, reached=9)
        c0.freeze()
        recording.wait(50_000)
        c0.heartbeat("UNKNOWN_MEMBER_ID")
        group.remove(c0)
        c0.start_over()
        group.rebalance(c0)
    assert "from offset 0 for the third time" in outcomes(recording)["makes-progress"][0]


def test_no_record_was_read(recording):
    recording.group().join("c0")
    assert outcomes(recording)["makes-progress"].startswith("no record was read")
    assert "No record was read." in kafault("report", recording.save()).stdout


def test_a_reset_to_the_end_with_nothing_committed_gives_the_offset_to_go_back_to(recording):
    group, c0, c1 = two_members(recording, "cooperative")
    c1.read_on(1, 30, end=30)
    c1.leave()
    group.rebalance(fetch=False)
    c0.send("OffsetFetch").forward().answer(Topics=c0.offsets(-1, partition=1)).deliver()
    c0.fetch([1], 66)
    status, report = recording.check()
    (finding,) = check_named(report, "no-skips")["findings"]
    assert (status, finding["skipped"]) == (1, {"offset": 30, "count": 36})


def test_a_start_after_a_refused_offset_fetch_fails(recording):
    (c0,) = recording.group(partitions=1).join("c0", fetch=False)
    call = c0.send("OffsetFetch", recording.fault(c0, error="NOT_COORDINATOR")).forward()
    call.answer(Topics=c0.offsets(20, partition=0)).deliver("NOT_COORDINATOR")
    c0.fetch([0], 100)
    assert outcomes(recording)["no-skips"] == [
        "c0 began orders/0 at offset 100, which skips 80 after the committed offset 20, after its "
        "OffsetFetch had failed"
    ]


@pytest.mark.parametrize(
    ("offset", "name", "reread"), [(200, "no-skips", None), (90, None, 10), (40, "no-rewinds", 60)]
)
@pytest.mark.parametrize("after_fault", [True, False])
def test_a_jump_counts_while_the_owner_stays(recording, offset, name, reread, after_fault):
    _, _, c1 = two_members(recording)
    c1.read_on(1, 100, end=100)
    c1.commit(1, 50)
    if after_fault:
        brush(recording, c1)
    c1.fetch([1], offset)
    status, report = recording.check()
    assert [each["name"] for each in report["checks"] if each["findings"]] == [name] * bool(name)
    assert status == bool(name and after_fault)
    assert only_group(report)["totals"]["reread"] == reread


def test_a_commit_that_goes_back_after_a_seek_only_warns(recording):
    _, _, c1 = two_members(recording)
    c1.read_on(1, 100)
    c1.commit(1, 100)
    c1.commit(1, 40)
    c1.fetch([1], 40)
    assert outcomes(recording) == {
        "commits-advance": ["warn: a commit by c1 moved orders/1 back from offset 100 to 40"]
    }


@pytest.mark.parametrize(("partition", "status"), [(0, 0), (1, 1)])
def test_a_transaction_that_names_no_member_is_its_processs(recording, partition, status):
    _, c0, _ = two_members(recording)
    connection, topics = recording.connect("producer", c0.pid), c0.offsets(9, partition)
    producer = {"TransactionalId": "t", "ProducerEpoch": 0}
    request = {"GroupId": "billing", "Topics": topics, **producer}
    Call(recording, connection, "TxnOffsetCommit", request).forward().answer(
        Topics=topics
    ).deliver()
    Call(
        recording, connection, "EndTxn", {"Committed": True, **producer}
    ).forward().answer().deliver()
    assert recording.check()[0] == status


@pytest.mark.parametrize("protocol", ["eager", "consumer"])
def test_a_deleted_topic_takes_its_offsets_with_it(recording, protocol):
    group, c0, c1 = two_members(recording, protocol)
    c0.commit(0, 100)
    recording.topic("orders", 2, is_new=True)
    group.committed.clear()
    c0.owned, c1.owned = ([], []) if protocol == "consumer" else ([0], [1])
    group.rebalance(c0, shares=[[1], [0]])
    c0.heartbeat()
    c1.commit(0, 3)
    assert recording.check("--strict")[0] == 0


def test_an_assignor_may_share_a_changelog(recording):
    recording.group(topic="app-counts-changelog", partitions=1).join("c0", "c1", shares=[[0], [0]])
    recording.wait(20_000)
    assert outcomes(recording) == {}


@pytest.mark.parametrize("gets_in", [False, True])
def test_a_consumer_that_is_still_refused_fails_and_is_listed(recording, gets_in):
    group, _, _ = two_members(recording)
    late = group.member_kind(group, "late")
    for _ in range(3):
        late.send("JoinGroup").forward().answer("INCONSISTENT_GROUP_PROTOCOL").deliver()
    if gets_in:
        group.rebalance(late)
    status, report = recording.check()
    refused = [each["refused"] for each in only_group(report)["members"]]
    assert (status, refused[2]) == ((0, None) if gets_in else (1, "INCONSISTENT_GROUP_PROTOCOL"))
    assert [(each["client"], each["count"]) for each in report["errors"]] == [("late", 3)]


def test_an_outage_is_listed_and_is_the_cause_of_its_rebalance(recording):
    group, c0, c1 = two_members(recording)
    for member in (c0, c1):
        member.close("broker-closed")
    for _ in range(50):
        recording.dial_dead_broker(1)
        recording.wait(1000)
    for member in (c0, c1):
        member.reconnect()
        member.start_over()
    group.rebalance(c0)
    report = recording.report()
    (outage,) = report["outages"]
    assert (outage["broker"], outage["to_ms"] - outage["from_ms"]) == (1, 50_000)
    causes = [each["cause"]["outage"] for each in only_group(report)["rebalances"]]
    assert causes == [False, True, True]


@pytest.mark.parametrize("why", ["throttled", "late"])
def test_a_quota_and_kafaults_own_stall_excuse_a_member(recording, why):
    _, c0, c1 = two_members(recording)
    c1.stop_fetching()
    if why == "throttled":
        activity = {"connection": c1.connection, "throttled_ms": 25_000}
        recording.event("progress", connections=[activity])
        recording.wait(25_000)
    else:
        recording.now_ms += 25_000
        recording.event("progress", connections=[c0.activity()], late_ms=24_500)
    c1.fetch([1])
    recording.wait(1000)
    assert outcomes(recording) == {}
    assert len(recording.report()["throttling"]) == (why == "throttled")


def test_a_consumer_that_is_closed_and_made_again_may_join_as_a_newcomer(recording):
    group, _, c1 = two_members(recording)
    c1.close()
    recording.wait(1000)
    c1.reconnect()
    c1.start_over()
    group.rebalance(starter=c1)
    assert check_named(recording.report(), "keeps-membership")["verdict"] == "pass"
