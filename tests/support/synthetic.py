"""Builds recordings of groups that never ran, on a clock that the test moves.

    group = recording.group("cooperative")
    c0, c1 = group.join("c0", "c1")
    recording.wait(5000)
    c1.leave()
    group.rebalance()
    recording.report()

Members behave well unless a test makes them do otherwise. docs/recording.md has the format.
"""

import base64
import itertools
import json

from support.consumer_protocol import assignment, subscription
from support.kafault import kafault

START_MS = 1_800_000_000_000
SESSION_MS, REBALANCE_TIMEOUT_MS, HEARTBEAT_MS = 45_000, 300_000, 5000
PROTOCOLS = ("eager", "cooperative", "consumer")
ASSIGNORS = {"eager": "range", "cooperative": "cooperative-sticky", "connect": "sessioned"}
STAGES = ("received", "forwarded", "answered", "delivered")
ACTIONS = ("kill", "signal", "outage", "rack", "drop", "error", "set", "edit", "hold", "delay")
KEYS_AND_VERSIONS = {
    "Fetch": (1, 12),
    "OffsetCommit": (8, 7),
    "OffsetFetch": (9, 7),
    "JoinGroup": (11, 8),
    "Heartbeat": (12, 3),
    "LeaveGroup": (13, 5),
    "SyncGroup": (14, 3),
    "EndTxn": (26, 3),
    "TxnOffsetCommit": (28, 3),
    "ConsumerGroupHeartbeat": (68, 1),
    "ShareGroupHeartbeat": (76, 1),
    "StreamsGroupHeartbeat": (88, 0),
}
ERRORS = {
    None: 0,
    "OFFSET_OUT_OF_RANGE": 1,
    "NOT_LEADER_OR_FOLLOWER": 6,
    "COORDINATOR_LOAD_IN_PROGRESS": 14,
    "NOT_COORDINATOR": 16,
    "ILLEGAL_GENERATION": 22,
    "INCONSISTENT_GROUP_PROTOCOL": 23,
    "UNKNOWN_MEMBER_ID": 25,
    "REBALANCE_IN_PROGRESS": 27,
    "MEMBER_ID_REQUIRED": 79,
    "FENCED_INSTANCE_ID": 82,
    "FENCED_MEMBER_EPOCH": 110,
}


def topic_id(number):
    """Of the topic that a recording tells of first, second, and so on."""
    return base64.urlsafe_b64encode(b"topic-id" + number.to_bytes(8, "big")).decode().rstrip("=")


def write(path, events):
    with path.open("w") as file:
        file.writelines(json.dumps(each, separators=(",", ":")) + "\n" for each in events)
    return path


class Recording:
    def __init__(self, path=None, tick_ms=1000, command="proxy"):
        self.path = path
        self.tick_ms = tick_ms
        self.now_ms = START_MS
        self.events = []
        self.members = []
        self.topic_ids = {}
        self.connections, self.correlation_ids, self.fault_ids = map(itertools.count, [1, 1, 1])
        header = {"format": "kafault-recording", "version": 1, "recorder": "0" * 16}
        self.event("start", **header, options={"command": command, "seed": 1})

    def event(self, kind, **fields):
        known = {key: value for key, value in fields.items() if value is not None}
        self.events.append({"type": kind, "at_ms": self.now_ms, **known})

    def topic(self, name, partitions, replicas=None, is_new=False):
        if is_new:
            self.topic_ids[name] = topic_id(self.now_ms)
        given_id = self.topic_ids.setdefault(name, topic_id(len(self.topic_ids) + 1))
        self.event("topic", name=name, id=given_id, partitions=partitions, replicas=replicas)

    def connect(self, client_id=None, pid=None, broker=1):
        """Returns the connection's number. Without a client id, it has sent nothing."""
        number = next(self.connections)
        self.event("connect", connection=number, address="127.0.0.1", port=number, broker=broker)
        if client_id is not None:
            self.event("client", connection=number, client_id=client_id, pid=pid or 1000 + number)
        return number

    def dial_dead_broker(self, broker):
        self.event("close", connection=self.connect(broker=broker), reason="broker-unreachable")

    def group(self, protocol="eager", name="billing", topic="orders", partitions=6):
        """The protocol is "eager", "cooperative", "connect", or "consumer" for KIP-848."""
        if topic not in self.topic_ids:
            self.topic(topic, partitions)
        kind = ConsumerGroup if protocol == "consumer" else ClassicGroup
        return kind(self, protocol, name, topic, 0 if protocol == "connect" else partitions)

    def fault(self, target=None, **rule):
        """Arms a rule, for one member if that is given."""
        return Fault(self, target, rule)

    def wait(self, ms):
        """Time passes, while members heartbeat and fetch."""
        connected = [each for each in self.members if each.connection]
        for member in connected:
            if member.heartbeats:
                member.heartbeat()
        for left_ms in range(ms, 0, -self.tick_ms):
            self.now_ms += min(left_ms, self.tick_ms)
            self.event("progress", connections=[each.activity() for each in connected])

    def save(self):
        """Writes it with an end at the present time. The test may then go on adding to it."""
        return write(self.path, [*self.events, {"type": "end", "at_ms": self.now_ms}])

    def check(self, *options):
        """The exit status and the JSON report of `kafault check`."""
        result = kafault("check", self.save(), "--format", "json", *options)
        assert result.stdout and not result.stderr, result.stderr
        return result.returncode, json.loads(result.stdout)

    def report(self, *options):
        return self.check(*options)[1]


