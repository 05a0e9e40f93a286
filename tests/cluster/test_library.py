"""The scenarios that provoke known failures, judged by what the consumers saw."""

import collections
import dataclasses
import itertools
import re

import pytest
from confluent_kafka import OFFSET_BEGINNING, TopicPartition
from confluent_kafka import Consumer as PlainConsumer

from support.clients import SESSION_MS, await_reading
from support.instances import consumers_of, instance_command
from support.reports import (
    all_findings,
    assert_passes,
    causes,
    fault_began_ms,
    findings,
    only_group,
    owned_by,
    rebalances_after,
)
from support.routes import committed_offset
from support.streams import start_instance
from support.topics import Topic, configure_group, unique
from support.waiting import PATIENCE, now_ms, until

ASSIGNORS = ("range", "cooperative", "server")


def on(*usual, among=ASSIGNORS):
    """The usual assignors always run, and the others with --matrix."""
    cases = [
        pytest.param(each, marks=() if each in usual else pytest.mark.matrix) for each in among
    ]
    return pytest.mark.parametrize("assignor", cases)


def as_options(arguments):
    return [word for key, value in arguments.items() for word in ("-a", f"{key}={value}")]


@dataclasses.dataclass
class Play:
    members: list
    report: dict
    began_ms: int
    said: str

    @property
    def rebalances(self):
        return rebalances_after(only_group(self.report), self.began_ms)

    def seen_by(self, index, *kinds):
        events = self.members[index].of_kind(*kinds, after_ms=self.began_ms - 1)
        return [each for each in events if each["at_ms"] < self.report["stop_ms"]]

    def took_over(self, index=0):
        return any(
            len(self.members[index].owned(each["at_ms"])) == 6
            for each in self.seen_by(index, "assigned")
        )

    def assert_undisturbed(self):
        assert not self.rebalances
        assert not any(self.seen_by(index, "revoked", "lost") for index in range(len(self.members)))


@pytest.fixture
def play(proxy, fleet, group):
    """Plays a scenario on c0 and c1 to its last line. The first `reading` of them read on."""

    def run(
        scenario,
        last_line,
        assignor,
        library="confluent",
        static=False,
        reading=None,
        options=(),
        settings=(),
        **arguments,
    ):
        given = as_options({"group": group, "members": 2} | arguments)
        through = proxy("-s", scenario, "--seed", "1", *given)
        started = fleet(through.bootstrap, library, assignor=assignor, **dict(options))
        members = [
            started.start(each, dict(settings) | ({"group.instance.id": each} if static else {}))
            for each in ("c0", "c1")
        ]
        through.await_line(last_line, 2 * PATIENCE)
        await_reading(members[:reading], 6, after_ms=now_ms())
        report = through.stop()
        assert_passes(report, through.recording)
        assert not findings(report, through.recording)
        for member in members[:reading]:
            assert member.owned(report["stop_ms"]) == owned_by(only_group(report), member.name)
        return Play(members, report, fault_began_ms(report), through.said)

    return run


@pytest.fixture
def play_processes(launch, upstream, busy_topic, group):
    """Plays a scenario on two instances of `run`. The members are every process that there was."""

    def run(scenario, assignor, static=False, session_ms=SESSION_MS, **arguments):
        settings = {"client.id": "c@"} | ({"group.instance.id": "c@"} if static else {})
        command = instance_command(
            topic=busy_topic.name,
            group=group,
            assignor=assignor,
            session_ms=session_ms,
            settings=settings,
        )
        options = ("-s", scenario, *as_options({"members": 2} | arguments), "--instances", "2")
        ran = launch("run", *upstream, *options, "--stop-after-script", "--", *command)
        assert ran.wait(2 * PATIENCE) == 0, ran.said
        report = ran.report()
        told = only_group(report)
        told["rebalances"] = [
            each for each in told["rebalances"] if each["start_ms"] < report["stop_ms"]
        ]
        by_pid = consumers_of(ran)
        (c0,) = (by_pid.pop(each["pid"]) for each in told["members"] if each["name"] == "c0")
        return Play([c0, *by_pid.values()], report, fault_began_ms(report), ran.said)

    return run


