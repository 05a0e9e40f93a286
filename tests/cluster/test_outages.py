"""Brokers taken away, directions cut and members' racks, judged by what clients saw."""

import select

import pytest

from support.clients import await_reading
from support.reports import causes, findings, only_group, rebalances_after
from support.routes import brokers_of, coordinator_address, node_address
from support.topics import Topic, direct, poll_cluster
from support.waiting import now_ms, until
from support.wire import Wire, call, is_refused

# Each ListGroups that a test sends is a cue for the script's next step.
CUES = """
    local cues = kf.rule { api = "ListGroups", member = "cue" }
    local function cue(name) cues:await_hit { hits = cues:hits() + 1 } kf.log(name) end
"""


def cue(through, address, name):
    with Wire(address, "cue") as wire:
        wire.send("ListGroups", 0)
        through.await_line(f"script.lua: {name}")


def test_a_rack_of_brokers_is_reset_and_refused_until_it_is_back(proxy, script, cluster):
    path = script(f"""{CUES}
        cues:await_hit()
        local brokers = kf.brokers(kf.rack_of(2))
        local outage = kf.outage {{ broker = brokers[1] }}
        kf.log("away", #brokers, kf.rack_of(2), kf.rack_of(9))
        cue "back"
        outage:remove()
    """)
    through = proxy("-s", path)
    one, two = (node_address(through.bootstrap, node) for node in (1, 2))
    with Wire(two) as idle:
        idle.call("ApiVersions", 0)
        cue(through, one, f"away 1 {cluster.brokers[1].rack} nil")
        assert idle.is_closed()
    assert (is_refused(one), is_refused(two)) == (False, True)
    cue(through, one, "back")
    assert not is_refused(two)


def test_the_bootstrap_port_turns_to_the_broker_that_is_left(proxy):
    through = proxy("-f", "outage=1 optional", "-f", "outage=2 optional")
    assert [is_refused(through.bootstrap) for _ in range(3)][-1] is False
    assert len(brokers_of(through.bootstrap)) == 3


@pytest.mark.parametrize("direction", ["requests", "responses", "both"])
def test_a_cut_keeps_one_direction_back_and_then_passes_it_in_order(
    proxy, script, topic, direction
):
    path = script(f"""{CUES}
        cues:await_hit()
        local cut = kf.outage {{ broker = 1, member = "c0", cut = "{direction}" }}
        cut:await_hit()
        kf.log "cut"
        cut:await_hit {{ hits = 3 }}
        kf.log "both came"
        cue "healed"
        cut:remove()
    """)
    through = proxy("-s", path)
    address = node_address(through.bootstrap, 1)
    with Wire(address, "c0") as wire:
        wire.call("ApiVersions", 0)
        # This fetch is at the broker before the cut, and is answered during it.
        wire.send("Fetch", 12, **topic.fetch_fields([3], wait_ms=50000))
        cue(through, address, "cut")
        for value in (b"first", b"second"):
            wire.send("Produce", 9, **topic.produce_fields(value))
        through.await_line("both came")
        call(direct(topic.cluster.brokers[0]), "Produce", 9, **topic.produce_fields(b"x", [3], -1))
        if direction == "requests":
            assert wire.receive()["Responses"][0]["Partitions"][0]["Records"]
        if direction == "responses":
            poll_cluster(lambda: topic.end_offset(0) == 2, "both records")
        else:
            assert topic.end_offset(0) == 0
        assert not select.select([wire.socket], [], [], 0)[0]
        cue(through, address, "healed")
        answers = [wire.receive() for _ in range(len(wire.awaited))]
    offsets = [each["Responses"][0]["PartitionResponses"][0]["BaseOffset"] for each in answers[-2:]]
    assert offsets == [0, 1]


