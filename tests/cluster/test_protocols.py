"""Every group protocol is followed, and open to every fault. The clients' own word is the truth."""

import pytest

from accuracy.trial import Trial
from support.clients import await_reading
from support.journal import Journal
from support.matrix import in_matrix
from support.reports import assert_passes, check_named, findings, member_named, only_group
from support.routes import coordinator_address
from support.streams import start_instance, tasks_of
from support.topics import configure_group, direct, poll_cluster
from support.waiting import now_ms, until
from support.wire import call

KILL_MODES = {"evict": "evicted", "disconnect": "session-expired", "silence": "session-expired"}
# None of these is long or grave enough to cost the member its place.
PASSING_FAULTS = """
    local member = group:member("%s")
    local function strike(rule)
        rule.member, rule.times = member, 1
        local fault = kf.rule(rule)
        fault:await_hit { within = "60s" }
        return fault
    end
    strike { api = "heartbeat", delay = "200ms" }
    strike { api = "heartbeat", on = "response", hold = true }:remove()
    strike { api = "heartbeat", on = "response", set = "ThrottleTimeMs:1" }
    strike { api = "heartbeat", error = "COORDINATOR_LOAD_IN_PROGRESS" }
    strike { api = "heartbeat", drop = "close" }
    strike { api = "heartbeat", drop = "stall" }:remove()
    if #member.partitions > 0 then
        strike { api = "Fetch,ShareFetch", drop = "empty" }
        local partition = member.partitions[1].partition
        strike { api = "Fetch,ShareFetch", error = "NOT_LEADER_OR_FOLLOWER", partition = partition }
    end
    strike { api = "heartbeat", on = "response" }
"""


def kill_in_every_mode(through, victim, others, settle):
    """Returns the steps in which the victim was lost, by the cause that each should have."""
    steps = []
    for mode, kind in KILL_MODES.items():
        through.kill(victim.name, mode)
        steps.append((settle(*others), (kind, victim.name)))
        through.revive()
        steps.append((settle(*others, victim), ("joined", victim.name)))
    return steps


def assert_told_truly(report, steps):
    group = only_group(report)
    for step, cause in steps:
        assert step.causes(group)[:1] == [cause]
        assert step.rebalances(group)[0]["cause"]["fault"]
    assert_passes(report)
    assert set(findings(report)) <= {"no-storm"}


@pytest.mark.parametrize(
    ("library", "assignor"),
    # On KIP-848, librdkafka now and then never heartbeats again after a disconnect.
    [("java", "cooperative"), ("confluent", "range"), ("franz-go", "server")],
)
def test_a_sample_of_the_accuracy_trials_holds(remote, fleet, library, assignor):
    through = remote()
    trial = Trial(through, fleet(through.bootstrap, library, assignor=assignor), seed=1)
    counts, flaws = trial.run(steps=6)
    assert counts["steps"] >= 6
    assert not flaws


@pytest.mark.parametrize(("library", "assignor"), [("confluent", "range"), ("java", "server")])
def test_a_static_member_restarts_without_a_rebalance_and_can_be_killed(
    remote, fleet, library, assignor
):
    through = remote()
    journal = Journal(through)
    old, new = (fleet(through.bootstrap, library, assignor=assignor) for _ in range(2))

    def start(where, name):
        return where.start(name, settings={"group.instance.id": name})

    s0, s1 = start(new, "s0"), start(old, "s1")
    journal.settle(s0, s1)
    s1.stop()
    s1 = start(new, "s1")
    await_reading([s0, s1], 6)
    restart = journal.settle(s0, s1)
    steps = kill_in_every_mode(through, s1, [s0], journal.settle)
    report = through.stop()

    group = only_group(report)
    journal.assert_ownership_matches(group)
    assert restart.causes(group) == []
    assert [each["name"] for each in group["members"]] in (["s0", "s1"], ["s1", "s0"])
    assert member_named(group, "s1")["pid"] == new.client.pid
    assert_told_truly(report, steps)


def test_of_two_with_one_instance_id_classic_fences_the_older(remote, fleet):
    through = remote()
    journal = Journal(through)
    twins = [fleet(through.bootstrap, "confluent") for _ in range(2)]
    older = twins[0].start("s0", settings={"group.instance.id": "s0"})
    journal.settle(older)
    newer = twins[1].start("s0", settings={"group.instance.id": "s0"})
    until(
        lambda: "fenced" in str(older.of_kind("error")) + older.client.said.lower(), "the fencing"
    )
    takeover = journal.settle(newer)
    report = through.stop()

    group = only_group(report)
    assert takeover.reported_ownership(group) == {"s0#2": newer.owned(takeover.to_ms)}
    assert takeover.causes(group) == [("fenced", "s0")]
    assert member_named(group, "s0")["pid"] == older.client.pid
    assert member_named(group, "s0#2")["pid"] == newer.client.pid
    assert check_named(report, "single-owner")["verdict"] == "pass"
    assert not findings(report, through.proxy.recording)


