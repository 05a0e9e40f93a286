"""The worked examples of docs/examples.md that no other test shows. Each prints its figures."""

import shutil

import pytest

from support.clients import await_reading
from support.journal import Journal
from support.reports import member_named, only_group
from support.streams import start_instance
from support.topics import Feeder, Topic, configure_group, direct, unique
from support.waiting import now_ms, until
from support.wire import call

RACKS = {"c0": "az-1", "c1": "az-2", "c2": "az-3"}


def test_a_sticky_group_loses_a_member_and_gets_it_back_beside_another_group(remote, fleet, group):
    journal = Journal(remote())
    members = fleet(journal.remote.bootstrap, "java", assignor="sticky")
    bystander = members.start("audit", group=unique("audit"))
    c0, c1, c2 = (members.start(name) for name in RACKS)
    await_reading([bystander], 6)
    before = journal.settle(c0, c1, c2)
    journal.remote.kill("c2", "disconnect")
    loss = journal.settle(c0, c1)
    journal.remote.revive()
    comeback = journal.settle(c0, c1, c2)
    report = journal.remote.stop()

    told, other = sorted(report["groups"], key=lambda each: each["id"] != group)
    journal.assert_ownership_matches(told)
    assert loss.causes(told) + comeback.causes(told) == [
        ("session-expired", "c2"),
        ("joined", "c2"),
    ]
    assert {each["partition"] for each in loss.rebalances(told)[0]["moved"]} == before.owned["c2"]
    assert len(comeback.rebalances(told)[0]["moved"]) == 2
    assert len(other["rebalances"]) == len(bystander.of_kind("assigned")) == 1


@pytest.mark.parametrize(
    ("racks", "local"), [("unknown to the assignor", 2), ("known", 6), ("one falsified", 4)]
)
def test_rack_locality_with_three_racks(remote, fleet, racks, local):
    if racks == "unknown to the assignor":
        # Only the report learns them: with one replica, a rack in a Fetch steers nothing.
        faults = [f"client_rack={rack} api=Fetch member={name}" for name, rack in RACKS.items()]
    else:
        faults = ["rack=az-2 broker=1"] * (racks == "one falsified")
    journal = Journal(remote(*(word for each in faults for word in ("-f", each))))
    started = fleet(journal.remote.bootstrap, "java")
    knows = racks != "unknown to the assignor"
    step = journal.settle(
        *(
            started.start(name, {"client.rack": rack} if knows else {})
            for name, rack in RACKS.items()
        )
    )
    locality = only_group(journal.remote.stop())["rack_locality"]

    in_own_rack = sum(
        f"az-{each % 3 + 1}" == RACKS[name] for name in RACKS for each in step.owned[name]
    )
    print(racks, step.owned, locality)
    assert locality["partitions"] == pytest.approx(in_own_rack / 6, abs=0.001)
    assert in_own_rack == local


def test_a_rewritten_rack_steers_fetches_to_a_follower(remote, fleet, cluster):
    topic = Topic.create(cluster, partitions=6, replicas=3)
    with Feeder(topic):
        through = remote("-f", "client_rack=az-3")
        c0 = fleet(through.bootstrap, "java", topic=topic.name).start("c0")
        await_reading([c0], 6)
        until(lambda: len(c0.of_kind("record")) > 600, "some records")
        await_reading([c0], 6, after_ms=now_ms())
    locality = only_group(through.stop())["rack_locality"]

    brokers = {each["connection"]: each["broker"] for each in through.proxy.events("fetcher")}
    activities = (
        each for line in through.proxy.events("progress") for each in line.get("connections", ())
    )
    print(locality)
    assert {brokers[each["connection"]] for each in activities if each.get("fetched_bytes")} == {3}
    assert locality == {"partitions": 1, "bytes": 1}


