"""The scenarios that end and start real processes, and the lost Produce response."""

import collections
import dataclasses
import json

import pytest

from support.clients import COMMANDS, SESSION_MS
from support.instances import instance_command
from support.topics import Topic, configure_group
from support.waiting import PATIENCE

MATRIX = pytest.mark.matrix
# A shell that stays, as the parent of the consumer.
WRAPPER = ["sh", "-c", '"$@"; exit $?', "sh"]


@dataclasses.dataclass
class Crash:
    ran: object
    events: list

    def signalled_ms(self):
        return next(each["at_ms"] for each in self.ran.events("hit") if each["action"] == "signal")

    def records(self):
        return [each for each in self.events if each["event"] == "record"]

    def resumed_at(self):
        """By partition, the first offset read after the signal."""
        later = [each for each in self.records() if each["at_ms"] > self.signalled_ms() + 100]
        return {each["partition"]: each["offset"] for each in reversed(later)}

    def caught(self):
        """The first call that the scenario's rule hit, as far as it got."""
        calls = [each for each in self.ran.events("call") if 1 in each.get("faults", ())]
        key = [calls[0][each] for each in ("connection", "correlation_id")]
        return [each for each in calls if [each["connection"], each["correlation_id"]] == key][-1]

    def caught_offsets(self):
        (topic,) = self.caught()["request"]["Topics"]
        return {each["PartitionIndex"]: each["CommittedOffset"] for each in topic["Partitions"]}

    def assert_no_gaps(self):
        read = collections.defaultdict(set)
        for each in self.records():
            read[each["partition"]].add(each["offset"])
        assert len(read) == 6
        assert all(offsets == set(range(len(offsets))) for offsets in read.values())


@pytest.fixture
def play(launch, upstream, busy_topic, group):
    """Plays a scenario on one instance."""

    def run(scenario, *arguments, role=None, wrapper=(), **options):
        options |= {"topic": busy_topic.name, "group": group, "session_ms": SESSION_MS}
        command = instance_command(**options)
        if role:
            own = json.dumps({"bootstrap": "{bootstrap}", **options})
            command = [*COMMANDS["java"](), role, own]
        given = [word for each in ("calm=1s", *arguments) for word in ("-a", each)]
        words = ("-s", scenario, *given, "--stop-after-script", "--", *wrapper, *command)
        ran = launch("run", *upstream, *words)
        assert ran.wait(3 * PATIENCE) == 0, ran.said
        return Crash(ran, [json.loads(each) for each in ran.output])

    return run


@pytest.mark.parametrize(
    "options",
    [
        {"assignor": "server", "consumers": 2, "wrapper": WRAPPER},
        pytest.param({"settings": {"group.instance.id": "c@"}}, marks=MATRIX),
        pytest.param({"assignor": "server", "settings": {"group.instance.id": "c@"}}, marks=MATRIX),
        pytest.param({"wrapper": ["sh", "-c", '"$@"; exec "$@"', "sh"]}, marks=MATRIX),
    ],
)
def test_crash_member(play, options):
    crash = play("crash-member", **options)
    first, second = dict.fromkeys(each["pid"] for each in crash.events)
    assert "closed" not in {each["event"] for each in crash.events if each["pid"] == first}
    assigned = [each for each in crash.events if each["event"] == "assigned"]
    taken = {one for each in assigned if each["pid"] == second for one in each["partitions"]}
    assert taken == set(range(6))
    crash.assert_no_gaps()


@pytest.mark.parametrize("assignor", ["range", pytest.param("server", marks=MATRIX)])
def test_crash_before_commit(play, assignor):
    crash = play("crash-before-commit", assignor=assignor)
    assert "forwarded" not in crash.caught()["ago_ms"]
    resumed_at = crash.resumed_at()
    assert any(resumed_at[each] < offset for each, offset in crash.caught_offsets().items())
    crash.assert_no_gaps()


@pytest.mark.parametrize("assignor", ["server", pytest.param("range", marks=MATRIX)])
def test_crash_after_commit(play, assignor):
    crash = play("crash-after-commit", assignor=assignor)
    assert crash.caught_offsets().items() <= crash.resumed_at().items()