def places(records):
    return {(each["partition"], each["offset"]) for each in records}


@on("cooperative", "server")
def test_zombie(play, assignor):
    played = play("zombie", "has rejoined", assignor, "java", member="c1", duration="2s")
    taken_ms = next(each["at_ms"] for each in played.seen_by(0, "assigned") if each["partitions"])
    as_zombie = [each for each in played.seen_by(1, "record") if each["at_ms"] > taken_ms + 500]
    assert places(as_zombie) & places(played.seen_by(0, "record"))
    assert played.seen_by(1, "lost")
    assert max(each["overlap_ms"] for each in played.rebalances[0]["paused"]) >= 1000


@on("range")
def test_gc_pause_freezes_a_real_process(play_processes, assignor):
    played = play_processes("gc-pause", assignor, member="c1")
    times = [each["at_ms"] for each in played.members[1].of_kind("record", "lost", "revoked")]
    assert max(b - a for a, b in itertools.pairwise(times)) > SESSION_MS - 500
    assert played.took_over()
    assert causes(played.rebalances) == [("session-expired", "c1"), ("joined", "c1")]
    assert "c1 was expelled, and has rejoined" in played.said


@on("server")
def test_gc_pause_short_of_the_session_and_on_the_wire(play, assignor):
    played = play("gc-pause", "c1 kept its place", assignor, "java", member="c1", duration="1500ms")
    played.assert_undisturbed()
    assert not [
        each for each in played.seen_by(1, "record") if 700 < each["at_ms"] - played.began_ms < 1400
    ]


@on("range")
def test_commit_after_revoke(play, assignor):
    played = play("commit-after-revoke", "the late commit was refused", assignor, member="c1")
    assert played.took_over()
    assert played.seen_by(1, "lost", "revoked")
    assert places(played.seen_by(0, "record")) & places(played.members[1].of_kind("record"))


@on("cooperative")
def test_lost_commit_response(play, assignor, cluster, group, busy_topic):
    # librdkafka would send the unanswered commits again, after newer ones.
    played = play(
        "lost-commit-response", "c1 kept its place", assignor, "java", member="c1", times=3
    )
    played.assert_undisturbed()
    assert played.report["faults"][0]["hits"] == 3
    records = played.members[1].of_kind("record")
    in_doubt = [each for each in records if each["at_ms"] <= played.began_ms][-1]
    partition = in_doubt["partition"]
    offsets = [each["offset"] for each in records if each["partition"] == partition]
    assert offsets == list(range(offsets[0], offsets[-1] + 1))
    assert committed_offset(cluster, group, busy_topic, partition) > in_doubt["offset"]


@on("range", among=("range", "cooperative"))
def test_leader_dies_before_sync(play, assignor):
    # librdkafka gives up its old partitions at MEMBER_ID_REQUIRED, before any assignor reads them.
    played = play("leader-dies-before-sync", "has rejoined", assignor, duration="0s")
    leader = re.search(r"killing the leader (\S+)", played.said)[1]
    follower = 1 - int(leader[1])
    assert played.took_over(follower)
    first = played.rebalances[0]
    assert causes([first, {"cause": first["also"][0]}]) == [
        ("requested", leader),
        ("session-expired", leader),
    ]
    assert first["slowest"]["member"] == leader
    waited_ms = played.seen_by(follower, "assigned")[0]["at_ms"] - played.began_ms
    assert waited_ms > SESSION_MS - 500


@on("range")
def test_slow_joiner(play, assignor):
    played = play("slow-joiner", "the group has settled", assignor, member="c1", delay="1500ms")
    comeback = played.rebalances[-1]
    assert comeback["slowest"]["member"] == "c1"
    assert comeback["slowest"]["ms"] >= 1500
    given_ms = [each["at_ms"] for each in played.seen_by(0, "assigned") if each["partitions"]][-1]
    assert given_ms - comeback["start_ms"] >= 1500