@pytest.mark.disrupts
def test_replicas_that_really_move_rebalance_a_rack_aware_kip_848_group(
    remote, fleet, cluster, busy_topic
):
    journal = Journal(remote())
    # librdkafka can stay with the old leader for good here: see old-leader in test_incidents.py.
    started = fleet(journal.remote.bootstrap, "java", assignor="server")
    settings = {"group.remote.assignor": "rack", "metadata.max.age.ms": 500}
    members = [
        started.start(name, settings | {"client.rack": rack}) for name, rack in RACKS.items()
    ]
    before = journal.settle(*members)
    assert before.owned == {"c0": {0, 3}, "c1": {1, 4}, "c2": {2, 5}}
    # A move adds a replica and then removes one, and each is a rebalance. Taken at once, the two
    # changes can pass through the proxy as one, which explains only the first rebalance.
    for replicas in ([1, 2], [2]):
        journal.remote.run("so_far = #group:rebalances()")
        moved = {
            "Name": busy_topic.name,
            "Partitions": [{"PartitionIndex": 0, "Replicas": replicas}],
        }
        call(direct(cluster.brokers[0]), "AlterPartitionReassignments", 0, Topics=[moved])
        journal.remote.run("""
            group:await_rebalance { after = so_far, within = "60s" }
            local function has_cause() return group:rebalances()[so_far + 1].cause.inferred end
            kf.await(has_cause, { what = "its cause", within = "60s" })
        """)
    until(lambda: 0 in members[1].owned(), "the partition to follow its replica")
    after = journal.settle(*members)
    told = only_group(journal.remote.stop())

    journal.assert_ownership_matches(told)
    assert after.causes(told) == [("metadata", None)] * 2
    moved = [each for one in after.rebalances(told) for each in one["moved"]]
    assert [(each["partition"], each["from"], each["to"]) for each in moved] == [(0, "c0", "c1")]
    assert told["rack_locality"]["partitions"] == 1


def test_a_streams_cold_start_restores_nothing_unless_its_state_is_forgotten(
    proxy, fleet, cluster, group, tmp_path, request
):
    # Both must have joined before the first assignment.
    configure_group(cluster, group, {"streams.initial.rebalance.delay.ms": 3000})
    topic = Topic.create(cluster, partitions=4)
    topic.fill(1000)
    through = proxy()
    started = fleet(
        through.bootstrap, "java", "stream", topic=topic.name, assignor="server", persistent=True
    )

    def run(through, until_done):
        both = [start_instance(started, tmp_path, number) for number in range(2)]
        until(
            lambda: [len(each.owned()) for each in both] == [2, 2] and until_done(both), "the tasks"
        )
        served = {
            partition: f"host-{n}:8080" for n, each in enumerate(both) for partition in each.owned()
        }
        at_ms = now_ms()
        for each in both:
            each.tell("stop")
        until(lambda: all(each.of_kind("closed") for each in both), "both to close")
        told = only_group(through.stop())
        spans = (
            each
            for each in told["ownership"]
            if each["from_ms"] <= at_ms < (each["to_ms"] or at_ms + 1)
        )
        assert served == {
            each["partition"]: member_named(told, each["member"])["application_server"]
            for each in spans
        }
        return served, sum(event["count"] for each in both for event in each.of_kind("restored"))

    def restart(*options):
        return run(
            proxy("-l", through.bootstrap, *options),
            lambda both: sum(len(each.of_kind("restored")) for each in both) >= 4,
        )

    homes, _ = run(through, lambda both: sum(len(each.of_kind("record")) for each in both) == 1000)
    assert restart() == (homes, 0)

    rounds = []
    while len(rounds) < (10 if request.config.getoption("--matrix") else 1) or not any(rounds):
        assert len(rounds) < 20
        # Told of no state, the assignor goes by process ids, and would make one choice forever.
        for each in tmp_path.glob(f"i?/{group}/kafka-streams-process-metadata"):
            each.unlink()
        served, restored = restart(
            "-s", "streams-forget-state", "-a", "members=2", "-a", f"group={group}"
        )
        assert restored == 250 * sum(served[each] != homes[each] for each in served)
        rounds.append(restored)
        # An instance keeps the state of a task that it has lost, and would not restore it again.
        for partition, server in served.items():
            other = 1 - int(server[len("host-")])
            shutil.rmtree(tmp_path / f"i{other}" / group / f"0_{partition}", ignore_errors=True)
        homes = served
    print("restored:", rounds)
