"""What applications and operators do to a cluster works through the proxy, and loses nothing."""

import subprocess

import pytest

from support.clients import Consumer, await_reading, java
from support.reports import only_group, owned_by
from support.routes import coordinator_address
from support.topics import Topic, direct, poll_cluster, unique
from support.waiting import PATIENCE, now_ms, until
from support.wire import call

CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]


@pytest.mark.parametrize("library", ["java", "confluent"])
def test_every_codec_and_transactions_arrive_unchanged(proxy, client, topic, group, library):
    through = proxy()
    common = {"bootstrap": through.bootstrap, "topic": topic.name}
    reader = client(
        library, "consume", group=group, settings={"isolation.level": "read_committed"}, **common
    )
    kinds = [
        {"compression.type": each, "enable.idempotence": "true", "linger.ms": 50} for each in CODECS
    ]
    kinds.append({"transactional.id": unique("transaction")})
    produced = set()
    for settings in kinds:
        producer = client(library, "produce", count=600, partitions=6, settings=settings, **common)
        assert producer.wait() == 0, producer.said
        produced |= producer.records("produced")
    assert len(produced) == 600 * len(kinds)
    until(lambda: reader.records() == produced, "every record")
    assert len(reader.of_kind("record")) == len(produced)
    assert through.stop()["undecodable"] == 0

    batches = call(direct(topic.cluster.brokers[0]), "Fetch", 12, **topic.fetch_fields())
    records, codecs = batches["Responses"][0]["Partitions"][0]["Records"], set()
    while records:
        codecs.add(records[22] & 7)
        records = records[12 + int.from_bytes(records[8:12], "big") :]
    assert codecs == set(range(len(CODECS)))


def test_kafkas_admin_tools_work(proxy, consumers, group, busy_topic):
    through = proxy()
    await_reading(consumers(through, "confluent", names=["c0"]), 6)
    name = unique("made")

    def tool(main_class, *arguments):
        command = java(f"org.apache.kafka.tools.{main_class}")
        arguments = [each.replace("ADDRESS", through.bootstrap) for each in arguments]
        result = subprocess.run(
            [*command, *arguments], capture_output=True, text=True, timeout=PATIENCE, check=False
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    server = ("--bootstrap-server", "ADDRESS")
    assert "Created" in tool(
        "TopicCommand", *server, "--create", "--topic", name, "--config", "retention.ms=4321000"
    )
    assert "retention.ms=4321000" in tool("TopicCommand", *server, "--describe", "--topic", name)
    assert "c0" in tool(
        "consumer.group.ConsumerGroupCommand", *server, "--describe", "--group", group
    )
    assert f"{busy_topic.name}:5:" in tool("GetOffsetShell", *server, "--topic", busy_topic.name)
    assert busy_topic.name in tool("LogDirsCommand", *server, "--describe")
    assert "LeaderId" in tool("MetadataQuorumCommand", *server, "describe", "--status")
    assert tool("BrokerApiVersionsCommand", *server).count("127.0.0.1:") == 3
    assert through.stop()["undecodable"] == 0


@pytest.mark.disrupts
def test_a_rolling_restart_moves_leaders_and_the_coordinator_and_loses_nothing(
    proxy, client, cluster, group
):
    through = proxy()
    topic = Topic.create(cluster, partitions=6, replicas=3)
    common = {"bootstrap": through.bootstrap, "topic": topic.name}
    libraries = ("java", "confluent")
    members = [
        Consumer(
            client(
                each,
                "consume",
                group=group,
                session_ms=30000,
                settings={"client.id": each},
                **common,
            )
        )
        for each in libraries
    ]
    settings = {"enable.idempotence": "true"}
    writers = [
        client(each, "produce", count=10**6, partitions=6, pace_ms=20, settings=settings, **common)
        for each in libraries
    ]
    await_reading(members, 6)

    coordinators, leaders = set(), set()
    for broker in reversed(cluster.brokers):
        coordinators.add(coordinator_address(through.bootstrap, group))
        leaders.add(poll_cluster(topic.leaders, "the leaders"))
        cluster.stop_broker(broker)
        cluster.start_broker(broker)
        cluster.await_ready()
        poll_cluster(
            lambda: all(
                len(each["IsrNodes"]) == 3
                for each in topic.metadata(cluster.brokers[0]) or [{"IsrNodes": []}]
            ),
            "the replicas",
        )
        await_reading(members, 6, after_ms=now_ms())
    coordinators.add(coordinator_address(through.bootstrap, group))
    assert len(coordinators) > 1
    assert len(leaders) > 1

    for writer in writers:
        writer.stop()
        assert not writer.of_kind("error")
    produced = writers[0].records("produced") | writers[1].records("produced")
    until(
        lambda: members[0].client.records() | members[1].client.records() == produced,
        "every record",
    )
    owned = [each.owned() for each in members]
    told = only_group(through.stop())
    assert [owned_by(told, each) for each in libraries] == owned