class Fault:
    def __init__(self, recording, target, rule):
        self.recording = recording
        self.target = target
        self.id = next(recording.fault_ids)
        self.action = next((each for each in ACTIONS if each in rule), "count")
        aim = {"group": target.group.name, "member": target.name} if target else {}
        self.event("fault", target if self.action == "kill" else None, rule=rule | aim)

    def event(self, kind, member, **fields):
        if member:
            fields |= {"group": member.group.name, "member": member.name, "member_id": member.id}
        self.recording.event(kind, id=self.id, action=self.action, **fields)

    def hit(self, member=None):
        member = member or self.target
        self.event("hit", member, connection=member and member.connection)

    def end(self):
        self.event("fault-end", self.target if self.action == "kill" else None)


class Call:
    """A request that has been received. Time may pass between its stages.

    `deliver` writes its line. So does `record`, for one that waits at the stage it has reached.
    """

    def __init__(self, recording, connection, api, request, fault=None):
        self.recording = recording
        self.stage_ms = {"received": recording.now_ms}
        key, version = KEYS_AND_VERSIONS[api]
        self.fields = {
            "connection": connection,
            "api": api,
            "key": key,
            "version": version,
            "correlation_id": next(recording.correlation_ids),
            "faults": fault and [fault.id],
            "request": request,
        }

    def reach(self, stage, **fields):
        self.stage_ms[stage] = self.recording.now_ms
        self.fields |= fields
        return self

    def forward(self, request=None, api=None):
        """A fault may send the broker another request, even of another API."""
        key, version = KEYS_AND_VERSIONS.get(api, (None, None))
        return self.reach(
            "forwarded", forwarded_request=request, forwarded_key=key, forwarded_version=version
        )

    def answer(self, error=None, **response):
        code = ERRORS[error]
        return self.reach("answered", response={"ErrorCode": code, **response}, error_code=code)

    def deliver(self, error=None, **response):
        """With arguments, a fault gives the client those in place of the broker's answer."""
        if error or response:
            faked = {"ErrorCode": ERRORS[error], **response}
            self.fields |= {"delivered_response": faked, "error_code": ERRORS[error]}
        return self.reach("delivered").record()

    def record(self):
        ago_ms = {stage: self.recording.now_ms - at_ms for stage, at_ms in self.stage_ms.items()}
        if self.fields["connection"]:
            self.recording.event("call", ago_ms=ago_ms, **self.fields)
        self.fields["stages_told"] = max(map(STAGES.index, ago_ms)) + 1
        return self


