"""A proxy that runs for weeks: what it forgets and keeps, and what an operator sees."""

import gzip
import re
import socket

import pytest

from support.control import CONTROL, control_of, ctl
from support.kafault import events_of, kafault
from support.synthetic import Recording
from support.wire import FakeBroker, Wire, call, is_refused


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def list_brokers(fake, ids, **more):
    brokers = [{"NodeId": each, "Host": "127.0.0.1", "Port": fake.port} for each in ids]
    fake.answers["Metadata"] = lambda _: {"Brokers": brokers, **more}


def ports_told(through):
    brokers = call(through.bootstrap, "Metadata", 1, Topics=[])["Brokers"]
    return {each["NodeId"]: each["Port"] for each in brokers}


def metrics_of(control):
    text = control.ask("GET", "/metrics").text
    return {name: float(value) for name, value in re.findall(r"^kafault_(\S+) (\S+)", text, re.M)}


def test_brokers_keep_their_ports_across_a_restart(serve, fake):
    options = ("-b", fake.address, "-l", f"127.0.0.1:{free_port()}")
    list_brokers(fake, [1, 2, 3])
    before = ports_told(first := serve(*options))
    first.stop()
    list_brokers(fake, [2, 3])
    second = serve(*options)
    assert ports_told(second) == {each: before[each] for each in (2, 3)}
    second.stop()
    with socket.create_server(("127.0.0.1", before[2])):
        assert ports_told(serve(*options))[3] == before[3]


def test_a_new_broker_takes_the_port_of_one_that_has_left(serve, fake):
    port = free_port()
    through = serve("-b", fake.address, "--ports", f"{port}-{port}")
    for broker in (7, 8, 1):
        list_brokers(fake, [broker])
        assert ports_told(through) == {broker: port}


def test_of_a_large_cluster_only_named_and_failing_topics_are_recorded(serve, fake):
    topics = [{"Name": f"t{each}", "Partitions": [{"PartitionIndex": 0}]} for each in range(300)]
    topics[7]["Partitions"][0]["ErrorCode"] = 5
    through = serve("-b", fake.address)
    list_brokers(fake, [1], Topics=topics)
    with Wire(through.bootstrap) as wire:
        assert len(wire.call("Metadata", 1, Topics=None)["Topics"]) == 300
        wire.call("OffsetFetch", 1, GroupId="g", Topics=[{"Name": "t9", "PartitionIndexes": [0]}])
    through.stop()
    assert [each["name"] for each in through.events("topic")] == ["t9"]
    (listing,) = (each for each in through.events("call") if each["api"] == "Metadata")
    assert [each["Name"] for each in listing["response"]["Topics"]] == ["t7"]


def test_spent_rules_end(controlled, script):
    arming = (
        'while true do kf.rule({ api = "Heartbeat", delay = "0ms", times = 1 }):await_hit() end'
    )
    through, control = controlled("-s", script(arming))
    with Wire(through.bootstrap) as wire:
        while control.ask("GET", "/v1/rules/130").status == 404:
            for _ in range(20):
                wire.call("Heartbeat", 0, GroupId="g")
    assert len(control.get("/v1/rules")["rules"]) <= 102
    assert control.get("/v1/rules/1")["hits"] == 1


def test_the_log_tells_who_armed_undid_and_was_refused(controlled):
    through, control = controlled("--only-group", "billing", "--fault", "api=Fetch delay=1ms")
    control.post("/v1/rules", headers={"From": "ana"}, api="Heartbeat", delay="1ms")
    control.delete("/v1/rules/2")
    assert control.refusal("POST", "/v1/rules", group="other", delay="1ms")[0] == 403
    control.post("/v1/scripts", source='require("kafault").rule { delay = "1ms" }', name="slow")
    for line in (
        "fault 1 is armed by --fault: ",
        "fault 2 is armed by 127.0.0.1 (ana): ",
        "fault 2 is undone by 127.0.0.1",
        "refused POST /v1/rules from 127.0.0.1: the group other is outside --only-group",
        "the script slow#1 is started by 127.0.0.1",
        "fault 3 is armed by slow#1: ",
    ):
        assert through.await_line(line)