@pytest.mark.parametrize("assignor", ["cooperative", "server"])
def test_a_member_without_its_coordinator_is_expelled_and_returns(
    proxy, script, consumers, cluster, group, assignor
):
    path = script(f"""{CUES}
        cues:await_hit()
        local group = kf.group "{group}"
        local outage = kf.outage {{ broker = "coordinator", member = group:member "c0" }}
        kf.log("away", group:coordinator())
        cue "back"
        outage:remove()
    """)
    through = proxy("-s", path)
    victim, other = consumers(through, "confluent", names=["c0", "c1"], assignor=assignor)
    await_reading([victim, other], 6)
    port = coordinator_address(direct(cluster.brokers[0]), group).rpartition(":")[2]
    (node,) = (n for n, each in enumerate(cluster.brokers, 1) if each.port == int(port))
    cue(through, through.bootstrap, f"away {node}")
    await_reading([other], 6, after_ms=now_ms())
    assert not other.of_kind("lost", "error")
    cue(through, through.bootstrap, "back")
    back_ms = now_ms()
    until(lambda: victim.of_kind("lost"), "the victim to notice")
    await_reading([victim, other], 6, after_ms=back_ms)
    report = through.stop()
    cut = {each["connection"] for each in through.events("close") if each["reason"] == "fault"}
    brokers = {
        each.get("broker") for each in through.events("connect") if each["connection"] in cut
    }
    assert brokers - {None} == {node}
    outage_ms = report["faults"][1]["first_hit_ms"]
    expiry = rebalances_after(only_group(report), outage_ms)[0]
    assert (causes([expiry]), expiry["cause"]["fault"]) == ([("session-expired", "c0")], 2)


def test_a_member_in_librdkafkas_default_reconnect_backoff_is_not_blamed(proxy, script, consumers):
    path = script(f"""{CUES}
        cues:await_hit()
        local outage = kf.outage {{ broker = 1 }}
        kf.sleep "8s"
        outage:remove()
        kf.log "back"
    """)
    through = proxy("-s", path, "--settle", "3s")
    default = {"reconnect.backoff.max.ms": 10_000}
    member = consumers(through, "confluent", ["c0"], settings=default, session_ms=45_000)
    await_reading(member, 6)
    cue(through, through.bootstrap, "back")
    await_reading(member, 6, after_ms=now_ms())
    assert findings(through.stop(), through.recording) == {}


def test_a_rewritten_client_rack_steers_fetches_to_a_follower(proxy, cluster):
    topic = Topic.create(cluster, partitions=1, replicas=3)
    through = proxy("-f", f"client_rack={cluster.brokers[2].rack} member=c0")
    address = node_address(through.bootstrap, 1)
    call(address, "Produce", 9, **topic.produce_fields(b"x", acks=-1))

    def preferred(client_id):
        with Wire(address, client_id) as wire:
            fetched = wire.call("Fetch", 12, **topic.fetch_fields())
        return fetched["Responses"][0]["Partitions"][0]["PreferredReadReplica"]

    poll_cluster(lambda: preferred("c0") == 3, "the follower to be offered")
    assert preferred("c1") == -1


def test_the_coordinator_takes_a_kip_848_members_new_rack(proxy, script, consumers, cluster, group):
    path = script(
        f'local group = kf.group "{group}"'
        + """
        group:await_stable { members = 2 }
        group:member("c0"):set_rack { rack = "az-9" }
    """
    )
    settings = {"client.rack": "az-true"}
    through = proxy("-s", path)
    both = consumers(through, "confluent", ["c0", "c1"], settings=settings, assignor="server")
    await_reading(both, 6)
    address = coordinator_address(direct(cluster.brokers[0]), group)

    def racks():
        (described,) = call(address, "ConsumerGroupDescribe", 0, GroupIds=[group])["Groups"]
        return {each["ClientId"]: each["RackId"] for each in described["Members"]}

    poll_cluster(lambda: racks() == {"c0": "az-9", "c1": "az-true"}, "the new rack")
