"""Each check on staged events: what trips it, what nearly does, and what leaves it undecided."""

import json
import xml.etree.ElementTree as ET

import pytest

from support.kafault import kafault
from support.reports import check_named, outcomes
from support.synthetic import PROTOCOLS, Call

CLASSIC = ("eager", "cooperative")
UNDECIDED = "the run ended before it was decided; let it go on for --settle"
SHARES_CLIENT = (
    "c0 shares its client id with another consumer of its process or host, so their fetches "
    "cannot be told apart; give each a client.id"
)

every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)
classic_protocols = pytest.mark.parametrize("protocol", CLASSIC)


@pytest.fixture
def protocol():
    return "eager"


@pytest.fixture
def group(recording, protocol):
    return recording.group(protocol, partitions=2)


@pytest.fixture
def pair(recording, group):
    """c0 reads partition 0 and c1 partition 1, and have done so for 20 s."""
    members = group.join("c0", "c1")
    recording.wait(20_000)
    return members


@every_protocol
def test_members_that_come_commit_and_go_pass_every_check(recording, group, pair):
    c0, c1 = pair
    c1.commit(1, 10)
    c1.leave()
    c1.exit()
    group.rebalance()
    recording.wait(20_000)
    c0.commit(1, 20)
    group.join("c2")
    recording.wait(20_000)
    status, report = recording.check("--strict", "--max-pause", "1s", "--max-rebalances", "3")
    assert status == 0
    assert [each["verdict"] for each in report["checks"]] == ["pass"] * 17


# single-owner


@classic_protocols
def test_single_owner_fails_a_generation_that_gives_a_partition_twice(recording, group):
    group.join("c0", "c1", shares=[[0, 1], [1]])
    recording.wait(1000)
    assert outcomes(recording) == {"single-owner": ["generation 1 gave orders/1 to both c0 and c1"]}


@pytest.mark.parametrize("protocol", ["consumer"])
@pytest.mark.parametrize("is_still_a_member", [True, False])
def test_single_owner_fails_a_grant_of_what_a_member_still_holds(
    recording, pair, is_still_a_member
):
    c0, c1 = pair
    c1.exchange(2, [0, 1])
    c1.fetch([0])
    recording.now_ms += 100
    c0.heartbeat(None if is_still_a_member else "UNKNOWN_MEMBER_ID")
    found = ["orders/0 was given to c1 while c0, which was still a member, had not released it"]
    assert outcomes(recording).get("single-owner") == (found if is_still_a_member else None)


@every_protocol
def test_a_zombie_that_reads_beside_the_new_owner_is_a_cost_and_no_finding(recording, group, pair):
    _, c1 = pair
    c1.send_heartbeat(recording.fault(c1, api="heartbeat", hold=True)).record()
    c1.heartbeats = False
    recording.wait(45_000)
    group.remove(c1)
    group.rebalance()
    recording.wait(15_000)
    (skipped,) = outcomes(recording).items()
    assert skipped[0] == "keeps-heartbeating" and skipped[1].startswith("a member was excused")
    assert recording.report()["groups"][0]["totals"]["longest_overlap_ms"] == 15_000


# converges


def start_endless_rebalance(group, c0, c1):
    """c1 is asked to give up its partition, or to rejoin, and only heartbeats."""
    if group.protocol == "consumer":
        group.add("c2").exchange(2, [])
        c0.exchange(2)
        c1.exchange(1, [])
    else:
        c0.stop_fetching()
        c0.send_join()


@pytest.mark.parametrize(
    ("protocol", "limit_ms", "shown", "ending"),
    [
        ("eager", 355_000, "5m56s", "45.0s and --settle"),
        ("consumer", 370_000, "6m11s", "60.0s and --settle; it was waiting for c1"),
    ],
)
def test_converges_fails_a_rebalance_that_outlasts_both_timeouts(
    recording, group, pair, limit_ms, shown, ending
):
    start_endless_rebalance(group, *pair)
    recording.wait(limit_ms)
    assert outcomes(recording)["converges"] == UNDECIDED
    recording.wait(5000)
    assert outcomes(recording)["converges"] == [
        f"a rebalance had not ended after {shown}, which is more than the rebalance timeout of "
        f"5m00s, the session timeout of {ending}"
    ]


def test_converges_counts_again_from_a_fault(recording, group, pair):
    start_endless_rebalance(group, *pair)
    recording.wait(300_000)
    pair[1].heartbeat(fault=recording.fault(api="Heartbeat", delay="1ms"))
    recording.wait(300_000)
    assert outcomes(recording)["converges"] == UNDECIDED