class Member:
    """A consumer with one connection, or with none if it bypasses the proxy.

    Those with the same name and pid are one client.
    """

    def __init__(self, group, name, pid=None, instance_id=None, bypasses=False):
        self.group = group
        self.recording = group.recording
        self.name = name
        self.instance_id = instance_id
        self.topics = [group.topic]
        self.connection = None if bypasses else self.recording.connect(name, pid)
        self.pid = pid or 1000 + (self.connection or 0)
        self.fetching = set()
        self.recording.members.append(self)
        self.start_over()

    def start_over(self):
        """Forgets its id and partitions, so that it next joins as a newcomer."""
        self.stop_fetching()
        self.id, self.generation, self.owned, self.heartbeats = "", 0, [], False

    def freeze(self):
        """Sends nothing more, and keeps its connection."""
        self.heartbeats, self.fetching = False, set()

    def close(self, reason="client-closed", fault=None):
        self.freeze()
        self.recording.event("close", connection=self.connection, reason=reason, fault=fault)
        self.connection = None

    def exit(self):
        """Its process ends."""
        self.close()
        self.recording.event("gone", pid=self.pid)

    def reconnect(self, broker=1):
        self.connection = self.recording.connect(self.name, self.pid, broker)
        self.heartbeats = True

    def kill(self, mode, **rule):
        """Lands a kill, and returns the fault. Only "evict" tells the coordinator."""
        fault = self.recording.fault(self, kill=mode, **rule)
        if mode == "evict":
            self.evict(fault)
            self.group.remove(self)
            self.start_over()
            return fault
        fault.hit()
        self.freeze()
        if mode == "disconnect":
            self.close("fault", fault.id)
        return fault

    def send(self, api, fault=None, **fields):
        if fault:
            fault.hit(self)
        request = {"GroupId": self.group.name, "MemberId": self.id, **fields}
        return Call(self.recording, self.connection, api, request, fault)

    def heartbeat(self, error=None, fault=None):
        """After an error, which the fault fakes if there is one, `wait` sends no more of them."""
        call = self.send_heartbeat(fault)
        self.heartbeats = not error
        if fault and error:
            call.deliver(error)
        else:
            self.answer_heartbeat(call.forward(), error).deliver()

    def offsets(self, offset, partition, **more):
        entry = {"PartitionIndex": partition, "CommittedOffset": offset, **more}
        return [{"Name": self.group.topic, "Partitions": [entry]}]

    def send_commit(self, partition, offset, fault=None):
        topics = self.offsets(offset, partition)
        return self.send(
            "OffsetCommit", fault, GenerationIdOrMemberEpoch=self.generation, Topics=topics
        )

    def answer_commit(self, call, error=None):
        (entry,) = call.fields["request"]["Topics"][0]["Partitions"]
        partition, offset = entry["PartitionIndex"], entry["CommittedOffset"]
        if not error:
            self.group.committed[partition] = offset
        call.answer(error, Topics=self.offsets(offset, partition, ErrorCode=ERRORS[error]))
        call.deliver()

    def commit(self, partition, offset, error=None):
        self.answer_commit(self.send_commit(partition, offset).forward(), error)

    def fetch(self, partitions, offset=None):
        """Begins to, by default at the committed offsets."""
        self.fetching |= set(partitions)
        positions = [
            {
                "topic": self.group.topic,
                "partition": each,
                "offset": self.group.committed.get(each, 0) if offset is None else offset,
            }
            for each in sorted(partitions)
        ]
        if positions and self.connection:
            self.recording.event("fetch", connection=self.connection, positions=positions)

    def read_on(self, partition, offset, **extent):
        """Its fetches have come to that offset. `extent` may give `end` and `reached`."""
        position = {"topic": self.group.topic, "partition": partition, "offset": offset, **extent}
        activity = self.activity() | {"positions": [position]}
        self.recording.event("progress", connections=[activity])

    def stop_fetching(self, partitions=None):
        self.group.stop_fetching({self: self.fetching if partitions is None else set(partitions)})

    def activity(self):
        beats = {"heartbeats": 1, "heartbeat_ms": self.recording.now_ms} if self.heartbeats else {}
        fetches = {"fetches": 1, "fetched_bytes": 100} if self.fetching else {}
        return {"connection": self.connection, **fetches, **beats}