@MATRIX
@pytest.mark.parametrize(
    ("scenario", "api", "copies"),
    [
        ("crash-before-commit", "EndTxn", 2),
        ("crash-before-commit", "TxnOffsetCommit", 2),
        ("crash-after-commit", "EndTxn", 1),
    ],
)
def test_a_crash_at_a_transaction(play, cluster, scenario, api, copies):
    crash = play(scenario, f"request={api}", output=Topic.create(cluster, partitions=1).name)
    assert crash.caught()["api"] == api
    assert ("forwarded" in crash.caught()["ago_ms"]) == (copies == 1)
    # The driver tells only of the first record of each transaction.
    last = [each for each in crash.records() if each["at_ms"] <= crash.signalled_ms()][-1]
    commits = [
        partition["CommittedOffset"]
        for each in crash.ran.events("call")
        if each["api"] == "OffsetFetch" and each["at_ms"] > crash.signalled_ms()
        for topic in each.get("response", {}).get("Groups", [{"Topics": []}])[0]["Topics"]
        for partition in topic["Partitions"]
        if partition["PartitionIndex"] == last["partition"] and not partition["ErrorCode"]
    ]
    assert (commits[0] <= last["offset"]) == (copies == 2)


@MATRIX
@pytest.mark.parametrize("scenario", ["crash-before-commit", "crash-after-commit"])
def test_a_crash_at_a_share_acknowledgement(play, cluster, group, scenario):
    configure_group(cluster, group, {"share.auto.offset.reset": "earliest"})
    crash = play(scenario, role="share")
    (topic,) = crash.caught()["request"]["Topics"]
    acknowledged = {
        (each["PartitionIndex"], batch["LastOffset"])
        for each in topic["Partitions"]
        for batch in each["AcknowledgementBatches"]
    }
    again = {(e["partition"], e["offset"]) for e in crash.records() if e["deliveries"] > 1}
    assert acknowledged
    assert acknowledged & again == (acknowledged if scenario == "crash-before-commit" else set())


@MATRIX
@pytest.mark.parametrize("assignor", ["server", "range"])
def test_a_crash_of_kafka_streams(play, tmp_path, assignor):
    state_dir = str(tmp_path / "state")
    crash = play("crash-before-commit", role="stream", assignor=assignor, state_dir=state_dir)
    assert "forwarded" not in crash.caught()["ago_ms"]
    assert "has recovered from the crash" in crash.ran.said


@pytest.mark.parametrize(
    "options",
    [
        {"assignor": "cooperative", "wrapper": WRAPPER},
        pytest.param({"assignor": "server", "consumers": 2}, marks=MATRIX),
    ],
)
def test_scale_out_and_in(play, options):
    crash = play("scale-out-and-in", "duration=1s", **options)
    first, second = dict.fromkeys(each["pid"] for each in crash.events)
    assert {each["pid"] for each in crash.records()} == {first, second}
    closed = [each["pid"] for each in crash.events if each["event"] == "closed"]
    assert (closed[0], closed[-1]) == (second, first)
    crash.assert_no_gaps()


@MATRIX
def test_a_share_group_scales_out_and_in(play):
    crash = play("scale-out-and-in", "duration=1s", role="share")
    (told,) = crash.ran.report()["groups"]
    causes = [each["cause"]["kind"] for each in told["rebalances"]]
    assert causes[:3] == ["joined", "joined", "left"]


@pytest.mark.parametrize("is_idempotent", [False, pytest.param(True, marks=MATRIX)])
def test_lost_produce_response(proxy, client, topic, is_idempotent):
    through = proxy("-s", "lost-produce-response", "-a", f"topic={topic.name}")
    options = {"bootstrap": through.bootstrap, "topic": topic.name, "partitions": 1}
    settings = {"enable.idempotence": is_idempotent}
    producer = client("confluent", "produce", count=9999, pace_ms=50, settings=settings, **options)
    through.await_line("has produced again")
    producer.stop()
    assert (topic.end_offset(0) == len(producer.of_kind("produced"))) == is_idempotent
