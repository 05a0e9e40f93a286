"""Topics on the test cluster, made and fed directly, not through the proxy."""

import contextlib
import dataclasses
import itertools
import threading
import time
import uuid

from confluent_kafka import KafkaException, Producer

from support import wire
from support.waiting import PATIENCE

GROUP_RESOURCE = 32


def unique(prefix):
    return f"{prefix}-{uuid.uuid4().hex[:8]}"


def poll_cluster(condition, what, every_seconds=0.02):
    """For what announces no change, as a cluster's metadata or a file does, and must be asked."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        threading.Event().wait(every_seconds)
    return result


def direct(broker):
    return f"127.0.0.1:{broker.port}"


def configure_group(cluster, group, settings):
    configs = [{"Name": name, "Value": str(value)} for name, value in settings.items()]
    resource = {"ResourceType": GROUP_RESOURCE, "ResourceName": group, "Configs": configs}
    address = direct(cluster.brokers[0])
    (result,) = wire.call(address, "IncrementalAlterConfigs", 1, Resources=[resource])["Responses"]
    assert result["ErrorCode"] == 0, result


@dataclasses.dataclass
class Topic:
    cluster: object
    name: str
    id: bytes
    partitions: int

    @classmethod
    def create(cls, cluster, partitions, replicas=1, name=None):
        """Partition p is led by broker p % size + 1."""
        name = name or unique("orders")
        layout = [
            {
                "PartitionIndex": index,
                "BrokerIds": [(index + each) % cluster.size + 1 for each in range(replicas)],
            }
            for index in range(partitions)
        ]
        entry = {"Name": name, "NumPartitions": -1, "ReplicationFactor": -1, "Assignments": layout}
        address = direct(cluster.brokers[0])
        (made,) = wire.call(address, "CreateTopics", 7, Topics=[entry], timeoutMs=30000)["Topics"]
        assert made["ErrorCode"] == 0, made
        topic = cls(cluster, name, made["TopicId"], partitions)
        poll_cluster(topic.is_served, f"leaders for {name}")
        return topic

    def metadata(self, broker):
        response = wire.call(
            direct(broker),
            "Metadata",
            12,
            Topics=[{"Name": self.name}],
            AllowAutoTopicCreation=False,
        )
        return sorted(response["Topics"][0]["Partitions"], key=lambda each: each["PartitionIndex"])

    def leaders(self):
        """Empty unless every broker agrees on them."""
        views = {tuple(each["LeaderId"] for each in self.metadata(b)) for b in self.cluster.brokers}
        return views.pop() if len(views) == 1 else ()

    def is_served(self):
        leaders = self.leaders()
        return len(leaders) == self.partitions and all(
            leader > 0 and self.end_offset(index, leader) >= 0
            for index, leader in enumerate(leaders)
        )

    def end_offset(self, partition, leader=None):
        broker = self.cluster.brokers[(leader or self.leaders()[partition]) - 1]
        asked = {"Name": self.name, "Partitions": [{"PartitionIndex": partition, "Timestamp": -1}]}
        response = wire.call(direct(broker), "ListOffsets", 5, ReplicaId=-1, Topics=[asked])
        return response["Topics"][0]["Partitions"][0]["Offset"]

    def fill(self, count):
        producer = Producer({"bootstrap.servers": self.cluster.bootstrap, "log_level": 0})
        for number in range(count):
            producer.produce(self.name, f"value-{number}", partition=number % self.partitions)
        assert producer.flush(PATIENCE) == 0

    def grow_to(self, partitions):
        grown = {"Name": self.name, "Count": partitions, "Assignments": None}
        address = direct(self.cluster.brokers[0])
        (result,) = wire.call(address, "CreatePartitions", 3, Topics=[grown], TimeoutMs=30000)[
            "Results"
        ]
        assert result["ErrorCode"] == 0, result
        self.partitions = partitions

    def move_leader(self, partition, broker_id):
        moved = {
            "Name": self.name,
            "Partitions": [{"PartitionIndex": partition, "Replicas": [broker_id]}],
        }
        wire.call(direct(self.cluster.brokers[0]), "AlterPartitionReassignments", 0, Topics=[moved])
        poll_cluster(lambda: self.leaders()[partition:][:1] == (broker_id,), "the leader to move")

    def produce_fields(self, value, partitions=(0,), acks=1):
        data = [{"Index": each, "Records": wire.record_batch(value)} for each in partitions]
        topic = {"Name": self.name, "TopicId": self.id, "PartitionData": data}
        return {"Acks": acks, "TimeoutMs": 10000, "TopicData": [topic]}

    def fetch_fields(self, partitions=(0,), offset=0, wait_ms=0):
        asked = [
            {"Partition": each, "FetchOffset": offset, "PartitionMaxBytes": 1 << 20}
            for each in partitions
        ]
        topic = {"Topic": self.name, "TopicId": self.id, "Partitions": asked}
        return {"MaxWaitMs": wait_ms, "MinBytes": 1, "Topics": [topic]}

    def commit_fields(self, group, offset, partitions=(0,)):
        offsets = [{"PartitionIndex": each, "CommittedOffset": offset} for each in partitions]
        topic = {"Name": self.name, "TopicId": self.id, "Partitions": offsets}
        return {"GroupId": group, "Topics": [topic]}

    def offset_fetch_fields(self, group, partitions=(0,)):
        topics = [{"Name": self.name, "TopicId": self.id, "PartitionIndexes": list(partitions)}]
        return {
            "GroupId": group,
            "Topics": topics,
            "Groups": [{"GroupId": group, "Topics": topics}],
        }


class Feeder(threading.Thread):
    """Steady input on every partition."""

    PACE_SECONDS = 0.05

    def __init__(self, topic):
        super().__init__(daemon=True)
        self.topic = topic
        self.stopped = threading.Event()
        self.start()

    def run(self):
        settings = {"log_level": 0, "topic.metadata.refresh.interval.ms": 2000}
        producer = Producer({"bootstrap.servers": self.topic.cluster.bootstrap, **settings})
        for number in itertools.count():
            for partition in range(self.topic.partitions):
                # The producer hears of added partitions a moment late.
                with contextlib.suppress(KafkaException):
                    producer.produce(self.topic.name, f"value-{number}", partition=partition)
            producer.poll(0)
            if self.stopped.wait(self.PACE_SECONDS):
                break
        producer.flush(1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.stopped.set()
        self.join()
