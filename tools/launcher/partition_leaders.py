"""Reads a local cluster's partitions, moves their leaders and adds to them."""

from __future__ import annotations

import io
import struct
from dataclasses import dataclass

from kafka_artifacts import LaunchError
from kafka_cluster import Cluster, ask

METADATA, CREATE_PARTITIONS, ELECT_LEADERS, ALTER_PARTITION_REASSIGNMENTS = 3, 37, 43, 45
TIMEOUT_MS = 5000


@dataclass
class Partition:
    topic: str
    index: int
    leader: int
    replicas: list[int]
    in_sync: list[int]


class Reply(io.BytesIO):
    def number(self, size: int = 4) -> int:
        return int.from_bytes(self.read(size), "big", signed=True)

    def text(self) -> str:
        return self.read(max(self.number(2), 0)).decode()

    def numbers(self) -> list[int]:
        return [self.number() for _ in range(self.number())]


def ask_any(cluster: Cluster, api_key: int, version: int, body: bytes) -> bytes:
    replies = (ask(broker.port, api_key, version, body) for broker in cluster.brokers)
    return next(filter(None, replies), b"")


def partitions_of(cluster: Cluster) -> list[Partition]:
    reply = Reply(ask_any(cluster, METADATA, 1, struct.pack(">i", -1)))
    for _ in range(reply.number()):
        _broker = reply.number(), reply.text(), reply.number(), reply.text()
    _controller = reply.number()
    found = []
    for _ in range(reply.number()):
        _error, topic, _is_internal = reply.number(2), reply.text(), reply.number(1)
        for _ in range(reply.number()):
            _error, index, leader = reply.number(2), reply.number(), reply.number()
            found.append(Partition(topic, index, leader, reply.numbers(), reply.numbers()))
    return found


def are_in_sync(cluster: Cluster) -> bool:
    partitions = partitions_of(cluster)
    return bool(partitions) and all(
        each.leader >= 0 and len(each.in_sync) == len(each.replicas) for each in partitions
    )


def compact_length(count: int) -> bytes:
    value, digits = count + 1, bytearray()
    while value > 0x7F:
        digits.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*digits, value])


def reassign(cluster: Cluster, topic: str, replicas: dict[int, list[int]]) -> None:
    no_tags = b"\0"
    body = no_tags + struct.pack(">i", TIMEOUT_MS) + compact_length(1)
    body += compact_length(len(topic)) + topic.encode() + compact_length(len(replicas))
    for index, brokers in replicas.items():
        body += struct.pack(">i", index) + compact_length(len(brokers))
        body += struct.pack(f">{len(brokers)}i", *brokers) + no_tags
    ask_any(cluster, ALTER_PARTITION_REASSIGNMENTS, 0, body + no_tags * 2)


def elect_preferred(cluster: Cluster, topic: str, indexes: list[int]) -> None:
    body = struct.pack(">ih", 1, len(topic)) + topic.encode()
    body += struct.pack(f">i{len(indexes)}ii", len(indexes), *indexes, TIMEOUT_MS)
    ask_any(cluster, ELECT_LEADERS, 0, body)


def move_leaders(cluster: Cluster, topic: str, index: int | None) -> None:
    """Each goes to the next broker that is up. One with a single replica moves there whole."""
    chosen = [
        each
        for each in partitions_of(cluster)
        if each.topic == topic and index in (None, each.index)
    ]
    up = [broker.id for broker in cluster.brokers if broker.process]
    if not chosen:
        what = topic if index is None else f"{topic}/{index}"
        raise LaunchError(f"the local cluster has no {what}")
    if len(up) < 2:
        raise LaunchError("no other broker is up to take over")
    replicas = {}
    for each in chosen:
        leader = next((other for other in up if other > each.leader), up[0])
        followers = [other for other in each.replicas if other != leader]
        replicas[each.index] = [leader, *followers][: len(each.replicas)]
    reassign(cluster, topic, replicas)

    def have_moved() -> bool:
        elect_preferred(cluster, topic, list(replicas))
        leaders = {
            each.index: each.leader for each in partitions_of(cluster) if each.topic == topic
        }
        return all(leaders.get(key) == brokers[0] for key, brokers in replicas.items())

    cluster.wait_until(have_moved)


def add_partition(cluster: Cluster, topic: str) -> None:
    def count() -> int:
        return sum(each.topic == topic and each.leader >= 0 for each in partitions_of(cluster))

    wanted = sum(each.topic == topic for each in partitions_of(cluster)) + 1
    if wanted == 1:
        raise LaunchError(f"the local cluster has no {topic}")
    body = struct.pack(">ih", 1, len(topic)) + topic.encode()
    body += struct.pack(">iii?", wanted, -1, TIMEOUT_MS, False)
    reply = Reply(ask_any(cluster, CREATE_PARTITIONS, 0, body))
    _throttle, _count, _name = reply.number(), reply.number(), reply.text()
    if reply.number(2):
        raise LaunchError(f"{topic} cannot get another partition: {reply.text()}")
    cluster.wait_until(lambda: count() >= wanted)
