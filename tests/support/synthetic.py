"""Recordings of groups that never ran: huge ones, and ones with names that no client would take."""

import base64
import itertools
import json
import struct

START_MS = 1_800_000_000_000
API_KEYS = {
    "OffsetCommit": (8, 7),
    "JoinGroup": (11, 8),
    "Heartbeat": (12, 3),
    "LeaveGroup": (13, 1),
    "SyncGroup": (14, 3),
    "ShareGroupHeartbeat": (76, 1),
    "StreamsGroupHeartbeat": (88, 0),
}
ASSIGNORS = {"eager": "range", "cooperative": "cooperative-sticky", "connect": "sessioned"}


def topic_id(number):
    """Of the topic that a recording tells of first, second, and so on."""
    return base64.urlsafe_b64encode(b"topic-id" + number.to_bytes(8, "big")).decode().rstrip("=")


class Recording:
    """A clock and connections. Whatever makes events yields them, so none need be kept."""

    def __init__(self):
        self.now_ms = START_MS
        self.connections = itertools.count(1)
        self.correlation_ids = itertools.count(1)
        self.topic_ids = {}

    def event(self, kind, **fields):
        return {"type": kind, "at_ms": self.now_ms, **fields}

    def start(self):
        yield {"format": "kafault-recording", "version": 1} | self.event(
            "start", recorder="0" * 16, options={"command": "proxy", "seed": 1}
        )

    def end(self):
        yield self.event("end")

    def topic(self, name, partitions):
        if name not in self.topic_ids:
            self.topic_ids[name] = topic_id(len(self.topic_ids) + 1)
            yield self.event("topic", name=name, id=self.topic_ids[name], partitions=partitions)

    def connect(self, client_id):
        """Returns the connection's number."""
        number = next(self.connections)
        yield self.event("connect", connection=number, address="127.0.0.1", port=number, broker=1)
        yield self.event("client", connection=number, client_id=client_id, pid=1000 + number)
        return number

    def ask(self, connection, api, request):
        """The line of a call that waits. `answer` takes it."""
        key, version = API_KEYS[api]
        return self.event(
            "call",
            connection=connection,
            key=key,
            version=version,
            correlation_id=next(self.correlation_ids),
            ago_ms={"received": 0, "forwarded": 0},
            request=request,
        )

    def answer(self, asked, response, stages_told=2):
        waited_ms = self.now_ms - asked["at_ms"]
        ago_ms = {"received": waited_ms, "forwarded": waited_ms, "answered": 0, "delivered": 0}
        line = asked | {"at_ms": self.now_ms, "ago_ms": ago_ms, "stages_told": stages_told}
        return line | {"error_code": response.get("ErrorCode", 0), "response": response}

    def call(self, connection, api, request, response):
        return self.answer(self.ask(connection, api, request), response, stages_told=0)


def embedded(*parts):
    return base64.b64encode(b"".join(parts)).decode()


def string(text):
    return struct.pack(">h", len(text.encode())) + text.encode()


def topic_partitions(topic, partitions):
    numbers = struct.pack(f">i{len(partitions)}i", len(partitions), *partitions)
    return struct.pack(">i", 1) + string(topic) + numbers


