"""The control port, driven as a test would drive it, and judged by what the consumers saw."""

import concurrent.futures
import json
import re
import socket

import openapi_spec_validator
import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.clients import await_reading
from support.control import CONTROL, OPENAPI, control_of, holdings, resolved
from support.kafault import ROOT
from support.reports import causes, findings, only_group
from support.routes import brokers_of
from support.topics import unique
from support.waiting import now_ms, until
from support.wire import Wire, call, split_address


@pytest.fixture
def idle(serve, fake):
    """A proxy that needs no cluster."""
    through = serve("-b", fake.address, *CONTROL)
    return through, control_of(through)


def test_the_openapi_file_lists_the_routes_and_their_fields():
    openapi_spec_validator.validate(OPENAPI)
    source = (ROOT / "proxy/http/routes.c").read_text()
    routes = re.findall(r'{"([A-Z]+)", "([^"]+)", \w+,\s+(?:NULL|"([^"]*)")}', source)
    described = {}
    for path, item in OPENAPI["paths"].items():
        for method, operation in item.items():
            if method != "parameters":
                body = operation.get("requestBody", {}).get("content", {}).get("application/json")
                fields = {resolved(each)["name"] for each in operation.get("parameters", ())}
                fields |= set(body["schema"]["properties"]) if body else set()
                described[method.upper(), re.sub(r"{\w+}", "*", path)] = fields
    served = {(method, path): set(fields.split()) for method, path, fields in routes}
    served["POST", "/v1/rules"] = {"ttl", "scope"}
    assert described == served


@pytest.mark.parametrize(("library", "assignor"), [("confluent", "range"), ("franz-go", "server")])
def test_kill_the_owner_and_wait_for_the_group(controlled, fleet, topic, group, library, assignor):
    through, control = controlled()
    path = f"/v1/groups/{group}"
    assert control.refusal("GET", f"{path}/await", within="10ms") == (408, "within")
    members = fleet(through.bootstrap, library, assignor=assignor)
    consumers = {name: members.start(name) for name in ("c0", "c1", "c2")}
    await_reading(consumers.values(), 6)
    before = control.get(f"{path}/await", members=3)
    assert holdings(before) == {name: each.owned() for name, each in consumers.items()}
    assert [each["id"] for each in control.get("/v1/groups")["groups"]] == [group]
    events = control.stream(types="rebalance")

    kill = control.post(f"{path}/kill", member=f"owner:{topic.name}/0", mode="evict")
    victim = kill["member"]
    assert 0 in holdings(before)[victim]
    assert 590_000 < kill["expires_ms"] - now_ms() <= 600_000
    assert control.refusal("POST", f"{path}/kill", member=victim)[1] == "member"
    after = control.get(f"{path}/await", cursor=kill["cursor"], fetching="true")
    survivors = {name: each for name, each in consumers.items() if name != victim}
    await_reading(survivors.values(), 6)
    assert holdings(after) == {name: each.owned() for name, each in survivors.items()}
    assert (after["killed"], control.get(path)["state"]) == ([victim], "stable")
    assert next(events)["cause"] | {"reason": None} == after["last_rebalance"]["cause"] | {
        "reason": None
    }

    since = control.get("/v1/report", cursor=kill["cursor"])
    assert causes(only_group(since)["rebalances"]) == [("evicted", victim)]
    assert len(only_group(control.get("/v1/report"))["rebalances"]) > 1
    metrics = {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(control.ask("GET", "/metrics").text)
        for sample in family.samples
    }
    assert metrics["kafault_rebalances_total", group, "evicted"] == 1
    assert metrics["kafault_faults_armed", "kill"] == 1
    assert metrics["kafault_pause_seconds_count", group] >= 2
    assert metrics["kafault_requests_total", "Fetch"] > 0

    revival = control.post(f"{path}/revive", member=victim)
    assert revival["undone"] == [kill["id"]]
    control.get(f"{path}/await", members=3, cursor=revival["cursor"])
    await_reading(consumers.values(), 6)
    assert not findings(through.stop())


