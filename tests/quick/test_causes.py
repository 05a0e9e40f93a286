"""Each cause of a rebalance, on staged events."""

import re

import pytest

from support.kafault import ROOT, kafault
from support.synthetic import PROTOCOLS, REBALANCE_TIMEOUT_MS, SESSION_MS

CLASSIC = ("eager", "cooperative")
JAVAS_POLL_TIMEOUT = "consumer poll timeout has expired."

every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)
classic_protocols = pytest.mark.parametrize("protocol", CLASSIC)
kip_848 = pytest.mark.parametrize("protocol", ["consumer"])


def cause(kind, member=None, inferred=False, fault=None, reason=None):
    known = {"kind": kind, "member": member, "inferred": inferred, "reason": reason}
    return known | {"fault": fault and fault.id, "outage": False}


def later_rebalances(recording):
    """Those after the one in which the first group formed."""
    recording.wait(10_000)
    return recording.report()["groups"][0]["rebalances"][1:]


def causes(recording):
    return [each["cause"] for each in later_rebalances(recording)]


@pytest.fixture
def group(recording, protocol):
    return recording.group(protocol)


@pytest.fixture
def pair(recording, group):
    members = group.join("c0", "c1")
    recording.wait(20_000)
    return members


def test_every_cause_is_tested_here():
    documented = (ROOT / "docs/report.md").read_text().split("## Causes")[1].split("\n## ")[0]
    tested = re.findall(r'cause\(\s*"([a-z-]+)"', (ROOT / __file__).read_text())
    assert set(tested) == set(re.findall(r"^\| `([a-z-]+)` \|", documented, re.M)) - {"kind"}


@pytest.mark.parametrize(
    ("protocol", "name", "moved", "paused"),
    [
        ("eager", "classic-eager", 3, 6),
        ("cooperative", "classic-cooperative", 2, 2),
        ("consumer", "consumer", 2, 2),
    ],
)
def test_a_join_is_one_rebalance_with_its_costs(recording, group, pair, name, moved, paused):
    start_ms = recording.now_ms
    group.join("c2")
    (rebalance,) = later_rebalances(recording)
    assert rebalance["cause"] == cause("joined", "c2")
    assert [rebalance[each] for each in ("start_ms", "protocol", "members")] == [start_ms, name, 3]
    assert rebalance["generation"] == group.generation
    counts = len(rebalance["moved"]), len(rebalance["paused"]), rebalance["fewest_moves"]
    assert counts == (moved, paused, 2)


@classic_protocols
def test_a_newcomer_that_bypasses_the_proxy_is_inferred_from_the_leaders_list(
    recording, group, pair
):
    group.rebalance(group.add("outside", bypasses=True))
    assert causes(recording) == [cause("joined", "outside", inferred=True)]


@every_protocol
def test_a_leave(recording, group, pair):
    pair[1].leave("the consumer is being closed")
    group.rebalance()
    reason = "the consumer is being closed" if group.protocol in CLASSIC else None
    assert causes(recording) == [cause("left", "c1", reason=reason)]


@every_protocol
def test_the_last_members_leave_is_no_rebalance(recording, group):
    (c0,) = group.join("c0")
    recording.wait(20_000)
    c0.leave()
    assert causes(recording) == []


@every_protocol
def test_an_eviction_and_the_return_both_name_the_kill(recording, group, pair):
    _, c1 = pair
    kill = c1.kill("evict")
    group.rebalance()
    recording.wait(10_000)
    kill.end()
    group.rebalance(c1)
    assert causes(recording) == [
        cause("evicted", "c1", fault=kill),
        cause("joined", "c1", fault=kill),
    ]


@classic_protocols
def test_a_leave_that_another_client_sends_is_an_eviction(recording, group, pair):
    _, c1 = pair
    c1.close()
    c1.connection = recording.connect("admin")
    c1.leave("removed by an admin")
    group.rebalance()
    assert causes(recording) == [cause("evicted", "c1", reason="removed by an admin")]


