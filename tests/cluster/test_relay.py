"""With no fault armed, the proxy is invisible but for the addresses."""

import socket

import pytest

from kafka_cluster import free_ports
from support.clients import Consumer, await_reading
from support.kafault import FEW_FREED_BYTES_KEPT
from support.matrix import in_matrix
from support.reports import only_group
from support.routes import brokers_of, node_address
from support.topics import Topic, direct, poll_cluster, unique
from support.waiting import until
from support.wire import Wire, call


def leads_to(host, port, node, cluster_id):
    """From ApiVersions 5 a broker says whether it is the one that the client meant."""
    fields = {"ClientSoftwareName": "t", "ClientSoftwareVersion": "1", "ClusterId": cluster_id}
    return call(f"{host}:{port}", "ApiVersions", 5, NodeId=node, **fields)["ErrorCode"] == 0


def test_responses_name_the_proxy_and_the_faked_rack(proxy, topic, group):
    through = proxy("-f", "rack=az-9 broker=2")
    cluster_id = call(through.bootstrap, "Metadata", 12)["ClusterId"]
    led_by_2 = {"TopicId": topic.id, "Partitions": [{"PartitionIndex": 1}]}
    share = {"GroupId": group, "MemberId": "AAAAAAAAAAAAAAAAAAAAAg", "Topics": [led_by_2]}

    # Broker 1 must have led the partition, to know it well enough to name its new leader.
    topic.move_leader(1, 1)
    topic.move_leader(1, 2)
    with Wire(node_address(through.bootstrap, 1)) as wire:
        lists = {
            "ShareFetch": wire.call("ShareFetch", 1, MaxRecords=1, **share)["NodeEndpoints"],
            "Metadata": wire.call("Metadata", 13)["Brokers"],
            "DescribeCluster": wire.call("DescribeCluster", 2)["Brokers"],
            "FindCoordinator 3": [wire.call("FindCoordinator", 3, Key=group)],
            "FindCoordinator 6": wire.call("FindCoordinator", 6, CoordinatorKeys=[group])[
                "Coordinators"
            ],
            "Produce": wire.call("Produce", 13, **topic.produce_fields(b"x", [1]))["NodeEndpoints"],
            "Fetch": wire.call("Fetch", 18, **topic.fetch_fields([1]))["NodeEndpoints"],
        }
    for api, endpoints in lists.items():
        assert endpoints, api
        for endpoint in endpoints:
            node = endpoint.get("NodeId") or endpoint["BrokerId"]
            assert endpoint["Host"] == "127.0.0.1", api
            assert leads_to(endpoint["Host"], endpoint["Port"], node, cluster_id), api
            assert not leads_to(endpoint["Host"], endpoint["Port"], node % 3 + 1, cluster_id)
            rack = "az-9" if node == 2 else f"az-{node}"
            assert endpoint.get("Rack", rack) == rack, api


def test_everything_else_passes_byte_for_byte(proxy, topic, cluster):
    through = proxy()
    call(direct(cluster.brokers[0]), "Produce", 9, **topic.produce_fields(b"some value"))
    resource = {"ResourceType": 2, "ResourceName": topic.name, "ConfigurationKeys": None}
    calls = [
        ("ApiVersions", 0, {}),
        ("DescribeConfigs", 4, {"Resources": [resource]}),
        ("Heartbeat", 4, {"GroupId": "no such group", "MemberId": "m"}),
        *(("Fetch", version, topic.fetch_fields([0, 3])) for version in range(4, 19)),
    ]
    with (
        Wire(direct(cluster.brokers[0])) as straight,
        Wire(node_address(through.bootstrap, 1)) as proxied,
    ):
        for api, version, fields in calls:
            straight.send(api, version, **fields)
            proxied.send(api, version, **fields)
            assert proxied.receive_bytes() == straight.receive_bytes(), (api, version)


def test_pipelined_requests_keep_their_order_around_acks_zero_and_a_half_close(proxy, topic):
    with Wire(node_address(proxy().bootstrap, 1)) as wire:
        frames = []
        for number in range(2400):
            acks = number % 2
            frames.append(
                wire.frame("Produce", 9, answered=acks, **topic.produce_fields(b"x", acks=acks))
            )
        wire.socket.sendall(b"".join(frames))
        wire.socket.shutdown(socket.SHUT_WR)
        offsets = [
            wire.receive()["Responses"][0]["PartitionResponses"][0]["BaseOffset"]
            for _ in range(1200)
        ]
        assert offsets == list(range(1, 2400, 2))
        assert wire.is_closed()