def test_slow_joiner_names_the_other_member_if_that_one_quits(controlled, fleet, group):
    through, control = controlled()
    fleets = [fleet(through.bootstrap, "confluent", assignor="range") for _ in range(2)]
    await_reading([each.start(f"c{n}") for n, each in enumerate(fleets)], 6)
    # So that c0 ends after its eviction, and before the scenario lets it back in.
    takeover = control.post("/v1/rules", api="JoinGroup", member="c1", hold=True)["id"]
    arguments = {"group": group, "members": 2, "member": "c1"}
    control.post("/v1/scripts", scenario="slow-joiner", args=arguments)
    control.get(f"/v1/rules/{takeover}/await")
    fleets[0].client.kill()
    control.delete(f"/v1/rules/{takeover}")
    assert re.search("c0 (has|seems to have) quit", through.await_line("no consumer has taken"))


@on("cooperative")
def test_flapping_member(play, assignor):
    played = play(
        "flapping-member",
        "has stopped flapping",
        assignor,
        member="c1",
        times=2,
        down="1s",
        up="0s",
    )
    assert len(played.seen_by(1, "lost")) == 2
    assert causes(played.rebalances) == [("evicted", "c1"), ("joined", "c1")] * 2
    assert played.took_over()


@on("cooperative")
def test_rolling_restart_of_real_processes(play_processes, assignor):
    played = play_processes("rolling-restart", assignor)
    assert len(played.members) == 4
    # A quick restart joins the rebalance that its leaving began.
    changes = [each["kind"] for one in played.rebalances for each in (one["cause"], *one["also"])]
    assert changes == ["left", "joined"] * 2
    read = collections.defaultdict(set)
    for partition, offset in places(
        each for one in played.members for each in one.of_kind("record")
    ):
        read[partition].add(offset)
    assert all(offsets == set(range(len(offsets))) for offsets in read.values())
    told, stop_ms = only_group(played.report), played.report["stop_ms"]
    owned = {each.key[0]: each.owned(stop_ms) for each in played.members}
    assert owned == {each["pid"]: owned_by(told, each["name"], stop_ms) for each in told["members"]}
    assert [len(owned[each["pid"]]) for each in told["members"]] == [0, 0, 3, 3]


@on("server")
def test_rolling_restart_on_the_wire(play, assignor):
    played = play("rolling-restart", "have been restarted", assignor, down="1s")
    assert all(played.seen_by(index, "lost") and played.took_over(index) for index in (0, 1))


@on("range")
@pytest.mark.parametrize("static", [True, False])
def test_a_restart_within_the_session_is_no_rebalance_for_a_static_member_alone(
    play_processes, assignor, static
):
    played = play_processes(
        "static-member-blip", assignor, static, session_ms=30000, member="c1", duration="2s"
    )
    assert len(played.members) == 3
    assert len(played.rebalances) == (0 if static else 2)
    assert bool(played.seen_by(0, "revoked", "assigned")) != static
    assert f"is back after {len(played.rebalances)} rebalances" in played.said


@on("server")
def test_static_member_blip_on_the_wire(play, assignor):
    # A rebootstrap empties Java's metadata, and a leader that notices asks for a rebalance.
    given = {"static": True, "member": "c1", "settings": {"metadata.recovery.strategy": "none"}}
    played = play("static-member-blip", "back after 0 rebalances", assignor, "java", **given)
    played.assert_undisturbed()


@on("range", "server")
def test_static_member_fenced(play, assignor):
    played = play(
        "static-member-fenced", "c1 has stayed out", assignor, static=True, reading=1, member="c1"
    )
    assert "fenced" in str(played.seen_by(1, "error")).lower()
    assert played.took_over()
    assert not played.seen_by(1, "assigned")


@on("range")
def test_a_short_coordinator_outage_changes_nothing(play, assignor):
    options = {"session_ms": 30000}
    played = play(
        "coordinator-outage", "after 0 rebalances", assignor, duration="2s", options=options
    )
    played.assert_undisturbed()
    assert "GroupCoordinator" in played.members[0].client.said


