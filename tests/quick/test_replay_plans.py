"""The steps that `kafault replay --emit` writes for staged recordings."""

import re

import pytest

from support.kafault import ROOT, kafault
from support.synthetic import PROTOCOLS, REBALANCE_TIMEOUT_MS, SESSION_MS

INSIDE = "-- The cause lay inside the application: "
LEFT = INSIDE + "it left. Unless it does again, it is evicted."
EVICTION = """\
-- Makes recording.jsonl happen again.
--
-- It needs:
--   2 members in a classic-eager group, recorded as billing
--   a session timeout of 45.0s
--   a poll interval, or rebalance timeout, of 5m00s
--   the topic orders, with 6 partitions
--
-- kafault run -b HOST:PORT -s FILE --stop-after-script --fresh-groups --feed 'orders' \
--topic 'orders:6' --instances 2 --strict --settle 3s -- COMMAND

local replay = require "kafault.replay"

replay {
    members = { "c0", "c1" },
    { "joins", member = 1 },
    { "joins", member = 2 },
    { "stable", members = 2, leader = 1, fetching = true },
    { "fault", member = 2, kill = "evict", id = 1, wait = "5s" },
    { "sends", member = 1, api = "JoinGroup" },
    { "sends", member = 1, api = "SyncGroup" },
    { "stable", members = 1, fetching = true, optional = true },
    { "end", id = 1, wait = "3s" },
    { "sends", member = 2, api = "JoinGroup" },
    { "sends", member = 1, api = "JoinGroup" },
    { "sends", member = 1, api = "SyncGroup" },
    { "sends", member = 2, api = "SyncGroup" },
    { "stable", members = 2, optional = true },
    linger = "5s",
}
"""
# A fault for a call is armed 100 ms early, so as to meet the same one of a recurring call.
EARLY = 'wait = "4900ms"'

every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)