def test_of_two_with_one_instance_id_kip_848_refuses_the_newer(remote, fleet):
    through = remote()
    journal = Journal(through)
    twins = [fleet(through.bootstrap, "confluent", assignor="server") for _ in range(2)]
    older = twins[0].start("s0", settings={"group.instance.id": "s0"})
    journal.settle(older)
    newer = twins[1].start("s0", settings={"group.instance.id": "s0"})
    until(lambda: newer.of_kind("error"), "the refusal")
    refusal = journal.settle(older)
    report = through.stop()

    group = only_group(report)
    assert refusal.causes(group) == []
    assert len(group["ownership"]) == 6
    assert member_named(group, "s0")["pid"] == older.client.pid
    ((name, (message,)),) = findings(report, through.proxy.recording).items()
    assert name == "gets-in"
    assert message.endswith("both have the instance id s0")


@pytest.mark.parametrize(
    ("library", "classic"), [in_matrix("java", "cooperative"), ("confluent", "range")]
)
def test_a_group_migrates_to_kip_848_and_back(remote, fleet, library, classic):
    through = remote()
    journal = Journal(through)
    members = fleet(through.bootstrap, library)
    c0 = members.start("c0", assignor=classic)
    journal.settle(c0)
    n0 = members.start("n0", assignor="server")
    upgrade = journal.settle(c0, n0)
    c1 = members.start("c1", assignor=classic)
    mixed = journal.settle(c0, n0, c1)
    mode = "evict" if library == "java" else "disconnect"
    through.kill("c0", mode)
    loss = journal.settle(n0, c1)
    n0.stop()
    downgrade = journal.settle(c1)
    report = through.stop()

    group = only_group(report)
    journal.assert_ownership_matches(group)
    assert [each.causes(group) for each in (upgrade, mixed, loss, downgrade)] == [
        [("joined", "n0")],
        [("joined", "c1")],
        [(KILL_MODES[mode], "c0")],
        [("left", "n0")],
    ]
    old = {"range": "classic-eager", "cooperative": "classic-cooperative"}[classic]
    assert [each["protocol"] for each in group["rebalances"]] == [old, *["consumer"] * 3, old]
    assert [each["protocol"] for each in group["members"]] == [old, "consumer", old]
    assert not findings(report, through.proxy.recording)


class ShareJournal(Journal):
    """Share consumers have no callbacks, so the broker's description stands in for them."""

    def __init__(self, through, cluster, group):
        super().__init__(through)
        self.coordinator = coordinator_address(direct(cluster.brokers[0]), group)
        self.group = group

    def described(self):
        (group,) = call(self.coordinator, "ShareGroupDescribe", 1, GroupIds=[self.group])["Groups"]
        return {
            each["ClientId"]: {
                number
                for topic in each["Assignment"]["TopicPartitions"]
                for number in topic["Partitions"]
            }
            for each in group["Members"]
        }

    def observe(self, members):
        owned, since_ms = self.described(), now_ms()

        def read(member):
            return {each["partition"] for each in member.of_kind("record", after_ms=since_ms)}

        until(lambda: all(read(each) & owned[each.name] for each in members), "records")
        until(lambda: set().union(*map(read, members)) == set(range(6)), "every partition")
        return owned


def test_share_groups(remote, fleet, cluster, group):
    configure_group(cluster, group, {"share.record.lock.duration.ms": 2000})
    through = remote()
    journal = ShareJournal(through, cluster, group)
    shares = fleet(through.bootstrap, "java", "share")
    members = [shares.start(f"s{number}") for number in range(7)]
    journal.settle(*members)
    through.run(PASSING_FAULTS % "s0")
    faults = journal.settle(*members)
    steps = kill_in_every_mode(through, members[0], members[1:], journal.settle)
    report = through.stop()

    told = only_group(report)
    assert told["protocol"] == "share"
    journal.assert_ownership_matches(told)
    assert sum(map(len, journal.steps[0].owned.values())) > 6
    assert faults.causes(told) == []
    assert_told_truly(report, steps)
    assert check_named(report, "single-owner")["verdict"] == "skipped"
    unshared = faults.owned["s0"].difference(*(faults.owned[each.name] for each in members[1:]))
    assert unshared <= {each["partition"] for each in steps[0][0].rebalances(told)[0]["paused"]}