@on("server")
def test_a_long_coordinator_outage_expels_everyone(play, assignor):
    played = play("coordinator-outage", "has recovered", assignor, duration="8s")
    assert played.seen_by(0, "lost", "revoked")
    assert played.seen_by(1, "lost", "revoked")
    cause = played.rebalances[0]["cause"]
    assert (cause["kind"], cause["fault"]) == ("session-expired", 1)


@on("cooperative")
def test_offset_fetch_errors(play, assignor):
    played = play(
        "offset-fetch-errors", "recovered from every error", assignor, "java", member="c1"
    )
    assert len(played.seen_by(1, "lost")) == 3
    assert [each["hits"] for each in played.report["faults"] if "error" in each["rule"]] == [1] * 3
    assert played.seen_by(1, "record")[-1]["at_ms"] > played.seen_by(1, "lost")[-1]["at_ms"]


@on("range", "server")
def test_rebalance_storm(play, assignor):
    played = play("rebalance-storm", "the storm is over", assignor, times=4)
    # A cooperative round that moves nothing revokes nothing.
    callbacks = ("assigned",) if assignor == "cooperative" else ("revoked", "lost")
    assert sum(len(played.seen_by(index, *callbacks)) for index in (0, 1)) >= 4
    assert len(played.rebalances) >= 4


@on("cooperative")
def test_rack_outage(play, assignor):
    played = play("rack-outage", "is back", assignor, duration="3s")
    played.assert_undisturbed()
    broker = int(re.search(r"the rack az-(\d) is back", played.said)[1])
    records = played.seen_by(0, "record") + played.seen_by(1, "record")
    flowing = {
        each["partition"] for each in records if 1000 < each["at_ms"] - played.began_ms < 2800
    }
    assert flowing == {each for each in range(6) if each % 3 + 1 != broker}


def most_copies(cluster, output, isolation):
    settings = {"group.id": "reader", "isolation.level": isolation, "enable.partition.eof": True}
    reader = PlainConsumer(
        {"bootstrap.servers": cluster.bootstrap, "enable.auto.commit": False, **settings}
    )
    reader.assign([TopicPartition(output.name, 0, OFFSET_BEGINNING)])
    values = collections.Counter()
    while not (message := reader.poll(PATIENCE)).error():
        values[message.value()] += 1
    reader.close()
    return max(values.values())


def assert_aborted_once_refused(played, cluster, output):
    assert re.search("UNKNOWN_MEMBER_ID|ILLEGAL_GENERATION", str(played.seen_by(1, "error")))
    assert most_copies(cluster, output, "read_uncommitted") > 1
    assert most_copies(cluster, output, "read_committed") == 1


@on("server")
def test_zombie_transaction(play, assignor, cluster):
    output = Topic.create(cluster, partitions=1)
    given = {"member": "c1", "options": {"output": output.name}}
    played = play("zombie-transaction", "offsets were refused", assignor, **given)
    assert_aborted_once_refused(played, cluster, output)


@on("server")
def test_commit_after_revoke_in_a_transaction(play, assignor, cluster):
    output = Topic.create(cluster, partitions=1)
    given = {"member": "c1", "options": {"output": output.name}}
    played = play("commit-after-revoke", "the late commit was refused", assignor, **given)
    assert_aborted_once_refused(played, cluster, output)


@on("server")
def test_lost_commit_response_in_a_transaction(play, assignor, cluster):
    output = Topic.create(cluster, partitions=1)
    options = {"output": output.name}
    played = play(
        "lost-commit-response", "c1 kept its place", assignor, member="c1", options=options
    )
    played.assert_undisturbed()
    assert played.report["faults"][0]["hits"] == 1
    # A transaction may have been aborted while the group formed, which leaves uncommitted copies.
    assert most_copies(cluster, output, "read_committed") == 1


