"""Which group a scenario takes, and how its waits end."""

import contextlib
import itertools

import pytest

from support.consumer_protocol import assignment, join_fields, subscription
from support.wire import Wire

CHOOSE = """
    local scenario = require "kafault.scenario"
    local args = scenario.args {}
    local victim, group = scenario.victim(args)
    kf.log("chose", group.id, "with limits", args.request_within, args.within)
"""
AWAIT_VICTIM = CHOOSE + "scenario.await_heartbeat(victim, args) kf.log 'it is back'"


class Application:
    """Each of its groups has one member, which reads the topic with the group's name."""

    def __init__(self, through, stack):
        self.through, self.stack = through, stack

    def connect(self, name):
        return self.stack.enter_context(Wire(self.through.bootstrap, name))

    def join(self, group, name=None, session_ms=600_000, rebalance_ms=300_000):
        wire = self.connect(name or group)
        fields = join_fields(subscription(0, [group]), group=group) | {"MemberId": name or group}
        fields |= {"SessionTimeoutMs": session_ms, "RebalanceTimeoutMs": rebalance_ms}
        generation = wire.call("JoinGroup", 3, **fields)["GenerationId"]
        wire.call("SyncGroup", 2, GroupId=group, MemberId=name or group, GenerationId=generation)
        return wire

    def fetch(self, wire, topic, size):
        """The broker answers with as many bytes as are asked for."""
        wire.call("Fetch", 11, MaxBytes=size, Topics=[{"Topic": topic, "Partitions": [{}]}])


@pytest.fixture
def start(serve, fake, script):
    def join(request):
        own = request.fields["MemberId"]
        members = [{"MemberId": own, "Metadata": request.fields["Protocols"][0]["Metadata"]}]
        return {"Leader": own, "MemberId": own, "Members": members, "GenerationId": next(joins)}

    def fetch(request):
        partition = {"Records": bytes(request.fields["MaxBytes"])}
        topic = request.fields["Topics"][0]["Topic"]
        return {"Responses": [{"Topic": topic, "Partitions": [partition]}]}

    joins = itertools.count(1)
    fake.answers |= {
        "JoinGroup": join,
        "SyncGroup": lambda asked: {"Assignment": assignment({asked.fields["GroupId"]: [0]})},
        "Fetch": fetch,
    }
    with contextlib.ExitStack() as stack:

        def begin(text, *arguments):
            given = [word for each in arguments for word in ("-a", each)]
            through = serve("-b", fake.address, "--only-group", "*", "-s", script(text), *given)
            return Application(through, stack)

        yield begin


def state_after(through, last_words):
    through.await_line(last_words)
    through.stop()
    return through.events("script")[-1]["state"]


def read_in_groups(application, **sizes):
    wires = {group: application.join(group) for group in sizes}
    for group, size in sizes.items():
        application.fetch(wires[group], group, size)


def test_it_takes_the_group_that_does_the_work_and_says_so(start):
    application = start(CHOOSE, "calm=1s")
    read_in_groups(application, dead=0, main=900, retry=100)
    application.through.await_line("chose main")
    assert "of 3 groups, taking main, since it has fetched the most" in application.through.said


FED = """
    function kf.input_topic() return "orders" end
    function kf.records() return { fed = 1, handled = 1 } end
"""


def test_it_prefers_the_group_that_reads_the_input(start):
    application = start(FED + CHOOSE, "calm=1s")
    read_in_groups(application, audit=900, orders=10)
    application.through.await_line("taking orders, since it reads orders")
    application.through.await_line("chose orders")


def test_a_toss_up_asks_for_the_group(start):
    application = start(CHOOSE, "calm=1s", "within=3s")
    read_in_groups(application, one=500, other=400)
    words = "(one has fetched 500 bytes, other has fetched 400 bytes); choose with -a group=ID"
    assert state_after(application.through, words) == "skipped"


@pytest.mark.parametrize(
    ("session_ms", "rebalance_ms", "limits"),
    [(20_000, 30_000, "45s 65s"), (60_000, 2**31 - 1, "75s 675s")],
)
def test_the_limits_follow_the_groups_timeouts(start, session_ms, rebalance_ms, limits):
    application = start(CHOOSE, "members=1")
    application.fetch(application.join("g", None, session_ms, rebalance_ms), "g", 0)
    assert application.through.await_line("chose g").endswith(f"with limits {limits}")


def test_the_wait_for_a_group_ends_and_says_what_it_was_for(start):
    words = "gave up after 10ms of waiting for a group to be stable for 3s; no client has come"
    assert state_after(start(CHOOSE, "within=10ms").through, words) == "skipped"


def test_the_wait_for_more_members_ends(start):
    application = start(CHOOSE, "group=g", "members=2", "within=2s")
    application.join("g")
    words = "waiting for group g to be stable with 2 members; group g is stable with 1"
    assert state_after(application.through, words) == "skipped"


def test_a_scenario_that_needs_a_group_says_so_at_once_of_a_reader(start):
    application = start(CHOOSE)
    reader = application.connect("flink")
    application.fetch(reader, "orders", 100)
    offsets = [{"Name": "orders", "Partitions": [{"CommittedOffset": 1}]}]
    reader.call("OffsetCommit", 8, GroupId="job", Topics=offsets)
    words = "this needs a consumer group, and job joins none"
    assert state_after(application.through, words) == "skipped"


def leave_while_awaited(start, within, last_calls=()):
    application = start(AWAIT_VICTIM, "members=1", f"within={within}")
    wire = application.join("g")
    application.fetch(wire, "g", 0)
    application.through.await_line("chose g")
    member_id = "g"
    for api, version, fields in last_calls:
        member_id = wire.call(api, version, GroupId="g", **fields).get("MemberId")
    wire.call("LeaveGroup", 2, GroupId="g", MemberId=member_id)
    wire.close()
    application.through.await_line("g has quit: its consumer is closed")
    return application


def test_a_victim_that_quits_once_fenced_is_named_and_the_fault_is_not_blamed(start, fake):
    first_join = fake.answers["JoinGroup"]
    new_id = {"ErrorCode": 79, "MemberId": "never-used"}
    fake.answers["JoinGroup"] = lambda ask: first_join(ask) if ask.fields["MemberId"] else new_id
    fake.answers["Heartbeat"] = lambda _: {"ErrorCode": 25}
    calls = [("Heartbeat", 2, {"MemberId": "g"}), ("JoinGroup", 4, {"ProtocolType": "consumer"})]
    through = leave_while_awaited(start, "2s", calls).through
    words = "g has quit: its consumer is closed, and no consumer has taken its place"
    assert state_after(through, words) == "failed"
    assert "never fired" not in through.said


def test_a_new_consumer_of_the_same_process_takes_the_victims_place(start):
    application = leave_while_awaited(start, "1m")
    application.join("g", "second")
    application.through.await_line("it is back")
    assert "second has taken the place of g" in application.through.said