def test_a_cursor_keeps_the_calm_before_a_fault_from_answering(controlled, fleet, group):
    through, control = controlled()
    path = f"/v1/groups/{group}/await"
    c0 = fleet(through.bootstrap, "confluent").start("c0")
    control.get(path, members=1)
    rule = control.post(
        "/v1/rules", api="Heartbeat", error="REBALANCE_IN_PROGRESS", times=1, after="1s"
    )
    assert control.get(path, members=1)["rebalances"] == 1
    assert control.get(path, members=1, cursor=rule["cursor"])["rebalances"] == 2
    assert c0.of_kind("revoked", after_ms=rule["cursor"])


def test_a_hold_is_awaited_released_and_removed(idle):
    through, control = idle
    rule = control.post("/v1/rules", api="Metadata", hold=True)
    path = f"/v1/rules/{rule['id']}"
    assert control.refusal("GET", f"{path}/await", within="10ms") == (408, "within")
    with Wire(through.bootstrap) as wire:
        wire.send("Metadata", 12)
        assert control.get(f"{path}/await")["hits"] == 1
        control.post(f"{path}/release")
        assert wire.receive()["Brokers"]
        wire.send("Metadata", 12)
        control.get(f"{path}/await", hits=2)
        assert [each["hits"] for each in control.get("/v1/rules")["rules"]] == [2]
        assert control.delete(path)["state"] == "ended"
        assert wire.receive()["Brokers"]
    assert control.get("/v1/rules") == {"rules": []}
    assert control.refusal("GET", f"{path}/await", hits=3) == (409, "hits")


def test_a_fault_ends_at_its_ttl(idle):
    through, control = idle
    rule = control.post("/v1/rules", api="Metadata", hold=True, ttl="1s")
    assert call(through.bootstrap, "Metadata", 12)["Brokers"]
    assert now_ms() >= rule["expires_ms"] - 5
    assert control.get(f"/v1/rules/{rule['id']}")["state"] == "ended"
    through.await_line("outlived its ttl")


def test_racks_and_reset(controlled):
    through, control = controlled("-f", "api=Produce delay=1s")

    def racks():
        return [each["Rack"] for each in brokers_of(through.bootstrap)]

    control.put("/v1/racks/1", rack="az-9")
    control.put("/v1/racks/2", rack=None)
    assert racks() == ["az-9", None, "az-3"]
    assert control.delete("/v1/racks/2")["undone"] == [3]
    assert racks() == ["az-9", "az-2", "az-3"]
    script = control.post("/v1/scripts", source='require("kafault").sleep "1h"')
    assert control.post("/v1/reset")["undone"] == [1, 2]
    assert racks() == ["az-1", "az-2", "az-3"]
    assert control.get(f"/v1/scripts/{script['id']}")["state"] == "unfinished"


def test_a_scenario_runs_and_gives_its_result(controlled, fleet, group):
    through, control = controlled()
    members = fleet(through.bootstrap, "confluent")
    c0, c1 = members.start("c0"), members.start("c1")
    await_reading([c0, c1], 6)
    arguments = {"group": group, "members": 2, "mode": "evict"}
    script = control.post("/v1/scripts", scenario="kill-member", args=arguments)
    assert control.get(f"/v1/scripts/{script['id']}/await")["state"] == "done"
    until(lambda: c0.of_kind("lost") or c1.of_kind("lost"), "the victim to notice")
    assert through.stop()["verdict"] == "pass"