def emit(recording, *options):
    result = kafault("replay", "--emit", recording.save(), *options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def steps(recording, *options):
    """Each without its braces, and each comment among them."""
    found = re.findall(r"^    (?:{ (.*) },|(--.*))$", emit(recording, *options), re.MULTILINE)
    return [step or comment for step, comment in found]


def disturbances(recording, *options):
    """The steps that act on the group, after some calm at the end."""
    recording.wait(20_000)
    waits = ('"joins"', '"sends"', '"stable"')
    return [each for each in steps(recording, *options) if not each.startswith(waits)]


@pytest.fixture
def protocol():
    return "eager"


@pytest.fixture
def group(recording, protocol):
    return recording.group(protocol)


@pytest.fixture
def pair(recording, group):
    members = group.join("c0", "c1")
    recording.wait(5000)
    return members


def evict(group, member, for_ms=3000):
    kill = member.kill("evict")
    group.rebalance()
    group.recording.wait(for_ms)
    kill.end()
    group.rebalance(member)


def test_the_whole_script_for_an_eviction(recording, group, pair):
    recording.events[0]["options"] |= {"instances": 2, "checks": {"settle_ms": 3000}}
    evict(group, pair[1])
    recording.wait(5000)
    assert emit(recording, "--strict") == EVICTION


# Injected faults


@pytest.mark.parametrize(
    ("protocol", "mode"),
    [("eager", "silence"), ("cooperative", "disconnect"), ("consumer", "evict")],
)
def test_a_kill_is_replayed_with_its_end(recording, group, pair, mode):
    kill = pair[1].kill(mode)
    if mode == "evict":
        group.rebalance()
    recording.wait(3000)
    kill.end()
    assert disturbances(recording) == [
        f'"fault", member = 2, kill = "{mode}", id = 1, wait = "5s"',
        '"end", id = 1, wait = "3s"',
    ]


def test_a_fault_that_ran_out_keeps_its_duration_and_needs_no_end(recording, pair):
    _, c1 = pair
    fault = recording.fault(c1, api="heartbeat", error="NOT_COORDINATOR", after="5s", duration="2s")
    c1.heartbeat("NOT_COORDINATOR", fault)
    recording.wait(2000)
    fault.end()
    c1.heartbeat()
    assert disturbances(recording) == [
        '"fault", member = 2, api = "Heartbeat", error = "NOT_COORDINATOR", duration = "2s", '
        + EARLY
    ]


@pytest.mark.parametrize(("keys", "early"), [({}, ", early = true"), ({"skip": 1}, "")])
def test_a_fault_that_was_armed_with_another_may_hit_before_its_time(recording, pair, keys, early):
    c0, c1 = pair
    first = recording.fault(c0, api="Heartbeat", delay="1ms")
    second = recording.fault(c1, api="Heartbeat", delay="2ms", **keys)
    c0.heartbeat(fault=first)
    recording.wait(2000)
    c1.heartbeat(fault=second)
    assert disturbances(recording) == [
        f'"fault", member = 1, api = "Heartbeat", delay = "1ms", {EARLY}',
        f'"fault", member = 2, api = "Heartbeat", delay = "2ms", wait = "1900ms"{early}',
    ]


def test_a_rule_that_left_it_to_chance_gets_a_step_for_each_hit(recording, pair):
    fault = recording.fault(api="Heartbeat", delay="1ms", chance=0.1)
    for member in pair:
        member.heartbeat(fault=fault)
        recording.wait(2000)
    assert disturbances(recording) == [
        f'"fault", member = 1, api = "Heartbeat", delay = "1ms", times = 1, {EARLY}',
        '"fault", member = 2, api = "Heartbeat", delay = "1ms", times = 1, wait = "1900ms"',
    ]


def test_past_ten_hits_one_step_stands_for_all(recording, pair):
    fault = recording.fault(api="Heartbeat", delay="1ms", when=True)
    for member in pair * 6:
        member.heartbeat(fault=fault)
        recording.wait(1000)
    assert disturbances(recording) == [
        "-- The recorded rule had a condition of its own, which is not kept.",
        f'"fault", api = "Heartbeat", delay = "1ms", {EARLY}',
    ]


def test_a_hold_ends_when_its_call_was_released(recording, group, pair):
    _, c1 = pair
    fault = recording.fault(c1, api="OffsetCommit", hold=True, times=1)
    held = c1.send_commit(3, 10, fault).record()
    recording.wait(4000)
    c1.answer_commit(held.forward())
    assert disturbances(recording) == [
        f'"fault", member = 2, api = "OffsetCommit", hold = true, times = 1, id = 1, {EARLY}',
        '"end", id = 1, wait = "4s"',
    ]


def test_a_fault_in_a_rebalance_is_tied_to_its_place_there(recording, group, pair):
    c0, c1 = pair
    (c2,) = group.join("c2")
    recording.wait(5000)
    c2.leave()
    fault = recording.fault(c1, api="JoinGroup", delay="1ms", times=1)
    group.complete({c0: c0.send_join(), c1: c1.send_join(fault=fault)}, {c0: [0], c1: [1]})
    assert steps(recording)[3:] == [
        '"stable", members = 3, leader = 1, fetching = true',
        LEFT,
        '"leaves", member = 3, wait = "5s", optional = true',
        '"sends", member = 1, api = "JoinGroup"',
        '"fault", member = 2, api = "JoinGroup", delay = "1ms", times = 1',
        '"sends", member = 2, api = "JoinGroup"',
        '"sends", member = 1, api = "SyncGroup"',
        '"sends", member = 2, api = "SyncGroup"',
        '"stable", members = 2',
    ]


def test_an_edit_is_replayed_as_the_change_that_it_made(recording, pair):
    _, c1 = pair
    call = c1.send_commit(3, 10, recording.fault(api="OffsetCommit", edit=True))
    c1.answer_commit(call.forward(call.fields["request"] | {"Topics": c1.offsets(99, 3)}))
    assert disturbances(recording) == []


def test_rules_that_only_counted_looked_or_never_hit_are_left_out(recording, pair):
    _, c1 = pair
    c1.heartbeat(fault=recording.fault(api="Heartbeat"))
    c1.heartbeat(fault=recording.fault(api="Heartbeat", edit=True))
    recording.fault(api="Produce", drop="close")
    assert disturbances(recording) == []


@pytest.mark.parametrize(
    ("rule", "keys"),
    [
        ({"outage": "all"}, 'outage = "all"'),
        ({"outage": "2"}, 'outage = "2", coordinator = 1'),
        ({"rack": "az-9", "broker": 1}, 'rack = "az-9", broker = 1'),
        ({"signal": "STOP"}, 'member = 2, signal = "STOP"'),
    ],
)
def test_a_fault_that_is_for_no_call_is_replayed_from_its_first_hit(recording, pair, rule, keys):
    fault = recording.fault(pair[1] if "signal" in rule else None, **rule)
    recording.wait(1000)
    fault.hit()
    recording.wait(2000)
    fault.end()
    assert disturbances(recording) == [
        f'"fault", {keys}, id = 1, wait = "6s"',
        '"end", id = 1, wait = "2s"',
    ]


# Recordings with no fault


def test_a_calm_recording_keeps_only_the_order_in_which_the_group_formed(recording, pair):
    assert steps(recording) == [
        '"joins", member = 1',
        '"joins", member = 2',
        '"sends", member = 1, api = "SyncGroup"',
        '"sends", member = 2, api = "SyncGroup"',
        '"stable", members = 2, optional = true',
    ]


@pytest.mark.parametrize(("times", "lasts"), [(1, "times = 1"), (3, 'duration = "2001ms"')])
def test_a_clusters_error_recurs_for_as_long_as_it_lasted(recording, pair, times, lasts):
    for _ in range(times):
        pair[1].commit(3, 10, "NOT_COORDINATOR")
        recording.wait(1000)
    assert disturbances(recording) == [
        f'"fault", member = 2, api = "OffsetCommit", error = "NOT_COORDINATOR", {lasts}, {EARLY}'
    ]


def test_an_error_that_the_group_earned_is_no_fault(recording, pair):
    pair[1].commit(3, 10, "ILLEGAL_GENERATION")
    assert disturbances(recording) == []


def test_a_partitions_error_names_it_and_need_not_recur(recording, pair):
    failed = [{"Topic": "orders", "Partitions": [{"PartitionIndex": 4, "ErrorCode": 6}]}]
    pair[1].send("Fetch").forward().answer("NOT_LEADER_OR_FOLLOWER", Responses=failed).deliver()
    assert disturbances(recording) == [
        '"fault", member = 2, api = "Fetch", error = "NOT_LEADER_OR_FOLLOWER", times = 1, '
        f'topic = "orders", partition = 4, {EARLY}, within = "1s", optional = true'
    ]


@pytest.mark.parametrize("slow_ms", [1000, 3000])
def test_a_reply_that_took_over_a_second_becomes_a_delay(recording, pair, slow_ms):
    _, c1 = pair
    call = c1.send_commit(3, 10).forward().record()
    recording.wait(slow_ms)
    c1.answer_commit(call)
    delay = '"fault", member = 2, api = "OffsetCommit", on = "response", delay = "3s", times = 1'
    assert disturbances(recording) == ([f"{delay}, {EARLY}"] if slow_ms > 1000 else [])


@every_protocol
def test_a_connection_that_the_broker_closed_becomes_a_reset(recording, pair):
    pair[1].close("broker-closed")
    pair[1].reconnect()
    assert disturbances(recording) == [
        f'"fault", member = 2, api = "heartbeat", drop = "close", times = 1, {EARLY}'
    ]


@pytest.mark.parametrize(("broker", "named"), [(1, '"coordinator"'), (2, "2, optional = true")])
def test_a_broker_that_could_not_be_reached_is_down_for_as_long(recording, pair, broker, named):
    for _ in range(4):
        recording.dial_dead_broker(broker)
        recording.wait(1000)
    assert disturbances(recording) == [f'"down", broker = {named}, duration = "3s", wait = "5s"']


@every_protocol
@pytest.mark.parametrize(
    ("how", "mode", "note"),
    [
        ("freeze", "silence", "-- It fell silent, as a frozen process does."),
        ("close", "disconnect", "-- It closed its connections without leaving."),
    ],
)
def test_a_member_that_fell_silent_or_vanished_is_killed(recording, group, pair, how, mode, note):
    _, c1 = pair
    getattr(c1, how)()
    recording.wait(SESSION_MS)
    group.remove(c1)
    group.rebalance()
    assert disturbances(recording) == [note, f'"fault", member = 2, kill = "{mode}", wait = "5s"']


def test_a_silence_ends_when_the_member_spoke_again(recording, pair):
    _, c1 = pair
    c1.freeze()
    recording.wait(8000)
    c1.heartbeat()
    c1.fetch(c1.owned)
    assert disturbances(recording)[1:] == [
        '"fault", member = 2, kill = "silence", id = 1, wait = "5s"',
        '"end", id = 1, wait = "7900ms"',
    ]


@every_protocol
def test_a_member_that_left_is_evicted_and_the_next_to_come_replaces_it(recording, group, pair):
    pair[1].leave()
    recording.now_ms += 10
    group.join("c2")
    assert disturbances(recording) == [LEFT, '"leaves", member = 2, wait = "5s"']
    assert '"joins", member = 3, replaces = 2, optional = true' in steps(recording)


def test_a_missed_poll_becomes_an_eviction_that_ends_at_the_return(recording, group, pair):
    _, c1 = pair
    c1.fetching = set()
    recording.wait(REBALANCE_TIMEOUT_MS)
    c1.leave()
    group.rebalance()
    recording.wait(4000)
    group.rebalance(c1)
    assert disturbances(recording) == [
        INSIDE + "it did not poll within max.poll.interval.ms. It is evicted instead.",
        '"leaves", member = 2, id = 1, wait = "10s"',
        '"end", id = 1, wait = "4s"',
    ]


def test_a_rejoin_by_choice_becomes_a_call_to_rejoin(recording, group, pair):
    group.rebalance(pair[1])
    assert disturbances(recording) == [
        INSIDE + "it chose to rejoin. It is told to instead.",
        '"fault", member = 2, api = "Heartbeat", error = "REBALANCE_IN_PROGRESS", times = 1, '
        'wait = "4800ms"',
    ]


def test_beside_an_injected_fault_no_error_is_added(recording, group, pair):
    evict(group, pair[1])
    pair[0].commit(0, 10, "NOT_COORDINATOR")
    assert disturbances(recording) == [
        '"fault", member = 2, kill = "evict", id = 1, wait = "5s"',
        '"end", id = 1, wait = "3s"',
    ]


def test_members_that_the_commands_end_took_along_are_not_put_out(recording, pair):
    pair[1].leave()
    recording.event("exit", instance=0, status=0)
    assert disturbances(recording) == []


@pytest.mark.parametrize(
    ("leaves", "signal", "or_else"), [(True, "TERM", "evict"), (False, "KILL", "disconnect")]
)
def test_a_process_that_ended_is_signalled_and_its_successor_started(
    recording, group, pair, leaves, signal, or_else
):
    if leaves:
        pair[1].leave()
    pair[1].exit()
    recording.wait(SESSION_MS)
    if not leaves:
        group.remove(pair[1])
    group.rebalance()
    recording.wait(5000)
    group.join("c2")
    _, ending, start = disturbances(recording)
    assert ending == f'"fault", member = 2, signal = "{signal}", or_else = "{or_else}", wait = "5s"'
    assert start.startswith('"starts", member = 2, wait = ')
    assert " --instances 2 " in emit(recording)


@pytest.mark.parametrize(
    ("name", "options", "wanted"),
    [
        ("crash", [], ['signal = "KILL"']),
        ("crash", ["--unforced"], ['signal = "TERM"']),
        ("broker-restart", [], ['"down", broker = "all", duration = "17600ms"']),
        ("spring-retry-topic", [], ['member = 7, kill = "evict"']),
        ("poll-loop", ["--unforced"], []),
    ],
)
def test_a_real_incident_gets_its_own_faults_and_no_others(name, options, wanted):
    path = ROOT / f"tests/recordings/incidents/{name}.jsonl.gz"
    script = kafault("replay", "--emit", path, *options).stdout
    acts = re.findall(r'^    { "(?:fault|down|leaves)".*(?<!optional = true) },$', script, re.M)
    assert [part in act for part, act in zip(wanted, acts, strict=True)] == [True] * len(wanted)
    assert ("unforced = {" in script) == bool(options)
    assert "silence" not in script


def test_a_recorded_sink_command_is_never_run(recording, pair, tmp_path):
    workload = {"feed": "orders", "sink": [f"command:touch {tmp_path}/ran"]}
    recording.events[0]["options"]["workload"] = workload
    result = kafault("replay", recording.save(), "-b", "127.0.0.1:1", "--", "true")
    assert (result.returncode, "give --sink command:TEXT again" in result.stderr) == (2, True)


# Choosing a part


@pytest.mark.parametrize(
    ("options", "victims"),
    [
        ([], [1, 2]),
        (["--to", "20s"], [1]),
        (["--from", "20s"], [2]),
        (["--from", "2027-01-15T08:00:20Z", "--to", "2027-01-15T09:00:00Z"], [2]),
        (["--from", "15s", "--to", "20s"], []),
    ],
)
def test_from_and_to_cut_out_one_incident(recording, group, pair, options, victims):
    for member in pair:
        evict(group, member)
        recording.wait(20_000)
    kills = re.findall(r'member = (\d), kill = "evict"', emit(recording, *options))
    assert list(map(int, kills)) == victims


@pytest.mark.parametrize(
    ("has_finding", "options", "chosen"),
    [(False, [], "shipping"), (True, [], "billing"), (True, ["--group", "shipping"], "shipping")],
)
def test_the_group_with_findings_is_replayed_or_else_the_one_with_faults(
    recording, pair, has_finding, options, chosen
):
    other = recording.group(name="shipping")
    _, s1 = other.join("s0", "s1")
    recording.wait(5000)
    evict(other, s1)
    pair[0].commit(5 if has_finding else 0, 10)
    script = emit(recording, *options)
    assert f'    group = "{chosen}",' in script
    assert ('kill = "evict"' in script) == (chosen == "shipping")


def test_a_run_lingers_for_as_long_as_it_took_to_go_wrong(recording, pair):
    _, c1 = pair
    c1.heartbeat(fault=recording.fault(c1, api="Heartbeat", delay="1ms", times=1))
    recording.wait(30_000)
    c1.stop_fetching()
    recording.wait(60_000)
    assert '    linger = "43s",' in emit(recording)


def test_what_cannot_be_replayed_is_one_line(recording):
    def refusal():
        result = kafault("replay", "--emit", recording.save())
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
        return result.stderr

    assert "the recording has no consumer group" in refusal()
    recording.group().join("c0")
    recording.fault(api="Fetch", teleport=True, hold=True)
    assert "fault 1: " in refusal()