def test_converges_passes_a_slow_rebalance_that_ends(recording, group, pair):
    c0, c1 = pair
    c0.stop_fetching()
    first = c0.send_join()
    recording.wait(290_000)
    group.complete({c0: first, c1: c1.send_join()}, {c0: [0], c1: [1]})
    c0.fetch([0])
    c1.fetch([1])
    assert outcomes(recording) == {}


# all-assigned


@classic_protocols
def test_all_assigned_fails_a_partition_that_the_leader_forgot(recording, group):
    group.join("c0", shares=[[1]])
    recording.wait(9000)
    assert outcomes(recording) == {"all-assigned": UNDECIDED}
    recording.wait(2000)
    assert outcomes(recording) == {
        "all-assigned": ["orders/0 had no owner for 10.0s: the leader assigned it to no one"]
    }


@pytest.mark.parametrize("protocol", ["consumer"])
def test_all_assigned_fails_a_partition_that_its_member_dropped(recording, pair):
    c0, _ = pair
    c0.stop_fetching()
    c0.acknowledge(1, [])
    recording.wait(11_000)
    assert outcomes(recording) == {
        "all-assigned": [
            "orders/0 had no owner for 11.0s: the broker gave it to c0, which does not hold it"
        ]
    }


def test_all_assigned_passes_once_a_later_rebalance_gives_it_an_owner(recording, group):
    (c0,) = group.join("c0", shares=[[1]])
    recording.wait(9000)
    group.rebalance(c0)
    recording.wait(20_000)
    assert outcomes(recording) == {}


def test_all_assigned_fails_added_partitions_once_a_member_has_noticed_them(recording, group, pair):
    recording.topic("orders", 3)
    recording.wait(11_000)
    assert outcomes(recording) == {
        "all-assigned": ["warn: orders/2 had no owner 11.0s after it was added"]
    }
    group.rebalance(pair[0], shares=[[0], [1]])
    recording.wait(11_000)
    assert outcomes(recording)["all-assigned"][0].startswith("orders/2 had no owner")


@every_protocol
def test_all_assigned_is_skipped_where_the_owner_may_bypass_the_proxy(recording, group):
    group.add("outside", bypasses=True)
    group.join("c0")
    recording.wait(20_000)
    assert outcomes(recording) == {
        "all-assigned": "orders/0 may belong to a member of billing that bypasses the proxy"
    }


# rejoins


@pytest.mark.parametrize(
    ("protocol", "error"),
    [
        ("eager", "UNKNOWN_MEMBER_ID"),
        ("cooperative", "ILLEGAL_GENERATION"),
        ("consumer", "FENCED_MEMBER_EPOCH"),
        ("consumer", "UNKNOWN_MEMBER_ID"),
    ],
)
def test_rejoins_fails_a_member_that_is_told_to_and_does_not(recording, pair, error):
    _, c1 = pair
    c1.heartbeat(error, recording.fault(c1, api="heartbeat", error=error, times=1))
    c1.freeze()
    recording.wait(10_000)
    assert outcomes(recording)["rejoins"] == UNDECIDED
    recording.wait(1000)
    assert outcomes(recording)["rejoins"] == [
        f"c1 got {error}, and it had not rejoined 11.0s later, while its application ran on"
    ]


@every_protocol
def test_rejoins_passes_a_member_that_comes_back_just_in_time(recording, group, pair):
    _, c1 = pair
    c1.heartbeat("UNKNOWN_MEMBER_ID")
    c1.start_over()
    group.remove(c1)
    group.rebalance(pause_ms=0)
    recording.wait(10_000)
    group.rebalance(c1)
    recording.wait(20_000)
    assert outcomes(recording) == {}


def test_rejoins_passes_a_member_whose_later_heartbeats_are_accepted(recording, pair):
    _, c1 = pair
    error = "REBALANCE_IN_PROGRESS"
    c1.heartbeat(error, recording.fault(c1, api="Heartbeat", error=error, times=1))
    recording.wait(3000)
    c1.heartbeat()
    recording.wait(20_000)
    assert outcomes(recording) == {}


