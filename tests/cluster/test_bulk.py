"""Large runs of records, which on Linux go through pipes, arrive as they were sent."""

import random
import socket

import pytest
from confluent_kafka import Producer

from support.clusters import TLS, behind_traps
from support.routes import node_address
from support.topics import Topic, direct
from support.waiting import PATIENCE
from support.wire import Wire, call

SIZES = (700_000, 10, 65_000, 66_000, 300_000, 900_000)
# Each makes the proxy need the bytes after all, at another point of their way.
FAULTS = {
    "none": (),
    "delay": ("-f", "api=Produce delay=20ms", "-f", "api=Fetch on=response delay=20ms"),
    "set": ("-f", "api=Produce set=TimeoutMs:9000", "-f", "api=Fetch on=response set=SessionId:0"),
}


def payload(number, size):
    return random.Random(number).randbytes(size)


def records_of(response):
    return {
        each["PartitionIndex"]: each["Records"] for each in response["Responses"][0]["Partitions"]
    }


def produce(bootstrap, topic, partitions):
    settings = {"bootstrap.servers": bootstrap, "linger.ms": 0, "log_level": 0}
    producer = Producer(settings)
    for partition, size in zip(partitions, SIZES, strict=False):
        producer.produce(topic.name, payload(partition, size), partition=partition)
    assert producer.flush(PATIENCE) == 0


@pytest.fixture
def wide(cluster):
    """A topic, and six of its partitions that broker 1 leads."""
    topic = Topic.create(cluster, partitions=len(SIZES) * cluster.size)
    return topic, range(0, topic.partitions, cluster.size)


@pytest.mark.parametrize("fault", [*FAULTS, "slicer"])
def test_records_arrive_whole_both_ways(controlled, cluster, wide, fault):
    topic, partitions = wide
    through, control = controlled(*FAULTS.get(fault, ()))
    for stream in ("upstream", "downstream") if fault == "slicer" else ():
        slices = {"average_size": 100_000, "size_variation": 50_000}
        control.post("/proxies/kafka/toxics", type="slicer", stream=stream, attributes=slices)
    produce(through.bootstrap, topic, partitions)

    fields = topic.fetch_fields(partitions)
    stored = records_of(call(direct(cluster.brokers[0]), "Fetch", 17, **fields))
    assert all(
        payload(each, size) in stored[each] for each, size in zip(partitions, SIZES, strict=True)
    )
    with Wire(node_address(through.bootstrap, 1)) as wire:
        for version in (17, 11, 17):
            assert records_of(wire.call("Fetch", version, **fields)) == stored
    assert all(each["hits"] for each in through.stop()["faults"])


def test_an_address_that_follows_spliced_records_is_rewritten(proxy, cluster, wide):
    topic, partitions = wide
    through = proxy()
    produce(cluster.bootstrap, topic, partitions)
    # Broker 1 must have led the partition, to know it well enough to name its new leader.
    topic.move_leader(1, 1)
    topic.move_leader(1, 2)
    response = call(
        node_address(through.bootstrap, 1), "Fetch", 17, **topic.fetch_fields([*partitions, 1])
    )

    (endpoint,) = response["NodeEndpoints"]
    assert f"{endpoint['Host']}:{endpoint['Port']}" == node_address(through.bootstrap, 2)
    fetched = records_of(response)
    assert all(
        payload(each, size) in fetched[each] for each, size in zip(partitions, SIZES, strict=True)
    )


def test_slow_readers_get_their_own_bytes_when_pipes_run_out(proxy, cluster, wide):
    topic, partitions = wide
    through = proxy()
    produce(cluster.bootstrap, topic, partitions)
    stored = records_of(
        call(direct(cluster.brokers[0]), "Fetch", 17, **topic.fetch_fields(partitions))
    )
    address = node_address(through.bootstrap, 1)
    asked = [random.Random(number).sample(partitions, 4) for number in range(40)]
    wires = [Wire(address) for _ in asked]
    for wire, own in zip(wires, asked, strict=True):
        wire.socket.sendall(
            b"".join(wire.frame("Fetch", 17, **topic.fetch_fields(own)) for _ in range(3))
        )
    for wire, own in zip(wires, asked, strict=True):
        with wire:
            for _ in range(3):
                assert records_of(wire.receive()) == {each: stored[each] for each in own}
    through.stop()


def test_a_client_that_breaks_off_in_its_records_leaves_nothing_for_the_next(proxy, wide):
    topic, _ = wide
    through = proxy()
    address = node_address(through.bootstrap, 1)
    fields = topic.produce_fields(payload(0, 200_000))
    for number in range(40):
        with Wire(address) as wire:
            wire.call("ApiVersions", 0)
            wire.socket.sendall(wire.frame("Produce", 9, **fields)[: 100_000 + number])
            wire.socket.shutdown(socket.SHUT_WR)
            assert wire.is_closed()
    # The broker checks each batch's checksum.
    (result,) = call(address, "Produce", 9, **fields)["Responses"][0]["PartitionResponses"]
    assert (result["ErrorCode"], result["BaseOffset"]) == (0, 0)
    through.stop()


def test_records_pass_through_tls_on_either_side(serve, cluster, pki, wide):
    topic, partitions = wide
    produce(cluster.bootstrap, topic, partitions)
    fields = topic.fetch_fields(partitions)
    stored = records_of(call(direct(cluster.brokers[0]), "Fetch", 17, **fields))
    with behind_traps(cluster, TLS) as upstream:
        inner = serve(
            *upstream,
            "--upstream-ca",
            pki / "ca.pem",
            "--tls-cert",
            pki / "proxy.pem",
            "--tls-key",
            pki / "proxy.key",
        )
        outer = serve("-b", inner.bootstrap, "--upstream-ca", pki / "ca.pem")
        with Wire(node_address(outer.bootstrap, 1)) as wire:
            for _ in range(3):
                assert records_of(wire.call("Fetch", 17, **fields)) == stored
        produce(outer.bootstrap, topic, partitions)
        assert topic.end_offset(partitions[-1]) == 2