@every_protocol
@pytest.mark.parametrize("how", ["disconnect", "silence", "STOP", "crash"])
def test_a_session_that_expires(recording, group, pair, how):
    _, c1 = pair
    expiry_ms, fault = recording.now_ms + SESSION_MS, None
    if how == "crash":
        c1.exit()
    elif how == "STOP":
        fault = recording.fault(c1, signal=how)
        fault.hit()
        c1.freeze()
    else:
        fault = c1.kill(how)
    recording.wait(SESSION_MS + 2000)
    group.remove(c1)
    group.rebalance(pause_ms=0)
    (rebalance,) = later_rebalances(recording)
    assert rebalance["cause"] == cause("session-expired", "c1", inferred=True, fault=fault)
    # A KIP-848 session timeout is not on the wire, so the date is when c0 felt it.
    assert rebalance["start_ms"] == expiry_ms + (0 if group.protocol in CLASSIC else 2000)


@classic_protocols
def test_an_expiry_is_the_cause_though_another_member_hears_of_it_early(recording, group, pair):
    c0, c1 = pair
    c1.heartbeat()
    c1.freeze()
    recording.wait(SESSION_MS - 10)
    c0.heartbeat("REBALANCE_IN_PROGRESS")
    recording.wait(1000)
    group.remove(c1)
    group.rebalance()
    assert causes(recording) == [cause("session-expired", "c1", inferred=True)]


@every_protocol
def test_a_member_that_starts_over_after_a_session_without_answers(recording, group, pair):
    _, c1 = pair
    c1.send_heartbeat().forward().record()
    c1.heartbeats = False
    recording.wait(SESSION_MS - 1000)
    c1.generation, c1.owned = 0, []
    group.rebalance(c1)
    assert causes(recording) == [cause("session-expired", "c1", inferred=True)]


@classic_protocols
def test_a_missed_poll_in_the_java_clients_words(recording, group, pair):
    pair[1].leave(JAVAS_POLL_TIMEOUT)
    group.rebalance()
    assert causes(recording) == [cause("poll-interval", "c1", reason=JAVAS_POLL_TIMEOUT)]