def test_posted_scripts_are_sandboxed_stopped_and_judged(idle):
    through, control = idle

    def result(source):
        script = control.post("/v1/scripts", source=f'local kf = require "kafault"\n{source}')
        return control.get(f"/v1/scripts/{script['id']}/await")

    assert result('kf.log "hello"')["log"] == ["hello"]
    assert control.refusal("POST", "/v1/scripts", source='io.open("x", "w")') == (400, "source")
    failed = result('kf.sleep "1ms"; kf.expect(false, "on purpose")')
    assert (failed["state"], "on purpose" in failed["message"]) == ("failed", True)
    holder = control.post(
        "/v1/scripts",
        source="""local kf = require "kafault"
            kf.rule { api = "Metadata", hold = true }
            kf.sleep "1h" """,
    )
    with Wire(through.bootstrap) as wire:
        wire.send("Metadata", 12)
        control.get("/v1/rules/1/await")
        assert control.delete(f"/v1/scripts/{holder['id']}")["state"] == "stopped"
        assert wire.receive()["Brokers"]
    assert [each["state"] for each in control.get("/v1/scripts")["scripts"]] == [
        "done",
        "failed",
        "stopped",
    ]
    assert through.stop()["verdict"] == "fail"


def test_parallel_tests_share_a_proxy_through_scopes(controlled, fleet):
    through, control = controlled()
    groups = unique("first"), unique("second")
    first = control.post("/v1/scopes", groups=[groups[0]], max_rebalances=1)
    second = control.post("/v1/scopes", groups=["second-*"], name="bystander")
    assert control.refusal("POST", "/v1/scopes", groups=[groups[1]]) == (409, "groups")
    assert len(control.get("/v1/scopes")["scopes"]) == 2
    members = fleet(through.bootstrap, "confluent")
    victim, bystander = (members.start(f"c{n}", group=each) for n, each in enumerate(groups))
    await_reading([victim], 6)
    await_reading([bystander], 6)

    refusal = control.refusal(
        "POST", f"/v1/groups/{groups[1]}/kill", member="c1", scope=first["id"]
    )
    assert refusal == (403, "group")
    rule = control.post(
        "/v1/rules", api="Heartbeat", error="REBALANCE_IN_PROGRESS", every=2, scope=first["id"]
    )
    control.get(f"/v1/rules/{rule['id']}/await", hits=3)
    failed = control.delete(f"/v1/scopes/{first['id']}")
    assert (failed["verdict"], only_group(failed)["id"]) == ("fail", groups[0])
    assert "max-rebalances" in findings(failed)
    assert control.get("/v1/rules") == {"rules": []}
    assert victim.of_kind("revoked")
    assert not bystander.of_kind("revoked")
    passed = control.delete(f"/v1/scopes/{second['id']}")
    assert (passed["verdict"], passed["faults"]) == ("pass", [])

    again = control.post("/v1/scopes", groups=[groups[1]])
    control.post("/v1/rules", api="DescribeAcls", group=groups[1], delay="1s")
    answer = control.ask("DELETE", f"/v1/scopes/{again['id']}", format="text")
    assert (answer.headers["Kafault-Verdict"], "never fired" in answer.text) == ("untested", True)


def test_a_container_tells_the_proxy_its_ports_late(controlled):
    through, control = controlled()
    own = control.get("/v1/advertise")["brokers"]
    ports = {each["port"]: 40000 + each["id"] for each in own}
    control.put("/v1/advertise", host="docker-host", ports=ports)
    told = [(each["Host"], each["Port"]) for each in brokers_of(through.bootstrap)]
    assert told == [("docker-host", 40001), ("docker-host", 40002), ("docker-host", 40003)]
    control.put("/v1/advertise", body="{}")
    assert {each["Port"] for each in brokers_of(through.bootstrap)} == set(ports)


