"""Each kind of cause, brought about in real groups, and what the report says it could not see."""

import pytest

from kafka_cluster import free_ports
from support.clients import Consumer, await_reading
from support.journal import Journal
from support.matrix import in_matrix
from support.reports import (
    assert_passes,
    causes,
    check_named,
    findings,
    member_named,
    only_group,
    owned_by,
    rebalances_after,
)
from support.routes import await_commit, move_coordinator
from support.topics import Topic
from support.waiting import now_ms, until

POLL_INTERVAL_MS = 4000


@pytest.fixture
def pair(remote, fleet):
    """A group of c0 and c1 that has settled, with the journal and the fleet."""

    def start(library, assignor, settings=(), **options):
        journal = Journal(remote())
        members = fleet(journal.remote.bootstrap, library, assignor=assignor, **options)
        c0 = members.start("c0", settings)
        journal.settle(c0)
        c1 = members.start("c1", settings)
        journal.settle(c0, c1)
        return journal, members, c0, c1

    return start


def finish(journal):
    report = journal.remote.stop()
    assert_passes(report, journal.remote.proxy.recording)
    journal.assert_ownership_matches(only_group(report))
    return only_group(report)


def await_rebalance(journal, action):
    journal.remote.run("before = #group:rebalances()")
    action()
    journal.remote.run('group:await_rebalance { after = before, within = "60s" }')


def await_assignment(journal, topic):
    """A leader that had not yet heard of a topic assigns it in a later rebalance."""
    is_owned = f'function() return group:owner("{topic.name}", 0) end'
    journal.remote.run(f'kf.await({is_owned}, {{ within = "60s" }})')
    journal.remote.await_stable(2)


@pytest.mark.parametrize(
    ("library", "assignor"),
    [
        ("java", "range"),
        in_matrix("java", "server"),
        in_matrix("confluent", "cooperative"),
        ("confluent", "server"),
    ],
)
def test_a_missed_poll_is_told_from_a_close(pair, library, assignor):
    settings = {"max.poll.interval.ms": POLL_INTERVAL_MS}
    journal, _, c0, c1 = pair(library, assignor, settings)
    await_rebalance(journal, lambda: c1.tell("stall", ms=POLL_INTERVAL_MS + 3000))
    stall = journal.settle(c0, c1)
    c1.stop()
    close = journal.settle(c0)
    group = finish(journal)

    cause = stall.rebalances(group)[0]["cause"]
    assert (cause["kind"], cause["member"]) == ("poll-interval", "c1")
    says_why = (library, assignor) == ("java", "range")
    assert cause["inferred"] != says_why
    assert ("poll timeout has expired" in (cause["reason"] or "")) == says_why
    assert close.causes(group) == [("left", "c1")]


def test_a_rejoin_by_choice_quotes_the_reason_and_names_the_slowest_member(pair):
    journal, _, c0, c1 = pair("java", "range")
    journal.remote.run('kf.rule { api = "JoinGroup", member = "c1", delay = "1500ms", times = 1 }')
    await_rebalance(journal, lambda: c0.tell("rejoin", reason="to spread the load"))
    step = journal.settle(c0, c1)
    (rebalance,) = step.rebalances(finish(journal))
    assert rebalance["cause"] == {
        "kind": "requested",
        "member": "c0",
        "inferred": False,
        "fault": None,
        "outage": False,
        "reason": "to spread the load",
    }
    assert rebalance["slowest"]["member"] == "c1"
    assert 1500 <= rebalance["slowest"]["ms"] <= rebalance["end_ms"] - rebalance["start_ms"]
    asked = [(each["member"], each["api"]) for each in rebalance["calls"]]
    assert asked[0] == ("c0", "JoinGroup")
    assert {("c1", "Heartbeat"), ("c1", "JoinGroup"), ("c1", "SyncGroup")} <= set(asked)


@pytest.mark.parametrize(
    ("assignor", "error"),
    [in_matrix("cooperative", "ILLEGAL_GENERATION"), ("server", "FENCED_MEMBER_EPOCH")],
)
def test_a_fenced_member_is_linked_to_its_fault(pair, assignor, error):
    journal, _, c0, c1 = pair("confluent", assignor)
    journal.remote.run(
        f'kf.rule {{ api = "heartbeat", member = "c0", error = "{error}", times = 1 }}'
    )
    until(lambda: c0.of_kind("lost"), "the loss")
    step = journal.settle(c0, c1)
    rebalance = step.rebalances(finish(journal))[0]
    assert (causes([rebalance]), rebalance["cause"]["fault"]) == ([("fenced", "c0")], 2)
    assert {each["partition"] for each in rebalance["paused"]} >= set(
        c0.of_kind("lost")[0]["partitions"]
    )


@pytest.mark.parametrize(
    ("library", "assignor"), [("java", "cooperative"), in_matrix("confluent", "server")]
)
def test_a_new_subscription_and_added_partitions(pair, busy_topic, cluster, library, assignor):
    refresh = "metadata.max.age.ms" if library == "java" else "topic.metadata.refresh.interval.ms"
    journal, _, c0, c1 = pair(library, assignor, {refresh: 500})
    await_rebalance(journal, lambda: busy_topic.grow_to(8))
    journal.partitions = 8
    growth = journal.settle(c0, c1)
    other = Topic.create(cluster, partitions=1)
    c1.tell("subscribe", topics=[busy_topic.name, other.name])
    await_assignment(journal, other)
    group = finish(journal)

    assert [kind for kind, _ in growth.causes(group)] == ["metadata"]
    first, *later = causes(rebalances_after(group, growth.to_ms))
    assert first == ("subscription", "c1")
    assert {kind for kind, _ in later} <= {"metadata"}
    assert [each["member"] for each in group["ownership"] if each["topic"] == other.name] == ["c1"]