@every_protocol
@pytest.mark.parametrize(
    ("stalled_ms", "expected"),
    [
        (REBALANCE_TIMEOUT_MS // 2, cause("left", "c1")),
        (REBALANCE_TIMEOUT_MS, cause("poll-interval", "c1", inferred=True)),
        (REBALANCE_TIMEOUT_MS * 2, cause("left", "c1")),
    ],
)
def test_a_leave_after_a_stall_of_about_the_poll_interval_is_a_missed_poll(
    recording, group, pair, stalled_ms, expected
):
    _, c1 = pair
    c1.fetching = set()
    recording.wait(stalled_ms)
    c1.leave()
    group.rebalance()
    assert causes(recording) == [expected]


@every_protocol
def test_a_member_that_comes_back_after_a_longer_stall_had_missed_its_poll(recording, group, pair):
    _, c1 = pair
    c1.fetching = set()
    recording.wait(REBALANCE_TIMEOUT_MS * 2)
    c1.leave()
    group.rebalance()
    recording.wait(10_000)
    group.rebalance(c1)
    assert causes(recording) == [cause("poll-interval", "c1", inferred=True), cause("joined", "c1")]


@classic_protocols
def test_a_member_that_heartbeats_and_does_not_rejoin_in_time_is_lost_too(recording, group, pair):
    c0, c1 = pair
    join = c0.send_join()
    for _ in range(10):
        c1.heartbeat("REBALANCE_IN_PROGRESS")
        recording.wait(REBALANCE_TIMEOUT_MS // 10)
    group.remove(c1)
    group.complete({c0: join}, {c0: range(6)})
    (rebalance,) = later_rebalances(recording)
    assert rebalance["also"] == [cause("poll-interval", "c1", inferred=True)]
    assert rebalance["slowest"] == {"member": "c1", "ms": REBALANCE_TIMEOUT_MS}


@pytest.mark.parametrize(
    ("protocol", "error"),
    [
        ("eager", "UNKNOWN_MEMBER_ID"),
        ("cooperative", "ILLEGAL_GENERATION"),
        ("consumer", "FENCED_MEMBER_EPOCH"),
    ],
)
def test_a_fenced_member_is_linked_to_its_fault(recording, group, pair, error):
    _, c1 = pair
    fault = recording.fault(c1, api="heartbeat", error=error, times=1)
    c1.heartbeat(error, fault)
    c1.generation, c1.owned = 0, []
    group.rebalance(c1)
    assert causes(recording) == [cause("fenced", "c1", fault=fault)]


@kip_848
def test_a_member_that_does_not_revoke_in_time_was_fenced(recording, group, pair):
    c0, c1 = pair
    c2 = group.add("c2")
    c2.exchange(2, [])
    c0.exchange(2)
    c1.exchange(1, [3])
    c0.heartbeats = c2.heartbeats = True
    recording.wait(REBALANCE_TIMEOUT_MS)
    c1.heartbeat("UNKNOWN_MEMBER_ID")
    group.remove(c1)
    group.generation = 2
    group.rebalance()
    (rebalance,) = later_rebalances(recording)
    assert rebalance["also"] == [cause("fenced", "c1", inferred=True)]


@classic_protocols
@pytest.mark.parametrize("old_one_runs", [False, True])
def test_a_static_member_that_is_replaced_counts_only_if_the_old_one_runs(
    recording, group, old_one_runs
):
    old = group.add("old", instance_id="s0")
    group.rebalance(old)
    recording.wait(20_000)
    if not old_one_runs:
        old.exit()
    group.remove(old)
    group.generation -= 1
    group.rebalance(group.add("new", instance_id="s0"))
    if old_one_runs:
        old.heartbeat("FENCED_INSTANCE_ID")
    assert causes(recording) == ([cause("fenced", "s0")] if old_one_runs else [])


@classic_protocols
def test_the_old_static_member_may_be_fenced_before_its_twin_is_answered(recording, group):
    old = group.add("old", instance_id="s0")
    group.rebalance(old)
    recording.wait(20_000)
    group.remove(old)
    group.generation -= 1
    twin = group.add("new", instance_id="s0")
    join = twin.send_join()
    old.heartbeat("FENCED_INSTANCE_ID")
    group.complete({twin: join}, {twin: old.owned})
    assert causes(recording) == [cause("fenced", "s0")]


@every_protocol
def test_a_new_subscription(recording, group, pair):
    _, c1 = pair
    c1.topics = ["orders", "refunds"]
    group.rebalance(c1)
    assert causes(recording) == [cause("subscription", "c1")]


@classic_protocols
def test_new_metadata_in_the_java_clients_words(recording, group, pair):
    reason = "cached metadata has changed from (version1) to (version2)"
    group.rebalance(pair[0], reason)
    assert causes(recording) == [cause("metadata", "c0", reason=reason)]


@every_protocol
def test_added_partitions(recording, group, pair):
    group.partitions = 8
    recording.topic("orders", 8)
    group.rebalance(pair[0])
    rejoiner = "c0" if group.protocol in CLASSIC else None
    assert causes(recording) == [cause("metadata", rejoiner, inferred=True)]


@kip_848
@pytest.mark.parametrize("change", ["replicas", "leader"])
def test_a_change_in_the_cluster_that_is_heard_of_just_after_its_rebalance(
    recording, group, pair, change
):
    group.rebalance()
    recording.wait(3000)
    if change == "replicas":
        recording.topic("orders", 6, replicas="2;2;2;2;2;2")
    else:
        pair[0].send("Fetch").forward().answer("NOT_LEADER_OR_FOLLOWER").deliver()
    assert causes(recording) == [cause("metadata", inferred=True)]


def move_coordinator(members):
    for member in members:
        member.heartbeat("NOT_COORDINATOR")
        member.close()
        member.reconnect(broker=2)


@every_protocol
def test_a_member_that_starts_over_at_a_new_coordinator(recording, group, pair):
    _, c1 = pair
    move_coordinator(pair)
    c1.generation, c1.owned = 0, []
    group.rebalance(c1)
    assert causes(recording) == [cause("coordinator-moved", "c1", inferred=True)]


@every_protocol
def test_a_coordinators_move_alone_is_no_rebalance(recording, pair):
    move_coordinator(pair)
    assert causes(recording) == []
    assert [each["broker"] for each in recording.report()["groups"][0]["coordinators"]] == [1, 2]


@classic_protocols
def test_a_rejoin_by_choice_quotes_the_reason(recording, group, pair):
    group.rebalance(pair[0], "to spread the load")
    assert causes(recording) == [cause("requested", "c0", reason="to spread the load")]


@classic_protocols
def test_a_rejoin_on_a_faked_error_names_the_fault(recording, group, pair):
    _, c1 = pair
    fault = recording.fault(c1, api="Heartbeat", error="REBALANCE_IN_PROGRESS", times=1)
    c1.heartbeat("REBALANCE_IN_PROGRESS", fault)
    group.rebalance(c1)
    assert causes(recording) == [cause("requested", "c1", fault=fault)]


@classic_protocols
def test_a_rejoin_that_yields_the_same_generation_is_no_rebalance(recording, group, pair):
    c0, c1 = pair
    c1.send_join().answer(GenerationId=1, Leader=c0.id, MemberId=c1.id).deliver()
    c1.send("SyncGroup", GenerationId=1).forward().answer().deliver()
    assert causes(recording) == []


@every_protocol
def test_a_rebalance_that_nothing_seen_explains(recording, group, pair):
    group.rebalance()
    assert causes(recording) == [cause("unknown")]


@classic_protocols
def test_a_member_that_goes_before_its_session_is_over_went_for_no_known_reason(
    recording, group, pair
):
    group.remove(pair[1])
    group.rebalance()
    assert causes(recording) == [cause("unknown", "c1", inferred=True)]


@every_protocol
def test_members_that_come_or_go_meanwhile_are_listed_beside_the_cause(recording, group, pair):
    pair[1].leave()
    recording.now_ms += 10
    group.join("c2")
    (rebalance,) = later_rebalances(recording)
    assert (rebalance["cause"], rebalance["also"]) == (cause("left", "c1"), [cause("joined", "c2")])


@classic_protocols
def test_the_slowest_member_is_the_one_that_the_group_waited_for(recording, group, pair):
    c0, c1 = pair
    first = c0.send_join()
    recording.wait(1500)
    group.complete({c0: first, c1: c1.send_join()}, {c0: c0.owned, c1: c1.owned})
    (rebalance,) = later_rebalances(recording)
    assert rebalance["slowest"] == {"member": "c1", "ms": 1500}


def test_many_groups_stay_apart_and_the_text_tells_the_troubled_one_first(recording):
    groups = [recording.group(PROTOCOLS[number % 3], f"group-{number}") for number in range(10)]
    pairs = [each.join(f"{each.name}-a", f"{each.name}-b") for each in groups]
    recording.wait(20_000)
    kill = pairs[7][0].kill("evict")
    groups[7].rebalance()
    recording.wait(10_000)
    told = {
        group["id"]: [each["cause"] for each in group["rebalances"][1:]]
        for group in recording.report()["groups"]
    }
    calm = {each.name: [] for each in groups}
    assert told == calm | {"group-7": [cause("evicted", "group-7-a", fault=kill)]}
    text = kafault("report", recording.path).stdout
    assert re.search(r"^Group (\S+)", text, re.MULTILINE)[1] == "group-7"
    assert "2 more groups are left out" in text
