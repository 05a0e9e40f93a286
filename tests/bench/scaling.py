"""How much longer ten times as much of one thing takes."""

import statistics

from figures import timed
from rig import cpu_seconds
from support import synthetic
from support.control import CONTROL, control_of
from support.kafault import PROGRAM
from support.wire import FakeBroker, Wire


def groups(recording, count):
    for number in range(count):
        group = recording.group(name=f"g{number}", topic=f"t{number}")
        (member,) = group.join("c")
        recording.wait(3000)
        member.leave()
        member.close()
        recording.members.clear()


def members(recording, count):
    recording.events = list(synthetic.churn(count, count, rebalances=10))[:-1]
    recording.now_ms = recording.events[-1]["at_ms"]


def rebalances(recording, count):
    recording.events = list(synthetic.churn(10, 20, count))[:-1]
    recording.now_ms = recording.events[-1]["at_ms"]


def topics(recording, count):
    recording.group().join("c")
    for number in range(count):
        recording.topic(f"t{number}", 3)
        recording.wait(500)


def rules(recording, count):
    (member,) = recording.group().join("c")
    for _ in range(count):
        fault = recording.fault(member, api="Heartbeat", error="NOT_COORDINATOR", times=1)
        fault.hit()
        member.heartbeat("NOT_COORDINATOR", fault)
        fault.end()
        recording.wait(500)


def new_group(wire, _, number):
    protocols = {"ProtocolType": "consumer", "Protocols": [{"Name": "range"}]}
    wire.call("JoinGroup", 0, GroupId=f"g{number}", SessionTimeoutMs=1000, **protocols)
    wire.call("SyncGroup", 0, GroupId=f"g{number}", GenerationId=1, MemberId="m")
    wire.call("LeaveGroup", 0, GroupId=f"g{number}", MemberId="m")


def new_topic(wire, _, number):
    wire.call("Metadata", 1, Topics=[{"Name": f"t{number}"}])


def new_rule(wire, control, _):
    control.post("/v1/rules", api="Heartbeat", delay="0ms", times=1)
    wire.call("Heartbeat", 0, GroupId="g")


def in_proxy(rig, step, count):
    with FakeBroker() as fake:
        fake.coordinate_one_member()
        fake.answers["Metadata"] = lambda request: {
            "Topics": [each | {"Partitions": [{}]} for each in request.fields["Topics"] or []]
        }
        process = rig.start([PROGRAM, "proxy", "-b", fake.address, "-l", "127.0.0.1:0", *CONTROL])
        control = control_of(process)
        with Wire(process.await_line("listening on").split()[3]) as wire:
            before = cpu_seconds(process.pid)
            for number in range(count):
                step(wire, control, number)
            return cpu_seconds(process.pid) - before


def compared(pairs):
    """Each larger job is held to the smaller one just before it, since a machine's speed drifts."""
    ratio = statistics.median(more / less for less, more in pairs)
    return f"{ratio:.1f} ({statistics.median(more for _, more in pairs):.2f} s)"


def scaling(rig, rounds):
    print("\n| Ten times the | From | `check` | `replay --emit` | `proxy` |\n|---|---|---|---|---|")
    cases = (groups, 500, new_group), (members, 100, None), (topics, 2000, new_topic)
    for stage, fewer, step in (*cases, (rules, 500, new_rule), (rebalances, 500, None)):
        paths = []
        for count in (fewer, 10 * fewer):
            stage(recording := synthetic.Recording(rig.path(".jsonl")), count)
            recording.save()
            paths.append(recording.path)
        cells = [
            compared([[timed(PROGRAM, *command, each)[0] for each in paths] for _ in range(rounds)])
            for command in (["check"], ["replay", "--emit"])
        ]
        if step:
            counts = (fewer, 10 * fewer)
            cells.append(
                compared([[in_proxy(rig, step, each) for each in counts] for _ in range(rounds)])
            )
        print(
            f"| {stage.__name__} | {fewer} |",
            *(f"{each} |" for each in [*cells, ""][:3]),
            flush=True,
        )
