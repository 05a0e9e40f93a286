"""What rebalances cost, held to what the consumers read."""

import collections

import pytest

from support.clients import await_reading, await_sharing
from support.journal import Journal
from support.matrix import in_matrix
from support.reports import only_group
from support.routes import committed_offset
from support.topics import Feeder, Topic, poll_cluster
from support.waiting import now_ms, until


@pytest.mark.parametrize("commits", ["seldom", in_matrix("each record")])
def test_records_read_again_after_a_kill(remote, fleet, cluster, group, commits):
    topic = Topic.create(cluster, partitions=2)
    through = remote()
    members = fleet(through.bootstrap, "confluent", assignor="cooperative", topic=topic.name)
    options = {"commit_each": commits != "seldom"}
    c0, c1 = (
        members.start(each, {"auto.commit.interval.ms": 600000}, **options) for each in ("c0", "c1")
    )
    await_sharing([c0, c1], 2)
    (partition,) = c1.owned()
    topic.fill(200)
    until(lambda: len(c1.of_kind("record")) == 100, "the records")
    if commits != "seldom":
        poll_cluster(
            lambda: committed_offset(cluster, group, topic, partition) == 100, "the commit"
        )
    # Only a later fetch shows what an answer held.
    through.run('kf.rule { api = "Fetch", member = "c1", times = 1 }:await_hit()')
    through.kill("c1", "disconnect")
    until(lambda: len(c0.owned()) == 2, "the takeover")
    topic.fill(2)

    def taken_over():
        return [each["offset"] for each in c0.of_kind("record") if each["partition"] == partition]

    until(lambda: 100 in taken_over(), "the catching up")
    rebalance = only_group(through.stop())["rebalances"][-1]

    assert len(taken_over()) - 1 == rebalance["reread"] == (100 if commits == "seldom" else 0)
    assert rebalance["reread"] == sum(each["reread"] for each in rebalance["paused"])


@pytest.mark.parametrize("assignor", ["cooperative", in_matrix("server")])
def test_a_seventh_consumer_is_idle(remote, fleet, assignor):
    through = remote()
    members = fleet(through.bootstrap, "confluent", assignor=assignor)
    six = [members.start(f"c{number}") for number in range(6)]
    Journal(through).settle(*six)
    seventh = members.start("c6")
    through.await_stable(7)
    await_reading(six, 6, after_ms=now_ms())
    group = only_group(through.stop())
    assert not seventh.owned()
    assert "c6" in [each["member"] for each in group["idle"]]
    assert (group["rebalances"][-1]["moved"], group["rebalances"][-1]["fewest_moves"]) == ([], 0)
    assert "Idle, with no partition:" in through.proxy.said


@pytest.mark.parametrize(("replicas", "local_share"), [in_matrix(1, 1 / 3), (3, 1)])
def test_rack_locality_follows_where_the_records_come_from(
    remote, fleet, cluster, replicas, local_share
):
    topic = Topic.create(cluster, partitions=6, replicas=replicas)
    feeder = Feeder(topic)
    through = remote()
    c0 = fleet(through.bootstrap, "confluent", topic=topic.name).start(
        "c0", {"client.rack": "az-2"}
    )
    await_reading([c0], 6)
    until(
        lambda: (
            min(collections.Counter(e["partition"] for e in c0.of_kind("record")).values()) > 100
        ),
        "records",
    )
    feeder.stop()
    locality = only_group(through.stop())["rack_locality"]
    assert locality["partitions"] == pytest.approx(local_share, abs=0.001)
    assert locality["bytes"] == pytest.approx(local_share, abs=0.1)