def test_a_rule_can_be_given_more_time_until_it_has_ended(controlled):
    _, control = controlled()
    rule = control.post("/v1/rules", api="Fetch", delay="1ms", ttl="1m")
    assert control.put("/v1/rules/1", ttl="1h")["expires_ms"] > rule["expires_ms"] + 3_000_000
    control.delete("/v1/rules/1")
    assert control.refusal("PUT", "/v1/rules/1", ttl="1h") == (409, "id")


def test_readiness_and_metrics_follow_the_brokers(serve):
    with FakeBroker() as fake:
        through = serve("-b", fake.address, *CONTROL)
        control = control_of(through)
        assert control.get("/readyz")
        fake.answers["Heartbeat"] = lambda _: {"ErrorCode": 16}
        call(through.bootstrap, "Heartbeat", 0, GroupId="g")
        port = ports_told(through)[1]
    assert is_refused(f"127.0.0.1:{port}")
    metrics = metrics_of(control)
    assert metrics['broker_errors_total{error="NOT_COORDINATOR"}'] == 1
    assert (metrics["brokers_unreachable"], metrics["recorder_failing"]) == (1, 0)
    assert any(control.ask("GET", "/readyz").status == 503 for _ in range(100_000))
    assert control.get("/healthz")


def test_a_recorder_that_cannot_write_shows_in_the_metrics(controlled, tmp_path):
    through, control = controlled("--record-dir", tmp_path / "flight", "--record-limit", "64KiB")
    (tmp_path / "flight").rename(tmp_path / "elsewhere")
    with Wire(through.bootstrap) as wire:
        while "will try a new piece" not in through.said:
            wire.call("FindCoordinator", 1, Key="k" * 10_000)
    assert metrics_of(control)["recorder_failing"] == 1


@pytest.mark.parametrize(
    ("host", "status"),
    [("kafault:8474", 200), ("kafault.staging.svc.cluster.local", 200), ("rebound.example", 403)],
)
def test_without_a_token_it_goes_by_the_names_of_private_networks(controlled, host, status):
    _, control = controlled("--control-no-auth")
    assert control.ask("GET", "/v1/rules", headers={"Host": host}).status == status


def test_gzipped_pieces_of_two_starts_are_dumped_and_read_as_one(controlled, tmp_path):
    for _ in range(2):
        through, control = controlled(
            "--record-dir", tmp_path / "flight", "--record-limit", "256KiB"
        )
        with Wire(through.bootstrap) as wire:
            for _ in range(8):
                wire.call("FindCoordinator", 1, Key="k" * 10_000)
        assert ctl(control.url, "dump", "-o", tmp_path / "dump").returncode == 0
        through.stop()
    gzipped = list((tmp_path / "dump").glob("*.gz"))
    assert gzipped
    assert all(b'"piece":' in gzip.decompress(each.read_bytes()) for each in gzipped)
    assert all(events_of(each, "start") for each in (tmp_path / "dump").glob("*.jsonl"))
    result = kafault("report", tmp_path / "dump")
    assert (result.returncode, "while kafault was not running" in result.stdout) == (0, True), (
        result.stdout + result.stderr
    )


def test_a_client_with_many_finished_groups_is_the_same_member_when_it_returns_to_one(tmp_path):
    recording = Recording(tmp_path / "run.jsonl")
    members = []
    for number in range(50):
        group = recording.group(name=f"g{number}")
        members.append(group.add("gateway", pid=7))
        group.rebalance(members[-1], fetch=False)
        members[-1].leave()
    recording.wait(5000)
    for member in members[:-1]:
        member.close()
    first = members[0]
    first.reconnect()
    first.group.members.append(first)
    first.group.rebalance(first)
    recording.wait(15_000)
    report = recording.report()
    assert report["verdict"] == "pass"
    assert {len(each["members"]) for each in report["groups"]} == {1}
    assert [each["cause"]["member"] for each in report["groups"][0]["rebalances"]] == [
        "gateway"
    ] * 2