class Group:
    def __init__(self, recording, protocol, name, topic, partitions):
        self.recording = recording
        self.protocol = protocol
        self.name = name
        self.topic = topic
        self.partitions = partitions
        self.generation = 0
        self.members = []  # as the coordinator has them; the first leads a classic group
        self.committed = {}
        self.member_numbers = itertools.count(1)

    def add(self, name, **options):
        """A member that joins in the next `rebalance`. The options are those of Member."""
        self.members.append(self.member_kind(self, name, **options))
        return self.members[-1]

    def join(self, *names, **options):
        """Returns the new members. The options are those of `rebalance`."""
        members = [self.add(each) for each in names]
        self.rebalance(members[0], **options)
        return members

    def remove(self, member):
        """The coordinator drops it, and tells no one until the next `rebalance`."""
        self.members.remove(member)

    def rebalance(self, starter=None, reason=None, shares=None, pause_ms=50, fetch=True):
        """Takes the group to its next stable state. The starter speaks first, and may be back.

        `shares` lists each member's partitions, in place of even ones. What is given up is
        fetched again `pause_ms` later, unless `fetch` is false.
        """
        if starter and starter not in self.members:
            self.members.append(starter)
        wanted = dict(zip(self.members, shares or self.even_shares(), strict=True))
        kept = {each: [p for p in each.owned if p in wanted[each]] for each in wanted}
        order = sorted(wanted, key=lambda each: each is not starter)
        self.reassign(order, starter, reason, kept, wanted, pause_ms // 2)
        self.recording.now_ms += pause_ms - pause_ms // 2
        for member in wanted:
            member.heartbeats = True
            if fetch:
                unpaused = () if self.protocol == "eager" else kept[member]
                member.fetch(set(wanted[member]).difference(unpaused))

    def even_shares(self):
        """Ranges in an eager group, and sticky in the others."""
        least, extra = divmod(self.partitions, len(self.members) or 1)
        sizes = {each: least + (index < extra) for index, each in enumerate(self.members)}
        kept = {each: each.owned[: sizes[each] * (self.protocol != "eager")] for each in sizes}
        free = iter(sorted(set(range(self.partitions)).difference(*kept.values())))
        return [
            kept[each] + list(itertools.islice(free, sizes[each] - len(kept[each])))
            for each in sizes
        ]

    def stop_fetching(self, partitions_by_member):
        connections = [
            {
                "connection": member.connection,
                "fetches": 1,
                "fetch_ms": self.recording.now_ms,
                "positions": [
                    {"topic": self.topic, "partition": each, "dropped": 1}
                    for each in sorted(partitions)
                ],
            }
            for member, partitions in partitions_by_member.items()
            if partitions and member.connection
        ]
        for member, partitions in partitions_by_member.items():
            member.fetching = member.fetching - partitions
        if connections:
            self.recording.event("progress", connections=connections)

    def new_id(self, member):
        """A name is read from the id of one that bypasses the proxy, before a UUID's width."""
        return f"{member.name}-{next(self.member_numbers):0{1 if member.connection else 36}}"


class ClassicMember(Member):
    def send_heartbeat(self, fault=None):
        return self.send("Heartbeat", fault, GenerationId=self.generation)

    def answer_heartbeat(self, call, error=None):
        return call.answer(error)

    def subscription(self):
        claimed = self.owned if self.group.protocol == "cooperative" else []
        return base64.b64encode(subscription(1, self.topics, {self.group.topic: claimed})).decode()

    def send_join(self, reason=None, fault=None):
        """A newcomer first gets its id. Returns the call, which waits at the coordinator."""
        fields = {
            "GroupInstanceId": self.instance_id,
            "SessionTimeoutMs": SESSION_MS,
            "RebalanceTimeoutMs": REBALANCE_TIMEOUT_MS,
            "ProtocolType": "connect" if self.group.protocol == "connect" else "consumer",
            "Protocols": [
                {"Name": ASSIGNORS[self.group.protocol], "Metadata": self.subscription()}
            ],
            "Reason": reason,
        }
        if not self.id and not self.instance_id:
            call = self.send("JoinGroup", **fields).forward()
            self.id = self.group.new_id(self)
            call.answer("MEMBER_ID_REQUIRED", MemberId=self.id).deliver()
        self.heartbeats = False
        return self.send("JoinGroup", fault, **fields).forward().record()

    def leave(self, reason=None):
        entries = [{"MemberId": self.id, "Reason": reason}]
        self.send("LeaveGroup", Members=entries).forward().answer(Members=entries).deliver()
        self.group.remove(self)
        self.start_over()

    def evict(self, fault):
        entries = [{"MemberId": self.id}]
        leave = {"GroupId": self.group.name, "Members": entries}
        call = self.send_heartbeat(fault).forward(leave, "LeaveGroup")
        call.answer(Members=entries).deliver("UNKNOWN_MEMBER_ID")


class ClassicGroup(Group):
    member_kind = ClassicMember

    def reassign(self, order, starter, reason, kept, wanted, lasts_ms):
        self.stop_fetching({each: set(each.owned) - set(kept[each]) for each in order})
        if self.protocol == "cooperative" and any(each.owned != kept[each] for each in order):
            self.round(order, starter, reason, kept, lasts_ms)
        self.round(order, starter, reason, wanted, lasts_ms)

    def round(self, order, starter, reason, shares, lasts_ms):
        joins = {}
        for member in order:
            if member.generation and member is not starter:
                member.heartbeat("REBALANCE_IN_PROGRESS")
            joins[member] = member.send_join(reason)
        self.recording.now_ms += lasts_ms
        self.complete(joins, shares)

    def complete(self, joins, shares):
        """Answers the members' JoinGroup calls, and syncs them."""
        self.generation += 1
        leader = self.members[0]
        for member in self.members:
            member.id = member.id or self.new_id(member)
        listed = [{"MemberId": each.id, "Metadata": each.subscription()} for each in self.members]
        for member in self.members:
            member.generation = self.generation
            joins[member].answer(
                GenerationId=self.generation,
                ProtocolName=ASSIGNORS[self.protocol],
                Leader=leader.id,
                MemberId=member.id,
                Members=listed if member is leader else [],
            ).deliver()
        assignments = {
            each: base64.b64encode(assignment({self.topic: shares[each]})).decode()
            for each in self.members
        }
        decision = [{"MemberId": each.id, "Assignment": assignments[each]} for each in assignments]
        for member in self.members:
            told = decision if member is leader else []
            call = member.send("SyncGroup", GenerationId=self.generation, Assignments=told)
            call.forward().answer(Assignment=assignments[member]).deliver()
            member.owned = shares[member]


class ConsumerMember(Member):
    """On KIP-848, where `generation` is the member's epoch."""

    def send_heartbeat(self, fault=None, **fields):
        fields = {"MemberEpoch": self.generation, "TopicPartitions": None} | fields
        fields.setdefault("SubscribedTopicNames", None)
        return self.send("ConsumerGroupHeartbeat", fault, InstanceId=self.instance_id, **fields)

    def answer_heartbeat(self, call, error=None, given=None):
        return call.answer(
            error,
            MemberId=self.id,
            MemberEpoch=self.generation,
            HeartbeatIntervalMs=HEARTBEAT_MS,
            Assignment=None if given is None else self.listed(given),
        )

    def listed(self, partitions):
        topic = self.recording.topic_ids[self.group.topic]
        return {"TopicPartitions": [{"TopicId": topic, "Partitions": list(partitions)}]}

    def exchange(self, epoch, given=None, **fields):
        """A heartbeat whose answer gives that epoch, and those partitions."""
        if not self.generation:
            self.id = self.id or self.group.new_id(self)
            fields |= {
                "RebalanceTimeoutMs": REBALANCE_TIMEOUT_MS,
                "SubscribedTopicNames": self.topics,
            }
        call = self.send_heartbeat(**fields).forward()
        self.generation = epoch
        self.answer_heartbeat(call, given=given).deliver()

    def acknowledge(self, epoch, partitions):
        self.owned = partitions
        self.exchange(epoch, **self.listed(partitions))

    def leave(self, reason=None):
        """KIP-848 has no field for the reason."""
        self.exchange(-1, MemberEpoch=-1)
        self.group.remove(self)
        self.start_over()

    def evict(self, fault):
        call = self.send_heartbeat(fault)
        call.forward(call.fields["request"] | {"MemberEpoch": -1})
        call.answer(MemberId=self.id, MemberEpoch=-1).deliver("UNKNOWN_MEMBER_ID")


class ConsumerGroup(Group):
    member_kind = ConsumerMember

    def reassign(self, order, starter, reason, kept, wanted, lasts_ms):
        self.generation += 1
        for member in order:
            if not member.generation:
                member.exchange(self.generation, [], SubscribedTopicNames=member.topics)
            elif member.owned != kept[member]:
                member.exchange(member.generation, kept[member], SubscribedTopicNames=member.topics)
                member.stop_fetching(set(member.owned) - set(kept[member]))
                member.acknowledge(self.generation, kept[member])
            else:
                member.exchange(self.generation, SubscribedTopicNames=member.topics)
        self.recording.now_ms += lasts_ms
        for member in order:
            if member.owned != wanted[member]:
                member.exchange(self.generation, wanted[member])
                member.acknowledge(self.generation, wanted[member])


def churn(members=200, partitions=2000, rebalances=500, protocol="eager", calm_ms=12_000):
    """Yields the events of a group whose members leave and come back in turn.

    Eager, it takes 0.6 MB a rebalance, so none are kept.
    """
    recording = Recording(tick_ms=5000)
    group = recording.group(protocol, partitions=partitions)
    group.join(*(f"c{index}" for index in range(members)))
    for index in range(rebalances - 1):
        recording.wait(calm_ms)
        name, pause_ms = f"c{index // 2 * 7 % members}", 200 + index * 37 % 900
        if index % 2:
            group.join(name, pause_ms=pause_ms)
        else:
            (member,) = (each for each in group.members if each.name == name)
            member.leave()
            member.close()
            group.rebalance(pause_ms=pause_ms)
        yield from recording.events
        recording.events.clear()
    recording.wait(calm_ms)
    recording.event("end")
    yield from recording.events