@pytest.mark.parametrize(
    ("assignor", "kind"), [in_matrix("range", "subscription"), ("server", "metadata")]
)
def test_a_new_topic_under_a_pattern(pair, busy_topic, cluster, assignor, kind):
    settings = {"topic.metadata.refresh.interval.ms": 500}
    journal, *_ = pair("confluent", assignor, settings, pattern=f"{busy_topic.name}.*")
    added = Topic.create(cluster, 2, name=f"{busy_topic.name}-2")
    await_assignment(journal, added)
    group = finish(journal)

    first, *later = (each for each, _ in causes(rebalances_after(group, journal.last_ms)))
    assert first == kind
    assert set(later) <= {kind, "metadata"}
    assert {each["partition"] for each in group["ownership"] if each["topic"] == added.name} == {
        0,
        1,
    }


@pytest.mark.disrupts
def test_a_coordinator_move_rebalances_only_clients_that_start_over(
    proxy, client, busy_topic, cluster
):
    through = proxy()
    members = {}
    for library, assignor in (("java", "range"), ("confluent", "server"), ("kafka-go", "range")):
        # A group's name decides its coordinator, and these differ by a multiple of three.
        group = f"{busy_topic.name}-{'adg'[len(members)]}"
        options = {
            "topic": busy_topic.name,
            "group": group,
            "assignor": assignor,
            "session_ms": 30000,
        }
        members[group] = Consumer(
            client(library, "consume", bootstrap=through.bootstrap, **options)
        )
        await_reading([members[group]], 6)
    moved_ms = now_ms()
    broker = move_coordinator(cluster, group)
    until(lambda: members[group].of_kind("assigned", after_ms=moved_ms), "kafka-go to start over")
    for name, member in members.items():
        await_reading([member], 6, after_ms=now_ms())
        await_commit(
            cluster,
            name,
            busy_topic,
            after=max(e["offset"] for e in member.of_kind("record") if e["partition"] == 0),
        )
    report = through.stop()

    for told in report["groups"]:
        later = [each for each in told["rebalances"] if each["start_ms"] >= moved_ms]
        assert len(later) == len(members[told["id"]].of_kind("assigned", after_ms=moved_ms))
        assert {each["cause"]["kind"] for each in later} <= {"coordinator-moved"}
        assert told["coordinators"][-1]["broker"] == broker != told["coordinators"][0]["broker"]
        assert owned_by(told, told["members"][-1]["name"]) == set(range(6))
    assert len(report["groups"]) == 3
    assert not findings(report, through.recording)


@pytest.mark.parametrize("assignor", ["range", "server"])
def test_a_proxy_that_starts_mid_life_says_so_and_blames_no_one(
    upstream, serve, remote, fleet, assignor
):
    # librdkafka 2.15 never learns of a new port for its coordinator.
    (low,) = free_ports(1)
    ports = ("--ports", f"{low}-{low + 20}")
    first = serve(*upstream, *ports)
    members = fleet(first.bootstrap, "confluent", assignor=assignor, session_ms=30000)
    c0, c1 = members.start("c0"), members.start("c1")
    await_reading([c0, c1], 6)
    first.kill()
    journal = Journal(remote("-l", first.bootstrap, *ports))
    journal.settle(c0, c1)
    c1.stop()
    leave = journal.settle(c0)
    report = journal.remote.stop()

    group = only_group(report)
    assert [each["kind"] for each in group["unseen"]] == ["started-mid-life"]
    assert causes(group["rebalances"]) == [("left", "c1")]
    moved = {each["partition"] for each in leave.rebalances(group)[0]["moved"]}
    assert moved == journal.steps[0].owned["c1"]
    assert leave.reported_ownership(group) == leave.owned
    assert not findings(report)
    assert "Not seen: the group had formed before" in journal.remote.proxy.said


@pytest.mark.parametrize(
    ("assignor", "first", "blind_spot"),
    [
        ("range", "inside", "bypassing-members"),
        in_matrix("range", "outside", "bypassing-leader"),
        ("server", "inside", "unseen-owners"),
    ],
)
def test_members_that_bypass_the_proxy_are_owned_up_to(
    remote, fleet, cluster, assignor, first, blind_spot
):
    through = remote("--settle", "1s")
    addresses = {"inside": through.bootstrap, "outside": cluster.bootstrap}
    members = {}
    for name in sorted(addresses, key=lambda each: each != first):
        members[name] = fleet(addresses[name], "confluent", assignor=assignor).start(name)
        await_reading(members.values(), 6)
    through.run('group:await_stable { calm = "4s", within = "60s" }')
    report = through.stop()

    group = only_group(report)
    assert [each["kind"] for each in group["unseen"]] == [blind_spot]
    assert owned_by(group, "inside") == members["inside"].owned(report["stop_ms"])
    assert not findings(report, through.proxy.recording)
    if blind_spot == "bypassing-members":
        assert member_named(group, "outside")["bypasses"]
        assert owned_by(group, "outside") == members["outside"].owned(report["stop_ms"])
        cause = group["rebalances"][-1]["cause"]
        assert (cause["kind"], cause["member"], cause["inferred"]) == ("joined", "outside", True)
    else:
        assert check_named(report, "all-assigned")["verdict"] == "skipped"
    if blind_spot == "unseen-owners":
        assert causes(group["rebalances"])[-1] == ("unknown", None)