@pytest.mark.parametrize("assignor", ["classic", "server"])
def test_streams(remote, fleet, cluster, group, tmp_path, assignor):
    settings = {"num.standby.replicas": 1}
    if assignor == "server":
        configure_group(cluster, group, {"streams.num.standby.replicas": 1})
        # When a commit and a heartbeat are both refused, Streams 4.4 may send its topology in
        # a leave, and dies of the broker's INVALID_REQUEST. So no commit may meet a revival.
        settings = {"commit.interval.ms": 3_600_000}
    through = remote()
    journal = Journal(through)
    instances = fleet(through.bootstrap, "java", "stream", assignor=assignor)
    i0, i1 = (start_instance(instances, tmp_path, number, **settings) for number in range(2))
    journal.settle(i0, i1)
    until(
        lambda: (
            i0.of_kind("standby") and set(i0.of_kind("standby")[-1]["partitions"]) == i1.owned()
        ),
        "standbys",
    )
    formed = journal.settle(i0, i1)
    through.run(PASSING_FAULTS % i1.name)
    journal.settle(i0, i1)
    steps = kill_in_every_mode(through, i1, [i0], journal.settle)
    report = through.stop()

    told = only_group(report)
    assert told["protocol"] == {"classic": "classic-cooperative", "server": "streams"}[assignor]
    journal.assert_ownership_matches(told)
    for step in journal.steps:
        assert {
            name: tasks_of(told, name, "active", step.to_ms) for name in step.owned
        } == step.owned
    assert tasks_of(told, i0.name, "standby", formed.to_ms) == formed.owned[i1.name]
    assert member_named(told, i1.name)["application_server"] == "host-1:8080"
    assert_told_truly(report, steps)


# The broker's own assignor gives out no warm-up task, so its standby tasks are relabelled.
AS_WARM_UPS = """
local SWAPS = { request = { "Warmup", "Standby" }, response = { "Standby", "Warmup" } }
for side, lists in pairs(SWAPS) do
    kf.rule { api = "StreamsGroupHeartbeat", on = side, edit = function(message)
        local from, to = lists[1] .. "Tasks", lists[2] .. "Tasks"
        if message[from] and #message[from] > 0 then
            local tasks = message[from][1]
            local partitions = table.move(tasks.Partitions, 1, #tasks.Partitions, 1, {})
            message[to] = { { SubtopologyId = tasks.SubtopologyId, Partitions = partitions } }
            message[from] = {}
        end
    end }
end
"""


@pytest.mark.parametrize("assignor", ["classic", "server"])
def test_streams_warm_up_tasks_and_task_offsets(remote, fleet, cluster, group, tmp_path, assignor):
    settings = {"acceptable.recovery.lag": 0}
    through = remote()
    if assignor == "server":
        configure_group(
            cluster,
            group,
            {"streams.num.standby.replicas": 1, "streams.task.offset.interval.ms": 1000},
        )
        through.run(AS_WARM_UPS)
        settings = {}
    instances = fleet(through.bootstrap, "java", "stream", assignor=assignor, persistent=True)
    i0 = start_instance(instances, tmp_path, 0, **settings)
    await_reading([i0], 6)
    until(lambda: len(i0.of_kind("record")) > 300, "some state")
    i1 = start_instance(instances, tmp_path, 1, **settings)
    until(lambda: i1.of_kind("standby"), "tasks for the newcomer to warm up")
    through.await_stable(2)
    told = only_group(through.stop())

    warming = {
        each["partition"]
        for each in told["tasks"]
        if (each["member"], each["role"]) == (i1.name, "warm-up")
    }
    assert set() < set(i1.of_kind("standby")[0]["partitions"]) <= warming
    assert len(warming) <= 3
    offsets = member_named(told, i0.name)["task_offsets"]
    assert {each["partition"] for each in offsets} <= set(range(6))
    assert offsets


def test_connect_workers_get_members_and_generations(remote, fleet, cluster, group):
    through = remote()
    workers = fleet(through.bootstrap, "java", "connect")
    coordinator = coordinator_address(direct(cluster.brokers[0]), group)

    class WorkerJournal(Journal):
        def observe(self, members):
            def described():
                (found,) = call(coordinator, "DescribeGroups", 0, Groups=[group])["Groups"]
                return found["GroupState"] == "Stable" and {
                    each["ClientId"] for each in found["Members"]
                }

            poll_cluster(lambda: described() == {each.name for each in members}, "the workers")
            return {}

    journal = WorkerJournal(through)
    w0 = workers.start("w0")
    journal.settle(w0)
    w1 = workers.start("w1")
    journal.settle(w0, w1)
    through.run(PASSING_FAULTS % "w1")
    journal.settle(w0, w1)
    steps = kill_in_every_mode(through, w1, [w0], journal.settle)
    report = through.stop()

    told = only_group(report)
    assert (told["protocol"], told["protocol_type"], told["ownership"]) == ("other", "connect", [])
    assert [step.rebalances(told)[-1]["members"] for step, _ in steps] == [1, 2] * 3
    generations = [each["generation"] for each in told["rebalances"]]
    assert generations == sorted(set(generations))
    assert_told_truly(report, steps)
