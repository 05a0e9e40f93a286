"""The model agrees with a reference coordinator, whatever is late, lost, repeated or cut off."""

import base64
import itertools
import random

import pytest

from support.consumer_protocol import assignment, subscription
from support.reports import only_group, owned_by
from support.synthetic import Call

PARTITIONS, SESSION_MS, STEP_MS = 6, 6000, 100
METADATA = base64.b64encode(subscription(1, ["orders"], {})).decode()


class Coordinator:
    """The classic protocol. A request is answered at once, or parked until its barrier."""

    def __init__(self, recording):
        self.recording = recording
        self.state, self.generation = "stable", 0
        self.heard_ms, self.pending, self.joins, self.syncs, self.shares = {}, {}, {}, {}, {}
        self.numbers = itertools.count(1)

    def prepare(self):
        self.state = "preparing"
        for member_id in list(self.syncs):
            self.syncs.pop(member_id).reply("REBALANCE_IN_PROGRESS")

    def tick(self):
        now_ms = self.recording.now_ms
        self.pending = {each: ms for each, ms in self.pending.items() if now_ms - ms < SESSION_MS}
        for each, heard_ms in list(self.heard_ms.items()):
            if now_ms - heard_ms >= SESSION_MS and each not in self.joins | self.syncs:
                del self.heard_ms[each]
                self.prepare()
        if self.state == "preparing" and not self.pending and set(self.joins) == set(self.heard_ms):
            self.complete()

    def complete(self):
        self.state = "completing" if self.joins else "stable"
        self.generation += 1
        self.leader = next(iter(self.heard_ms), None)
        listed = [{"MemberId": each, "Metadata": METADATA} for each in self.heard_ms]
        for member_id in list(self.joins):
            self.heard_ms[member_id] = self.recording.now_ms
            self.joins.pop(member_id).reply(
                GenerationId=self.generation,
                ProtocolName="range",
                Leader=self.leader,
                MemberId=member_id,
                Members=listed if member_id == self.leader else [],
            )

    def take(self, request):
        fields = request.fields
        member_id = fields["MemberId"]
        if request.api == "JoinGroup" and not member_id:
            member_id = f"{request.client.name}-{next(self.numbers)}"
            self.pending[member_id] = self.recording.now_ms
            return request.reply("MEMBER_ID_REQUIRED", MemberId=member_id)
        is_new = request.api == "JoinGroup" and self.pending.pop(member_id, None)
        if not is_new and member_id not in self.heard_ms:
            return request.reply("UNKNOWN_MEMBER_ID")
        if fields.get("GenerationId", self.generation) != self.generation:
            return request.reply("ILLEGAL_GENERATION")
        self.heard_ms[member_id] = self.recording.now_ms
        return getattr(self, request.api)(request, member_id)

    def JoinGroup(self, request, member_id):
        if member_id in self.joins:
            self.joins[member_id].reply("REBALANCE_IN_PROGRESS")
        self.joins[member_id] = request
        self.prepare()

    def SyncGroup(self, request, member_id):
        if self.state == "preparing":
            return request.reply("REBALANCE_IN_PROGRESS")
        if member_id in self.syncs:
            self.syncs[member_id].reply("REBALANCE_IN_PROGRESS")
        self.syncs[member_id] = request
        if self.state == "completing" and member_id == self.leader:
            self.state = "stable"
            self.shares = {each["MemberId"]: each for each in request.fields["Assignments"]}
        for each in list(self.syncs) if self.state == "stable" else ():
            self.heard_ms[each] = self.recording.now_ms
            self.syncs.pop(each).reply(Assignment=self.shares[each]["Assignment"])
        return None

    def Heartbeat(self, request, _):
        request.reply("REBALANCE_IN_PROGRESS" if self.state == "preparing" else None)

    def LeaveGroup(self, request, member_id):
        del self.heard_ms[member_id]
        if member_id in self.joins:
            self.joins.pop(member_id).reply("UNKNOWN_MEMBER_ID")
        self.prepare()
        request.reply(Members=request.fields["Members"])


class Request:
    def __init__(self, client, api, due_ms, **fields):
        self.client, self.api, self.due_ms = client, api, due_ms
        self.fields = {"GroupId": "billing", "MemberId": client.id, **fields}
        self.connection = client.connection
        self.call = Call(client.recording, self.connection, api, self.fields).record()

    def reply(self, error=None, **response):
        self.call.answer(error, **response).deliver()
        if self.client.awaited is self:
            self.client.on_reply(self.api, error, response)
        else:
            self.client.recording.event("close", connection=self.connection, reason="client-closed")