def test_a_client_that_does_not_read_holds_up_the_broker_and_no_one_else(upstream, serve, topic):
    through = serve(*upstream, env=FEW_FREED_BYTES_KEPT)
    address = node_address(through.bootstrap, 1)
    call(address, "Produce", 9, **topic.produce_fields(bytes(range(256)) * 3500))
    before_mb = through.peak_memory_mb()
    with Wire(address) as slow, Wire(address) as other:
        for _ in range(300):
            slow.send("Fetch", 12, **topic.fetch_fields())
        for _ in range(300):
            other.send("Fetch", 12, **topic.fetch_fields())
            expected = other.receive_bytes()
        assert len(expected) > 896000
        assert through.peak_memory_mb() - before_mb < 60
        assert all(slow.receive_bytes() == expected for _ in range(300))


def test_one_bootstrap_address_may_be_down_or_silent(serve, cluster):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        down = f"127.0.0.1:{free_ports(1)[0]}"
        up = f"PLAINTEXT://localhost:{cluster.brokers[1].port}"
        through = serve("-b", f"{down}, 127.0.0.1:{silent.getsockname()[1]}, {up}")
        assert [len(brokers_of(through.bootstrap)) for _ in range(3)] == [3, 3, 3]


def test_each_listen_has_its_own_host_and_ports_in_order(proxy):
    first = next(port for port in free_ports(50) if all(map(is_free, range(port, port + 12))))
    through = proxy(
        *("-l", f"0.0.0.0:{first}=inside.example", "-l", f"[::1]:{first + 1}"),
        *("-l", f"0.0.0.0:{first + 2}", "--ports", f"{first + 3}-{first + 11}"),
    )
    fronts = [("127.0.0.1", "inside.example"), ("[::1]", "::1"), ("127.0.0.3", "127.0.0.3")]
    for index, (reached_at, told) in enumerate(fronts):
        brokers = brokers_of(f"{reached_at}:{first + index}")
        ports = [first + 3 + 3 * index + each for each in range(3)]
        assert [(each["Host"], each["Port"]) for each in brokers] == [
            (told, port) for port in ports
        ]
        assert brokers_of(f"{reached_at}:{ports[2]}") == brokers
    assert through.bootstrap == f"127.0.0.1:{first}"


def is_free(port):
    try:
        socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True).close()
    except OSError:
        return False
    return True


@pytest.mark.parametrize(
    ("library", "listen"), [("java", "[::1]:0"), in_matrix("confluent", "localhost:0")]
)
@pytest.mark.disrupts
def test_clients_follow_a_moved_leader_and_a_restarted_broker(
    proxy, client, cluster, library, listen
):
    through = proxy("-l", listen)
    topic = Topic.create(cluster, partitions=3)
    common = {"bootstrap": through.bootstrap, "topic": topic.name}
    reader = Consumer(client(library, "consume", group=unique("g"), **common))
    settings = {"enable.idempotence": "true"}
    writer = client(
        library, "produce", count=10**6, partitions=3, pace_ms=5, settings=settings, **common
    )
    await_reading([reader], 3)

    def await_fresh_records():
        ends = [topic.end_offset(partition) for partition in range(3)]
        until(
            lambda: (
                len(
                    {
                        e["partition"]
                        for e in reader.of_kind("record")
                        if e["offset"] > ends[e["partition"]]
                    }
                )
                == 3
            ),
            "records from every partition",
        )

    topic.move_leader(0, 2)
    await_fresh_records()
    cluster.stop_broker(cluster.brokers[1])
    cluster.start_broker(cluster.brokers[1])
    cluster.await_ready()
    poll_cluster(topic.is_served, "the leaders to return")
    await_fresh_records()

    writer.stop()
    assert not writer.of_kind("error")
    until(lambda: reader.client.records() == writer.records("produced"), "every record")
    (member,) = only_group(through.stop())["members"]
    assert member["pid"] == reader.client.pid


def test_a_client_that_sends_and_never_reads_is_made_to_wait(upstream, serve):
    through = serve(*upstream, env=FEW_FREED_BYTES_KEPT)
    before_mb = through.peak_memory_mb()
    with Wire(node_address(through.bootstrap, 1)) as wire:
        wire.socket.settimeout(1)
        requests = wire.frame("ApiVersions", 0) * 10_000
        with pytest.raises(TimeoutError):
            for _ in range(1000):
                wire.socket.sendall(requests)
        assert call(through.bootstrap, "ApiVersions", 0)["ErrorCode"] == 0
    assert through.peak_memory_mb() - before_mb < 100