@pytest.mark.parametrize(
    ("error", "found"),
    [
        ("REBALANCE_IN_PROGRESS", None),
        (
            "ILLEGAL_GENERATION",
            "c1 got ILLEGAL_GENERATION, and quit; it had not rejoined 10.1s later, while its "
            "application ran on",
        ),
    ],
)
def test_leaving_answers_a_call_to_rejoin_but_not_being_fenced(
    recording, group, pair, error, found
):
    _, c1 = pair
    c1.heartbeat(error)
    c1.leave()
    group.rebalance()
    recording.wait(20_000)
    assert outcomes(recording) == ({"rejoins": [found]} if found else {})


@pytest.mark.parametrize("error", ["FENCED_INSTANCE_ID", "UNKNOWN_MEMBER_ID"])
def test_rejoins_asks_nothing_after_a_takeover_or_of_a_process_that_ended(
    recording, group, pair, error
):
    _, c1 = pair
    c1.heartbeat(error)
    (c1.freeze if error == "FENCED_INSTANCE_ID" else c1.exit)()
    group.remove(c1)
    group.rebalance()
    recording.wait(20_000)
    assert list(outcomes(recording)) == ["gets-in"] * (error == "FENCED_INSTANCE_ID")


def test_a_single_refusal_is_cited_once(recording, group, pair):
    _, c1 = pair
    c1.heartbeat("FENCED_INSTANCE_ID")
    c1.freeze()
    group.remove(c1)
    group.rebalance()
    recording.wait(20_000)
    (finding,) = check_named(recording.report(), "gets-in")["findings"]
    assert [each["error"] for each in finding["events"]] == ["FENCED_INSTANCE_ID"]


def test_rejoins_fails_a_cooperative_member_that_does_not_finish_revoking(recording):
    group = recording.group("cooperative", partitions=2)
    (c0,) = group.join("c0")
    c1 = group.add("c1")
    group.round([c1, c0], c1, None, {c0: [0], c1: []}, 0)
    c0.heartbeats = c1.heartbeats = True
    recording.wait(310_000)
    assert outcomes(recording)["rejoins"] == UNDECIDED
    recording.wait(1000)
    assert outcomes(recording)["rejoins"] == [
        "c0 got an assignment that took partitions from it, and it had not rejoined 5m11s later, "
        "while its application ran on"
    ]


def test_rejoins_warns_when_the_coordinator_gives_up_before_the_settle_time(recording, group, pair):
    c0, c1 = pair
    join = c0.send_join()
    for _ in range(10):
        c1.heartbeat("REBALANCE_IN_PROGRESS")
        recording.wait(30_000)
    group.remove(c1)
    group.complete({c0: join}, {c0: [0, 1]})
    assert outcomes(recording, "--settle", "10m")["rejoins"] == [
        "c1 got REBALANCE_IN_PROGRESS, and had not rejoined when the coordinator gave up on it "
        "5m00s later"
    ]