class Client:
    """An eager consumer with one request at a time, which it may give up with its connection."""

    def __init__(self, recording, name, pid):
        self.recording, self.name, self.pid = recording, name, pid
        self.connection = recording.connect(name, pid)
        self.id, self.next, self.awaited, self.due_ms = "", "JoinGroup", None, 0

    def send(self, delay_ms):
        fields = {
            "JoinGroup": lambda: {
                "SessionTimeoutMs": SESSION_MS,
                "RebalanceTimeoutMs": 60_000,
                "ProtocolType": "consumer",
                "Protocols": [{"Name": "range", "Metadata": METADATA}],
            },
            "SyncGroup": lambda: {"GenerationId": self.generation, "Assignments": self.decision},
            "Heartbeat": lambda: {"GenerationId": self.generation},
            "LeaveGroup": lambda: {"Members": [{"MemberId": self.id}]},
        }[self.next]()
        self.awaited = Request(self, self.next, self.recording.now_ms + delay_ms, **fields)
        return self.awaited

    def give_up(self):
        """It then repeats the request on a new connection."""
        self.recording.event("hangup", connection=self.connection, reason="client-closed")
        self.connection, self.awaited = self.recording.connect(self.name, self.pid), None

    def on_reply(self, api, error, response):
        self.awaited, self.next = None, "JoinGroup"
        if api == "LeaveGroup" or error in ("UNKNOWN_MEMBER_ID", "MEMBER_ID_REQUIRED"):
            self.id = response.get("MemberId", "")
        elif not error and api == "JoinGroup":
            self.generation, self.next = response["GenerationId"], "SyncGroup"
            ids = sorted(each["MemberId"] for each in response["Members"])
            self.decision = [
                {"MemberId": each, "Assignment": share_of(ids, each)[1]} for each in ids
            ]
        elif not error:
            self.next, self.due_ms = "Heartbeat", self.recording.now_ms + 500


def share_of(ids, member_id):
    share = list(range(PARTITIONS))[ids.index(member_id) :: len(ids)]
    return set(share), base64.b64encode(assignment({"orders": share})).decode()


def step(coordinator, clients, in_transit, chance, trouble):
    recording = coordinator.recording
    recording.now_ms += STEP_MS
    for client in clients:
        if client.awaited and chance.random() < 0.04 * trouble:
            if client.awaited in in_transit and chance.random() < 0.3:
                in_transit.remove(client.awaited)
            client.give_up()
        elif not client.awaited and recording.now_ms >= client.due_ms:
            if client.next == "Heartbeat" and chance.random() < 0.03 * trouble:
                client.next = chance.choice(["JoinGroup", "LeaveGroup"])
            is_late = chance.random() < 0.1 * trouble
            in_transit.append(client.send(chance.randrange(2 * SESSION_MS) * is_late))
    for request in [each for each in in_transit if each.due_ms <= recording.now_ms]:
        in_transit.remove(request)
        request.call.forward().record()
        coordinator.take(request)
    coordinator.tick()
    recording.event("progress")


@pytest.mark.parametrize("seed", range(12))
def test_a_stable_group_has_the_coordinators_members_and_owners(recording, seed):
    chance, coordinator, in_transit = random.Random(seed), Coordinator(recording), []
    recording.topic("orders", PARTITIONS)
    clients = [Client(recording, f"c{each}", 100 + each) for each in range(chance.randint(1, 4))]
    expected = []
    for _ in range(4):
        for trouble in [1] * 150 + [0] * 300:
            step(coordinator, clients, in_transit, chance, trouble)
        ids = sorted(coordinator.heard_ms)
        assert (coordinator.state, ids) == ("stable", [each.id for each in clients])
        expected.append((recording.now_ms, [share_of(ids, each)[0] for each in ids]))

    group = only_group(recording.report())
    assert (len(group["members"]), group["generation"]) == (len(clients), coordinator.generation)
    for at_ms, shares in expected:
        assert [owned_by(group, each.name, at_ms) for each in clients] == shares
        spans = [(each["start_ms"], each["end_ms"] or at_ms) for each in group["rebalances"]]
        assert not [each for each in spans if each[0] <= at_ms <= each[1]]