def test_share_lock_expiry(proxy, fleet, cluster, group):
    configure_group(cluster, group, {"share.record.lock.duration.ms": 2000})
    through = proxy("-s", "share-lock-expiry", *as_options({"group": group, "members": 1}))
    s0 = fleet(through.bootstrap, "java", "share").start("s0")
    through.await_line("the acknowledgement has gone on")
    until(lambda: any(each["deliveries"] > 1 for each in s0.of_kind("record")), "a redelivery")
    report = through.stop()
    records = s0.of_kind("record")
    assert len(places(records)) < len(records)
    assert not rebalances_after(only_group(report), fault_began_ms(report))
    assert (report["verdict"], all_findings(report)) == ("pass", {})


@on("server")
def test_chaos(play, assignor):
    played = play(
        "chaos", "the chaos is over", assignor, duration="10s", longest="2s", rest="200ms"
    )
    strikes = [each for each in played.report["faults"] if "when" not in each["rule"]]
    assert len(strikes) >= 3
    assert all(
        a["end_ms"] <= b["first_hit_ms"] for a, b in itertools.pairwise(strikes) if b["hits"]
    )
    assert played.seen_by(0, "error", "lost") + played.seen_by(1, "error", "lost")


def test_chaos_follows_its_seed(proxy, fleet):
    def strikes(seed):
        arguments = {
            "group": unique("billing"),
            "members": 2,
            "longest": "20ms",
            "rest": "0s",
            "faults": "slow-fetches,failed-commits",
        }
        through = proxy("-s", "chaos", "--seed", seed, *as_options(arguments))
        started = fleet(through.bootstrap, "confluent", group=arguments["group"])
        started.start("c0"), started.start("c1")
        until(lambda: through.said.count(" on c") >= 6, "six faults")
        return re.findall(r"chaos: (.* on c\d)", through.said)[:6]

    assert strikes(1) == strikes(1) != strikes(2)


@pytest.mark.parametrize(
    ("scenario", "assignor", "why"),
    [
        ("leader-dies-before-sync", "server", "it has no leader"),
        ("static-member-fenced", "range", "has no group.instance.id"),
        ("share-lock-expiry", "range", "only share groups"),
        ("streams-forget-state", "range", "needs group.protocol=streams"),
    ],
)
def test_a_scenario_that_cannot_apply_says_why_and_tests_nothing(
    launch, upstream, busy_topic, group, scenario, assignor, why
):
    command = instance_command(topic=busy_topic.name, group=group, assignor=assignor)
    ran = launch(
        "run", *upstream, "-s", scenario, "-a", "members=1", "--stop-after-script", "--", *command
    )
    assert ran.wait() == 3
    assert why in ran.report()["reasons"][0]


GENERAL = {
    "kill-member": ("in the group again", {"mode": "evict", "duration": "2s"}),
    "delay-heartbeats": ("was expelled", {"delay": "8s"}),
    "drop-polls": ("kept its place", {"duration": "2s"}),
    "missed-poll": ("has rejoined", {"duration": "1s"}),
    "zombie": ("has rejoined", {"duration": "1s"}),
    "gc-pause": ("has rejoined", {}),
    "flapping-member": ("stopped flapping", {"times": 2}),
    "rolling-restart": ("been restarted", {}),
    "coordinator-outage": ("has recovered", {}),
    "rebalance-storm": ("storm is over", {"times": 2}),
    "rack-outage": ("is back", {"duration": "2s"}),
    "chaos": ("chaos is over", {"duration": "10s", "longest": "2s", "rest": "1s"}),
}


@pytest.mark.matrix
@pytest.mark.parametrize("role", ["share", "stream"])
@pytest.mark.parametrize("scenario", GENERAL)
def test_the_general_scenarios_work_on_share_and_streams_groups(
    proxy, fleet, group, tmp_path, role, scenario
):
    last_line, arguments = GENERAL[scenario]
    through = proxy("-s", scenario, *as_options({"group": group, "members": 2} | arguments))
    started = fleet(through.bootstrap, "java", role, assignor="server")
    members = [start_instance(started, tmp_path, number) for number in range(2)]
    through.await_line(last_line, 2 * PATIENCE)
    done_ms = now_ms()
    until(lambda: all(each.of_kind("record", after_ms=done_ms) for each in members), "both to read")
    assert through.stop()["verdict"] == "pass"