class ClassicGroup:
    """Well-behaved members of an "eager", "cooperative" or "connect" group, on one topic."""

    def __init__(self, recording, name="billing", protocol="eager", topic="orders", partitions=6):
        self.recording = recording
        self.name = name
        self.protocol = protocol
        self.topic = topic
        self.partitions = 0 if protocol == "connect" else partitions
        self.generation = 0
        self.connections = {}
        self.member_ids = {}
        self.owned = {}

    def join(self, *names, reason=None, pause_ms=50):
        yield from self.recording.topic(self.topic, self.partitions)
        for name in names:
            self.connections[name] = yield from self.recording.connect(name)
            self.member_ids[name] = f"{name}-{self.connections[name]}"
            self.owned[name] = []
            id_required = {"ErrorCode": 79, "MemberId": self.member_ids[name]}
            yield self.call(
                name, "JoinGroup", id_required, MemberId="", **self.join_fields(name, reason)
            )
        yield from self.rebalance(names[0], reason, pause_ms)

    def leave(self, name, pause_ms=50):
        yield self.call(name, "LeaveGroup", {"ErrorCode": 0})
        yield self.recording.event(
            "close", connection=self.connections.pop(name), reason="client-closed"
        )
        del self.owned[name]
        yield from self.rebalance(None, None, pause_ms)

    def rebalance(self, starter, reason=None, pause_ms=50):
        """Whatever is given up is fetched again `pause_ms` later."""
        wanted = self.share_out()
        before = dict(self.owned)
        kept = {name: [each for each in before[name] if each in wanted[name]] for name in wanted}
        yield self.stop_fetching({name: set(before[name]) - set(kept[name]) for name in wanted})
        if self.protocol == "cooperative" and kept != before:
            yield from self.round(starter, reason, kept, pause_ms // 2)
        yield from self.round(starter, reason, wanted, pause_ms // 2)
        self.recording.now_ms += pause_ms - pause_ms // 2
        for name, partitions in wanted.items():
            resumed = set(partitions) - set(kept[name] if self.protocol == "cooperative" else ())
            if resumed:
                yield self.fetch(name, sorted(resumed))

    def share_out(self):
        """Even shares. They are ranges, unless the group is cooperative and so sticky."""
        names = list(self.owned)
        least, extra = divmod(self.partitions, len(names) or 1)
        sizes = {name: least + (index < extra) for index, name in enumerate(names)}
        is_sticky = self.protocol == "cooperative"
        kept = {name: self.owned[name][: sizes[name] * is_sticky] for name in names}
        free = iter(sorted(set(range(self.partitions)).difference(*kept.values())))
        return {
            name: kept[name] + list(itertools.islice(free, sizes[name] - len(kept[name])))
            for name in names
        }

    def round(self, starter, reason, shares, lasts_ms):
        recording = self.recording
        names = sorted(shares, key=lambda name: name != starter)
        joins = {}
        for name in names:
            if name != starter and self.owned[name]:
                yield self.call(name, "Heartbeat", {"ErrorCode": 27}, GenerationId=self.generation)
            joins[name] = self.ask(name, "JoinGroup", **self.join_fields(name, reason))
            yield joins[name]
        recording.now_ms += lasts_ms
        self.generation += 1
        roster = [
            {"MemberId": self.member_ids[name], "Metadata": self.subscription(name)}
            for name in names
        ]
        for name in names:
            response = {
                "GenerationId": self.generation,
                "ProtocolName": ASSIGNORS[self.protocol],
                "Leader": self.member_ids[names[0]],
                "MemberId": self.member_ids[name],
                "Members": roster if name == names[0] else [],
            }
            yield recording.answer(joins[name], response)
        assignments = {
            self.member_ids[name]: embedded(
                b"\0\0", topic_partitions(self.topic, shares[name]), b"\0\0\0\0"
            )
            for name in names
        }
        decision = [{"MemberId": key, "Assignment": value} for key, value in assignments.items()]
        for name in names:
            yield self.call(
                name,
                "SyncGroup",
                {"Assignment": assignments[self.member_ids[name]]},
                GenerationId=self.generation,
                Assignments=decision if name == names[0] else [],
            )
        self.owned = shares

    def subscription(self, name):
        claimed = self.owned[name] if self.protocol == "cooperative" else []
        topics = struct.pack(">hi", 1, 1) + string(self.topic)
        return embedded(topics, b"\0\0\0\0", topic_partitions(self.topic, claimed))

    def join_fields(self, name, reason):
        return {
            "SessionTimeoutMs": 3_600_000,
            "RebalanceTimeoutMs": 300_000,
            "ProtocolType": "connect" if self.protocol == "connect" else "consumer",
            "Protocols": [{"Name": ASSIGNORS[self.protocol], "Metadata": self.subscription(name)}],
            "Reason": reason,
        }

    def ask(self, name, api, **fields):
        request = {"GroupId": self.name, "MemberId": self.member_ids[name], **fields}
        return self.recording.ask(self.connections[name], api, request)

    def call(self, name, api, response, **fields):
        return self.recording.answer(self.ask(name, api, **fields), response, stages_told=0)

    def fetch(self, name, partitions):
        positions = [{"topic": self.topic, "partition": each, "offset": 0} for each in partitions]
        return self.recording.event("fetch", connection=self.connections[name], positions=positions)

    def stop_fetching(self, partitions_by_member):
        connections = [
            {
                "connection": self.connections[name],
                "fetches": 1,
                "fetch_ms": self.recording.now_ms,
                "positions": [
                    {"topic": self.topic, "partition": each, "dropped": 1}
                    for each in sorted(given_up)
                ],
            }
            for name, given_up in partitions_by_member.items()
            if given_up
        ]
        return self.recording.event("progress", connections=connections)

    def commit(self, name, partition, offset):
        committed = {"PartitionIndex": partition, "CommittedOffset": offset}
        accepted = {"PartitionIndex": partition, "ErrorCode": 0}
        yield self.call(
            name,
            "OffsetCommit",
            {"Topics": [{"Name": self.topic, "Partitions": [accepted]}]},
            GenerationIdOrMemberEpoch=self.generation,
            Topics=[{"Name": self.topic, "Partitions": [committed]}],
        )


def calm(recording, groups, ms):
    """Time passes, while every member heartbeats and fetches."""
    for group in groups:
        for name in group.owned:
            yield group.call(name, "Heartbeat", {"ErrorCode": 0}, GenerationId=group.generation)
    for left_ms in range(ms, 0, -5000):
        recording.now_ms += min(left_ms, 5000)
        busy = {"heartbeats": 1, "heartbeat_ms": recording.now_ms, "fetches": 1}
        numbers = (number for group in groups for number in group.connections.values())
        yield recording.event(
            "progress", connections=[{"connection": number, **busy} for number in numbers]
        )


def churn(members=200, partitions=2000, rebalances=500, protocol="eager", calm_ms=12_000):
    """A group that forms, and whose members then leave and come back in turn."""
    recording = Recording()
    group = ClassicGroup(recording, protocol=protocol, partitions=partitions)
    yield from recording.start()
    yield from group.join(*(f"c{index}" for index in range(members)))
    for index in range(rebalances - 1):
        yield from calm(recording, [group], calm_ms)
        name = f"c{index // 2 * 7 % members}"
        change = group.join if index % 2 else group.leave
        yield from change(name, pause_ms=200 + index * 37 % 900)
    yield from calm(recording, [group], calm_ms)
    yield from recording.end()


def lines(events):
    """Encodes events as they come, for a file or a pipe. Eager `churn` takes 0.6 MB a rebalance."""
    for event in events:
        yield json.dumps(event, separators=(",", ":")).encode() + b"\n"


def write(path, events):
    with path.open("wb") as file:
        file.writelines(lines(events))
    return path