@pytest.mark.parametrize(
    ("step", "gap_ms", "verdict"), [(0, 10, "fail"), (1, 10, "warn"), (0, 30, "warn")]
)
def test_rejoins_does_not_take_a_commit_loop_for_a_long_poll(
    recording, group, monkeypatch, step, gap_ms, verdict
):
    monkeypatch.setattr("support.synthetic.REBALANCE_TIMEOUT_MS", 4000)
    c0, c1 = group.join("c0", "c1")
    join = c0.send_join()
    c1.heartbeat("REBALANCE_IN_PROGRESS")
    for number in range(4000 // gap_ms):
        c1.commit(1, 10 + step * number)
        recording.now_ms += gap_ms
    group.remove(c1)
    group.complete({c0: join}, {c0: [0, 1]})
    c1.start_over()
    group.members.append(c1)
    group.rebalance(c1)
    assert check_named(recording.report(), "rejoins")["verdict"] == verdict


# keeps-heartbeating


@pytest.mark.parametrize(
    ("protocol", "allowed_ms", "shown"),
    [("eager", 45_000, "46.0s"), ("cooperative", 45_000, "46.0s"), ("consumer", 15_000, "16.0s")],
)
def test_keeps_heartbeating_fails_a_member_that_only_fetches(recording, pair, allowed_ms, shown):
    pair[1].heartbeats = False
    recording.wait(allowed_ms)
    assert outcomes(recording) == {"keeps-heartbeating": UNDECIDED}
    recording.wait(1000)
    assert outcomes(recording) == {
        "keeps-heartbeating": [
            f"c1 was still fetching {shown} after it last spoke to its coordinator"
        ]
    }


def test_keeps_heartbeating_passes_a_heartbeat_at_the_end_of_the_session(recording, pair):
    _, c1 = pair
    c1.heartbeats = False
    recording.wait(44_000)
    c1.heartbeat()
    recording.wait(20_000)
    assert outcomes(recording) == {}


def test_keeps_heartbeating_passes_a_member_that_stops_fetching_too(recording, pair):
    pair[1].freeze()
    recording.wait(60_000)
    assert list(outcomes(recording)) == ["keeps-fetching"]


# keeps-fetching


@every_protocol
def test_keeps_fetching_warns_of_a_paused_partition(recording, pair):
    pair[1].stop_fetching()
    recording.wait(10_000)
    assert outcomes(recording) == {"keeps-fetching": UNDECIDED}
    recording.wait(1000)
    assert outcomes(recording) == {
        "keeps-fetching": ["warn: c1 had not fetched orders/1 11.0s after its last fetch of it"]
    }


@every_protocol
def test_keeps_fetching_warns_of_a_partition_that_is_never_fetched(recording, group):
    (c0,) = group.join("c0", fetch=False, pause_ms=0)
    c0.fetch([0])
    recording.wait(11_000)
    assert outcomes(recording) == {
        "keeps-fetching": ["warn: c0 had not fetched orders/1 11.0s after it was given it"]
    }


def test_keeps_fetching_passes_a_pause_of_the_settle_time(recording, pair):
    _, c1 = pair
    c1.stop_fetching()
    recording.wait(10_000)
    c1.fetch([1])
    recording.wait(20_000)
    assert outcomes(recording) == {}
    assert list(outcomes(recording, "--settle", "9s")) == ["keeps-fetching"]


def test_keeps_fetching_does_not_count_a_fetchs_wait_at_the_broker(recording, pair):
    _, c1 = pair
    recording.event("fetcher", connection=c1.connection, broker=1, wait_ms=30_000)
    recording.wait(1000)
    c1.fetching = set()
    recording.wait(30_000)
    assert outcomes(recording) == {}


def test_keeps_fetching_passes_a_deleted_topic(recording, pair):
    recording.topic("orders", 0)
    pair[1].stop_fetching()
    recording.wait(20_000)
    assert outcomes(recording) == {}


# stops-fetching


@every_protocol
def test_stops_fetching_fails_a_member_that_reads_what_it_gave_up(recording, group):
    (c0,) = group.join("c0")
    group.join("c1", pause_ms=0)
    c0.fetch([1])
    recording.wait(10_000)
    assert outcomes(recording) == {"stops-fetching": UNDECIDED}
    recording.wait(1000)
    assert outcomes(recording) == {
        "stops-fetching": ["c0 was still fetching orders/1 11.0s after giving it up"]
    }


@pytest.mark.parametrize("step", [0, 1])
def test_a_member_that_waits_to_rejoin_may_prefetch_but_not_read_on(recording, group, pair, step):
    c0, _ = pair
    c0.send_join()
    for second in range(12):
        c0.read_on(0, 100 + step * second)
        recording.wait(1000)
    found = ["c0 was still fetching orders/0 11.0s after giving it up"] if step else None
    assert outcomes(recording).get("stops-fetching") == found


def test_stops_fetching_passes_a_member_that_stops_within_the_settle_time(recording, group):
    (c0,) = group.join("c0")
    group.join("c1", pause_ms=0)
    c0.fetch([1])
    recording.wait(10_000)
    c0.stop_fetching([1])
    recording.wait(20_000)
    assert outcomes(recording) == {}


@pytest.mark.parametrize("protocol", ["cooperative", "consumer"])
def test_stops_fetching_fails_a_claim_to_what_was_given_up(recording, group):
    (c0,) = group.join("c0")
    group.join("c1", pause_ms=0)
    recording.wait(3000)
    c0.owned = [0, 1]
    if group.protocol == "consumer":
        c0.acknowledge(c0.generation, c0.owned)
    else:
        group.rebalance(c0)
    assert outcomes(recording) == {
        "stops-fetching": ["c0 claimed orders/1 3.0s after giving it up"]
    }


@pytest.mark.parametrize("protocol", ["cooperative"])
@pytest.mark.parametrize("claims_again", [False, True])
def test_a_claim_counts_only_in_a_join_that_has_a_member_id(recording, group, claims_again):
    (c0,) = group.join("c0")
    claim = c0.subscription()
    c0.heartbeat("UNKNOWN_MEMBER_ID")
    c0.start_over()
    protocols = [{"Name": "cooperative-sticky", "Metadata": claim}]
    asking = c0.send("JoinGroup", ProtocolType="consumer", Protocols=protocols).forward()
    c0.id = group.new_id(c0)
    asking.answer("MEMBER_ID_REQUIRED", MemberId=c0.id).deliver()
    c0.owned = [0, 1] if claims_again else []
    group.rebalance(c0)
    assert ("stops-fetching" in outcomes(recording)) == claims_again


# no-skips and no-rewinds


@every_protocol
@pytest.mark.parametrize(
    ("offset", "expected"),
    [
        (101, {"no-skips": "warn: c0 began orders/1 at offset 101, which skips 1 after"}),
        (100, {}),
        (99, {"no-rewinds": "warn: c0 began orders/1 at offset 99, which is 1 before"}),
    ],
)
def test_a_new_owner_starts_at_the_committed_offset(recording, group, pair, offset, expected):
    c0, c1 = pair
    c1.commit(1, 100)
    c1.leave()
    group.rebalance(fetch=False)
    c0.fetch([0])
    c0.fetch([1], offset)
    assert outcomes(recording) == {
        name: [f"{start} the committed offset 100"] for name, start in expected.items()
    }


@pytest.mark.parametrize(
    ("offset", "found"), [(99, ["no-rewinds"]), (120, []), (121, ["no-skips"])]
)
def test_a_member_that_keeps_its_partition_may_go_on_from_where_it_was(
    recording, group, pair, offset, found
):
    c0, c1 = pair
    c1.read_on(1, 110, end=120, reached=120)
    c1.commit(1, 100)
    group.rebalance(c0, fetch=False)
    c0.fetch([0])
    c1.fetch([1], offset)
    assert list(outcomes(recording)) == found


def test_with_no_committed_offset_a_new_owner_may_start_anywhere(recording, group):
    (c0,) = group.join("c0", fetch=False)
    c0.fetch([0, 1], 500)
    recording.wait(1000)
    assert outcomes(recording) == {}


def test_a_new_owner_is_held_to_the_offset_that_it_was_told(recording, group):
    (c0,) = group.join("c0", fetch=False)
    c0.send("OffsetFetch").forward().answer(Topics=c0.offsets(100, partition=1)).deliver()
    c0.fetch([0, 1], 0)
    recording.wait(1000)
    assert outcomes(recording) == {
        "no-rewinds": [
            "warn: c0 began orders/1 at offset 0, which is 100 before the committed offset 100"
        ]
    }


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_transactions_offsets_count_only_if_it_commits(recording, group, pair, is_committed):
    c0, c1 = pair
    c1.commit(1, 100)
    producer = {"TransactionalId": "t", "ProducerEpoch": 0}
    topics = c1.offsets(40, partition=1)
    c1.send("TxnOffsetCommit", Topics=topics, **producer).forward().answer(Topics=topics).deliver()
    c1.send("EndTxn", Committed=is_committed, **producer).forward().answer().deliver()
    c1.leave()
    group.rebalance(fetch=False)
    c0.fetch([0])
    c0.fetch([1], 40 if is_committed else 100)
    back = {"commits-advance": ["a commit by c1 moved orders/1 back from offset 100 to 40"]}
    assert outcomes(recording) == (back if is_committed else {})


# commits-owned


@every_protocol
def test_commits_owned_fails_an_accepted_commit_of_anothers_partition(recording, pair):
    c0, _ = pair
    c0.commit(1, 7, "ILLEGAL_GENERATION")
    assert outcomes(recording) == {}
    c0.commit(1, 7)
    assert outcomes(recording) == {
        "commits-owned": ["the broker accepted offset 7 of orders/1 from c0, while c1 owned it"]
    }


def test_commits_owned_passes_a_last_commit_that_follows_the_join(recording, group, pair):
    c0, _ = pair
    c0.send_join()
    recording.now_ms += 10
    c0.commit(0, 7)
    assert "commits-owned" not in outcomes(recording)


def test_commits_that_name_no_member_are_not_judged(recording, pair):
    c0, _ = pair
    c0.commit(0, 100)
    request = {"GroupId": "billing", "GenerationIdOrMemberEpoch": -1, "Topics": c0.offsets(5, 0)}
    c0.answer_commit(Call(recording, recording.connect("admin"), "OffsetCommit", request).forward())
    assert outcomes(recording) == {}


def test_commits_owned_is_skipped_for_a_member_that_joined_before_the_proxy(recording, group):
    c0, c1 = group.add("c0"), group.add("c1")
    for offset, member in enumerate((c0, c1)):
        member.id, member.generation = group.new_id(member), 4
        member.heartbeat()
        member.commit(0, offset)
    assert outcomes(recording)["commits-owned"] == "the assignment of c1 was not seen"


# commits-advance


@every_protocol
def test_commits_advance_fails_a_commit_that_goes_back(recording, pair):
    c0, _ = pair
    c0.commit(0, 100)
    c0.commit(0, 100)
    c0.commit(0, 50, "COORDINATOR_LOAD_IN_PROGRESS")
    assert outcomes(recording) == {}
    c0.commit(0, 99)
    assert outcomes(recording) == {
        "commits-advance": ["a commit by c0 moved orders/0 back from offset 100 to 99"]
    }


def test_commits_advance_passes_two_commits_that_race_on_two_connections(recording, pair):
    c0, _ = pair
    older = c0.send_commit(0, 50).forward().record()
    recording.now_ms += 10
    c0.reconnect()
    c0.commit(0, 100)
    c0.answer_commit(older)
    assert outcomes(recording) == {}


# keeps-membership


@every_protocol
def test_keeps_membership_fails_a_member_that_starts_over_untold(recording, group, pair):
    _, c1 = pair
    c1.start_over()
    group.rebalance(c1)
    assert outcomes(recording)["keeps-membership"] == [
        "c1 joined as a newcomer while the coordinator still counted it, though nothing had told "
        "it to start over"
    ]


@pytest.mark.parametrize("protocol", ["cooperative"])
@pytest.mark.parametrize("refusal", [None, "REBALANCE_IN_PROGRESS"])
def test_keeps_membership_fails_partitions_dropped_untold(recording, group, pair, refusal):
    _, c1 = pair
    c1.commit(1, 7, refusal)
    c1.owned = []
    group.rebalance(c1)
    assert outcomes(recording) == {
        "keeps-membership": [
            "c1 rejoined without orders/1, though nothing had told it to give that up"
        ]
    }


@every_protocol
@pytest.mark.parametrize("why", ["UNKNOWN_MEMBER_ID", "NOT_COORDINATOR", "no answer"])
def test_keeps_membership_passes_a_member_with_a_reason_to_start_over(recording, group, pair, why):
    _, c1 = pair
    if why == "no answer":
        c1.send_heartbeat().forward().record()
        c1.heartbeats = False
        recording.wait(40_000)
    else:
        c1.heartbeat(why)
    c1.start_over()
    group.rebalance(c1)
    assert "keeps-membership" not in outcomes(recording)


# no-storm and max-rebalances


def rejoin_repeatedly(group, member, times, calm_ms, fault=None):
    for _ in range(times):
        if fault:
            member.heartbeat("REBALANCE_IN_PROGRESS", fault)
        group.rebalance(member, pause_ms=0)
        group.recording.wait(calm_ms)


@classic_protocols
def test_no_storm_fails_once_from_the_fifth_rebalance_in_a_row(recording, group, pair):
    rejoin_repeatedly(group, pair[0], 4, calm_ms=9000)
    assert outcomes(recording) == {}
    rejoin_repeatedly(group, pair[0], 3, calm_ms=9000)
    assert outcomes(recording) == {
        "no-storm": [
            "5 rebalances followed one another within 36.0s, with no fault behind them; in the "
            "last, c0 asked to rejoin"
        ]
    }


@every_protocol
def test_a_rolling_deploy_is_no_storm(recording, group, pair):
    members = list(pair)
    for number in range(6):
        members += group.join(f"new{number}", pause_ms=0)
        recording.wait(2000)
        members[number].leave()
        members[number].exit()
        group.rebalance(pause_ms=0)
        recording.wait(2000)
    assert "no-storm" not in outcomes(recording)


def test_no_storm_passes_rebalances_with_calm_between(recording, group, pair):
    rejoin_repeatedly(group, pair[0], 6, calm_ms=10_000)
    assert outcomes(recording) == {}


def test_no_storm_passes_rebalances_that_a_fault_caused(recording, group, pair):
    fault = recording.fault(pair[0], api="Heartbeat", error="REBALANCE_IN_PROGRESS")
    rejoin_repeatedly(group, pair[0], 6, calm_ms=1000, fault=fault)
    assert outcomes(recording) == {}


@every_protocol
def test_no_storm_passes_members_that_leave_one_by_one(recording, protocol):
    group = recording.group(protocol, partitions=7)
    members = group.join(*(f"c{number}" for number in range(7)))
    for member in members[1:]:
        recording.wait(3000)
        member.leave()
        group.rebalance()
    assert outcomes(recording) == {}


@every_protocol
def test_max_rebalances_counts_the_one_in_which_the_group_forms(recording, group, pair):
    pair[1].leave()
    group.rebalance()
    assert outcomes(recording, "--max-rebalances", "2") == {}
    assert outcomes(recording, "--max-rebalances", "1") == {
        "max-rebalances": ["rebalance 2 is over the limit of 1: c1 left"]
    }


def test_max_rebalances_is_for_each_group_and_counts_one_that_has_not_ended(recording, pair):
    recording.group(name="shipping").join("s0")
    assert outcomes(recording, "--max-rebalances", "1") == {}
    pair[1].leave()
    assert outcomes(recording, "--max-rebalances", "1")["max-rebalances"] == [
        "rebalance 2 is over the limit of 1: c1 left"
    ]


# max-pause


@pytest.mark.parametrize(
    ("protocol", "paused"), [("eager", [0, 1]), ("cooperative", [1]), ("consumer", [1])]
)
def test_max_pause_fails_each_partition_that_stood_still_for_longer(recording, group, pair, paused):
    pair[1].leave()
    group.rebalance(pause_ms=3000)
    assert outcomes(recording, "--max-pause", "3s") == {}
    assert outcomes(recording, "--max-pause", "2900ms") == {
        "max-pause": [
            f"orders/{each} stood still for 3.0s until c0 fetched it; the limit is 2.9s"
            for each in paused
        ]
    }


@pytest.mark.parametrize("protocol", ["cooperative", "consumer"])
def test_max_pause_counts_from_a_kill_and_restates_the_pause_at_its_end(recording, group, pair):
    _, c1 = pair
    c1.kill("disconnect")
    recording.wait(45_000)
    assert outcomes(recording, "--max-pause", "8s")["max-pause"] == [
        "orders/1 had stood still for 45.0s, and was not being fetched yet; the limit is 8.0s"
    ]
    group.remove(c1)
    group.rebalance(pause_ms=1000)
    assert outcomes(recording, "--max-pause", "8s")["max-pause"] == [
        "orders/1 stood still for 46.0s until c0 fetched it; the limit is 8.0s"
    ]


# What the checks share


def test_a_guess_decides_no_check(recording, group):
    first, second = group.add("c0", pid=7), group.add("c0", pid=7)
    group.rebalance(first)
    recording.wait(20_000)
    second.stop_fetching()
    group.rebalance(first)
    recording.wait(20_000)
    found = outcomes(recording, "--max-pause", "1s")
    assert "ends of its pauses are inferred" in found.pop("max-pause")
    read_fetches = ["keeps-heartbeating", "keeps-fetching", "stops-fetching"]
    assert found == dict.fromkeys([*read_fetches, "no-skips", "no-rewinds"], SHARES_CLIENT)


def test_only_checks_of_membership_and_ownership_apply_to_a_connect_group(recording):
    recording.group("connect").join("w0", "w1")
    recording.wait(20_000)
    found = outcomes(recording)
    assert set(found.values()) == {'it does not apply to the protocol "other"'}
    passed = {each["name"] for each in recording.report()["checks"]} - set(found)
    assert passed == {
        *("converges", "rejoins", "keeps-membership", "no-storm", "gets-in"),
        *("all-assigned", "single-owner"),
    }


def test_with_no_group_every_check_is_skipped(recording):
    found = outcomes(recording)
    assert list(found.values()) == ["no consumer group came through the proxy"] * 15


def test_nothing_is_judged_once_the_run_is_being_ended(recording, pair):
    recording.event("stop")
    pair[0].commit(1, 7)
    pair[1].stop_fetching()
    recording.wait(20_000)
    assert outcomes(recording) == {}


def hold_a_fetch(recording, member):
    fault = recording.fault(member, api="Fetch", hold=True)
    call = member.send("Fetch", fault).record()
    recording.wait(30_000)
    call.forward().answer().deliver()
    fault.end()


def refuse_fetches(recording, member):
    for _ in range(30):
        recording.wait(1000)
        member.send("Fetch").forward().answer("NOT_LEADER_OR_FOLLOWER").deliver()


def cut_connections(recording, member):
    for _ in range(30):
        recording.wait(1000)
        member.close("broker-closed")
        member.reconnect()


def stop_the_process(recording, member):
    fault = recording.fault(member, signal="STOP")
    fault.hit()
    recording.wait(30_000)
    fault.end()


def silence(recording, member):
    fault = member.kill("silence")
    recording.wait(30_000)
    fault.end()
    member.heartbeat()


@pytest.mark.parametrize(
    ("trouble", "backoff_ms"),
    [
        (hold_a_fetch, 0),
        (refuse_fetches, 0),
        (stop_the_process, 0),
        (cut_connections, 29_000),
        (silence, 30_000),
    ],
)
def test_the_settle_time_runs_only_after_trouble_and_its_backoff(
    recording, pair, trouble, backoff_ms
):
    _, c1 = pair
    c1.stop_fetching()
    trouble(recording, c1)
    recording.wait(backoff_ms + 10_000)
    assert outcomes(recording) == {"keeps-fetching": UNDECIDED}
    recording.wait(1000)
    (found,) = outcomes(recording)["keeps-fetching"]
    assert "c1 had not fetched orders/1 " in found


def test_a_member_is_not_blamed_while_its_broker_is_unreachable(recording, pair):
    _, c1 = pair
    c1.close("broker-closed")
    c1.reconnect()
    for _ in range(30):
        recording.dial_dead_broker(1)
        recording.wait(1000)
    c1.fetch([1])
    recording.wait(60_000)
    assert [each["findings"] for each in recording.report()["checks"]] == [[]] * 15


def test_one_members_trouble_does_not_excuse_another(recording, pair):
    c0, c1 = pair
    c0.stop_fetching()
    hold_a_fetch(recording, c1)
    assert outcomes(recording) == {
        "keeps-fetching": ["c0 had not fetched orders/0 11.0s after its last fetch of it"]
    }


def test_a_finding_names_its_place_and_the_lines_that_show_it(recording, pair):
    recording.group(name="shipping", partitions=2).join("s0")
    pair[0].commit(1, 7)
    (found,) = (each for check in recording.report()["checks"] for each in check["findings"])
    place = [found[each] for each in ("group", "member", "topic", "partition", "at_ms")]
    assert place == ["billing", "c0", "orders", 1, recording.now_ms]
    lines = [json.loads(each) for each in recording.path.read_text().splitlines()]
    shown = [(each, lines[each["line"] - 1]) for each in found["events"]]
    assert [(line["api"], line["connection"]) for _, line in shown] == [
        ("SyncGroup", pair[1].connection),
        ("OffsetCommit", pair[0].connection),
    ]
    assert all((each["what"], each["at_ms"]) == (at["api"], at["at_ms"]) for each, at in shown)


@pytest.mark.parametrize(
    ("options", "status", "verdict"),
    [
        ([], 0, "warn"),
        (["--strict"], 1, "fail"),
        (["--check", "keeps-fetching"], 1, "fail"),
        (["--strict", "--no-check", "keeps-fetching"], 0, "skipped"),
        (["--settle", "1m"], 0, "skipped"),
        (["--settle", "1m", "--check", "keeps-fetching"], 3, "skipped"),
    ],
)
def test_options_decide_what_a_warning_means(recording, pair, options, status, verdict):
    pair[1].stop_fetching()
    recording.wait(20_000)
    exited, report = recording.check(*options)
    verdicts = {each["name"]: each["verdict"] for each in report["checks"]}
    assert (exited, verdicts["keeps-fetching"]) == (status, verdict)


def test_a_recordings_options_hold_unless_they_are_given_again(recording, pair):
    recording.events[0]["options"]["checks"] = {"max_rebalances": 0}
    status, report = recording.check()
    assert (status, report["reasons"]) == (1, ["the check max-rebalances failed"])
    assert recording.check("--max-rebalances", "1")[0] == 0


def test_junit_has_a_case_for_each_check(recording, group):
    (c0, _) = group.join("c0", "c1", shares=[[0, 1], [1]])
    c0.commit(0, 2)
    c0.commit(0, 1)
    c0.stop_fetching()
    recording.wait(20_000)
    result = kafault("check", recording.save(), "--no-check", "no-storm", "--format", "junit")
    suite = ET.fromstring(result.stdout)[0]
    cases = {case.get("name"): [each.tag for each in case] for case in suite}
    assert result.returncode == 1
    assert {name: tags for name, tags in cases.items() if tags} == {
        "single-owner": ["failure"],
        "commits-advance": ["failure"],
        "keeps-fetching": ["system-out"],
        "no-storm": ["skipped"],
    }
    assert [int(suite.get(each)) for each in ("tests", "failures", "skipped")] == [len(cases), 2, 1]
