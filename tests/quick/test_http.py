"""The control port, where no consumer group is needed."""

import concurrent.futures
import json
import re
import socket

import openapi_spec_validator
import pytest

from support.control import CONTROL, OPENAPI, resolved
from support.kafault import ROOT
from support.routes import brokers_of
from support.waiting import now_ms
from support.wire import Wire, call, split_address


def test_the_openapi_file_lists_the_routes_and_their_fields():
    openapi_spec_validator.validate(OPENAPI)
    source = re.sub(r'"\s+"', "", (ROOT / "proxy/http/routes.c").read_text())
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


def test_a_hold_is_awaited_released_and_removed(controlled):
    through, control = controlled()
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


def test_a_fault_ends_at_its_ttl(controlled):
    through, control = controlled()
    rule = control.post("/v1/rules", api="Metadata", hold=True, ttl="200ms")
    assert call(through.bootstrap, "Metadata", 12)["Brokers"]
    assert now_ms() >= rule["expires_ms"] - 5
    assert control.get(f"/v1/rules/{rule['id']}")["state"] == "ended"
    through.await_line("outlived its ttl")


@pytest.mark.usefixtures("three_brokers")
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


def test_posted_scripts_are_sandboxed_stopped_and_judged(controlled):
    through, control = controlled()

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


@pytest.mark.usefixtures("three_brokers")
def test_a_container_tells_the_proxy_its_ports_late(controlled):
    through, control = controlled()
    own = control.get("/v1/advertise")["brokers"]
    ports = {each["port"]: 40000 + each["id"] for each in own}
    control.put("/v1/advertise", host="docker-host", ports=ports)
    told = [(each["Host"], each["Port"]) for each in brokers_of(through.bootstrap)]
    assert told == [("docker-host", 40001), ("docker-host", 40002), ("docker-host", 40003)]
    control.put("/v1/advertise", body="{}")
    assert {each["Port"] for each in brokers_of(through.bootstrap)} == set(ports)


def test_errors_name_the_field(controlled):
    _, control = controlled()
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


def test_a_stream_that_is_not_read_is_dropped_and_holds_up_no_one(controlled):
    through, control = controlled()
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


def test_waits_are_bounded_in_number_and_end_with_their_client(controlled):
    through, control = controlled()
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
    shell = ("sh", "-c", f"printenv KAFAULT_CONTROL_URL; cat {ready}")
    run = launch("run", "-b", fake.address, *CONTROL, "--ready-file", ready, "--", *shell)
    run.wait()
    url, content = run.output
    assert [url] == [json.loads(content)["control"]]