def test_errors_name_the_field(idle):
    _, control = idle
    for method, path, fields, expected in [
        ("POST", "/v1/rules", {"api": "Fetch", "delay": 7}, (400, "delay")),
        ("POST", "/v1/rules", {"api": "Fetch", "dealy": "7s"}, (400, "dealy")),
        ("POST", "/v1/rules", {"api": "Fletch"}, (400, "api")),
        ("POST", "/v1/rules", {"api": "Fetch", "error": "NOPE"}, (400, "error")),
        ("POST", "/v1/rules", {"api": "Fetch", "ttl": "soon"}, (400, "ttl")),
        ("POST", "/v1/rules", {"api": "Fetch", "scope": 9}, (404, "scope")),
        ("POST", "/v1/rules", {"body": "{"}, (400, None)),
        ("POST", "/v1/rules", {"body": json.dumps({"api": "x" * 300_000})}, (413, None)),
        ("POST", "/v1/groups/g/kill", {}, (400, "member")),
        ("POST", "/v1/groups/g/kill", {"member": "c0", "mode": "gently"}, (400, "mode")),
        ("POST", "/v1/groups/g/kill", {"member": "c0"}, (404, "group")),
        ("GET", "/v1/groups/g/await", {"within": "1h"}, (400, "within")),
        ("GET", "/v1/groups/g/await", {"member": 2}, (400, "member")),
        ("GET", "/v1/groups/g/members/c0", {}, (404, "group")),
        ("GET", "/v1/events", {"types": "hits"}, (400, "types")),
        ("GET", "/v1/pieces", {}, (409, None)),
        ("PUT", "/v1/racks/7", {"rack": "a"}, (404, "broker")),
        ("PUT", "/v1/advertise", {"ports": {"1": 2}}, (400, "ports")),
        ("POST", "/v1/scripts", {"scenario": "../chaos"}, (404, "scenario")),
        ("POST", "/v1/scripts", {"scenario": "chaos", "args": {"nope": 1}}, (400, "args")),
        ("POST", "/v1/scopes", {"groups": ["g"], "check": "nope"}, (400, "check")),
        ("PUT", "/v1/reset", {}, (405, None)),
        ("GET", "/v2", {}, (404, None)),
    ]:
        assert control.refusal(method, path, **fields) == expected, (path, fields)
    assert control.get("/v1/rules") == {"rules": []}


def test_a_stream_that_is_not_read_is_dropped_and_holds_up_no_one(idle):
    through, control = idle
    with socket.socket() as slow:
        slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        slow.connect(split_address(control.address))
        slow.sendall(b"GET /v1/events HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert slow.recv(12).endswith(b"200")
        control.post("/v1/rules", api="DescribeGroups")
        with Wire(through.bootstrap) as wire:
            for _ in range(600):
                wire.call("DescribeGroups", 0, Groups=["g" * 30_000])
        slow.settimeout(60)
        received = sum(map(len, iter(lambda: slow.recv(1 << 16), b"")))
    assert received < 600 * 30_000
    assert control.get("/healthz") == {"status": "ok"}


def test_waits_are_bounded_in_number_and_end_with_their_client(idle):
    through, control = idle
    rule = control.post("/v1/rules", api="Metadata")
    with concurrent.futures.ThreadPoolExecutor(300) as pool:
        waits = [
            pool.submit(control.ask, "GET", f"/v1/rules/{rule['id']}/await") for _ in range(300)
        ]
        assert next(concurrent.futures.as_completed(waits)).result().status == 429
        call(through.bootstrap, "Metadata", 12)
    assert {each.result().status for each in waits} == {200, 429}
    with socket.create_connection(split_address(control.address)) as gone:
        gone.sendall(b"GET /v1/groups/g/await HTTP/1.1\r\nHost: localhost\r\n\r\n")
    control.get("/healthz")
    through.stop()


def test_run_tells_its_command_where_the_port_is(launch, fake, tmp_path):
    ready = tmp_path / "ready.json"
    run = launch(
        "run",
        "-b",
        fake.address,
        *CONTROL,
        "--ready-file",
        ready,
        "--",
        "printenv",
        "KAFAULT_CONTROL_URL",
    )
    run.wait()
    assert run.output == [json.loads(ready.read_text())["control"]]
