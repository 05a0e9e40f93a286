"""What the proxy rewrites and what it leaves alone, in answers that no broker at hand gives."""

import json
import struct

from support.routes import brokers_of
from support.wire import FakeBroker, Wire, call, framed, read_frame


def test_the_ready_file_names_the_bootstrap_address(proxy, tmp_path):
    through = proxy("--ready-file", tmp_path / "ready.json")
    call(through.bootstrap, "ApiVersions", 0)
    ready = json.loads((tmp_path / "ready.json").read_text())
    through.stop()
    assert not (tmp_path / "ready.json").exists()
    assert ready == {"bootstrap": through.bootstrap, "control": None}


def test_a_broker_on_ipv6_gets_a_port_as_soon_as_any_response_names_it(serve, fake):
    with FakeBroker("::1") as newcomer:
        endpoint = {"NodeId": 7, "Host": "::1", "Port": newcomer.port, "_tags": {9: b"kept"}}
        records = bytes(range(256)) * 1000
        fake.answers["Fetch"] = lambda _: {
            "Responses": [{"Partitions": [{"Records": records}], "_tags": {20: b"too"}}],
            "NodeEndpoints": [endpoint],
        }
        response = call(serve("-b", fake.address).bootstrap, "Fetch", 17)
        assert response["Responses"][0]["Partitions"][0]["Records"] == records
        assert response["Responses"][0]["_tags"] == {20: b"too"}
        (told,) = response["NodeEndpoints"]
        assert (told["Host"], told["_tags"]) == ("127.0.0.1", {9: b"kept"})
        call(f"127.0.0.1:{told['Port']}", "Heartbeat", 0)
        assert [request.api for request in newcomer.requests] == ["Heartbeat"]


def test_share_acknowledge_names_the_proxy_and_the_faked_rack(serve, fake):
    endpoint = {"NodeId": 1, "Host": "127.0.0.1", "Port": fake.port, "Rack": "az-1"}
    fake.answers["ShareAcknowledge"] = lambda _: {"NodeEndpoints": [endpoint]}
    address = serve("-b", fake.address, "-f", "rack=az-9 broker=1").bootstrap
    (told,) = call(address, "ShareAcknowledge", 2)["NodeEndpoints"]
    assert told == brokers_of(address)[0]
    assert (told["Port"] != fake.port, told["Rack"]) == (True, "az-9")


def test_a_failed_coordinator_and_the_controllers_are_left_alone(serve, fake):
    failed = {
        "Key": "g",
        "NodeId": -1,
        "Host": "",
        "Port": -1,
        "ErrorCode": 15,
        "ErrorMessage": None,
    }
    controller = {"BrokerId": 1, "Host": "controller", "Port": 9093, "Rack": None}
    fake.answers["FindCoordinator"] = lambda _: {"Coordinators": [failed]}
    fake.answers["DescribeCluster"] = lambda _: {"EndpointType": 2, "Brokers": [controller]}
    address = serve("-b", fake.address).bootstrap
    assert call(address, "FindCoordinator", 4)["Coordinators"] == [failed]
    assert call(address, "DescribeCluster", 1)["Brokers"] == [controller]


def test_unknown_apis_and_versions_pass_untouched(serve, fake):
    fake.answers[999] = fake.answers["ListGroups"] = lambda request: request.payload[::-1]
    with Wire(serve("-b", fake.address).bootstrap) as wire:
        for key, version in ((999, 3), (16, 99)):
            payload = struct.pack(">hhi", key, version, 5) + bytes(range(200, 256))
            wire.socket.sendall(framed(payload))
            assert read_frame(wire.reader) == payload[4:8] + payload[::-1]
            assert fake.requests[-1].payload == payload


def test_a_newer_broker_is_capped_only_where_kafault_must_read(serve, fake):
    through = serve("-b", fake.address)
    offered = [(0, 0, 99), (3, 2, 99), (11, 0, 5), (19, 2, 99), (999, 0, 7)]
    keys = [{"ApiKey": key, "MinVersion": low, "MaxVersion": high} for key, low, high in offered]
    fake.answers["ApiVersions"] = lambda request: (
        {"ApiKeys": keys} if request.version < 6 else b"\0\0 new"
    )
    capped = [tuple(each.values()) for each in call(through.bootstrap, "ApiVersions", 3)["ApiKeys"]]
    assert capped == [(0, 0, 13), (3, 2, 13), (11, 0, 5), (19, 2, 99), (999, 0, 7)]
    with Wire(through.bootstrap) as wire:
        wire.socket.sendall(framed(struct.pack(">hhih", 18, 6, 1, -1) + b"\0 new"))
        unsupported_so_retry_with_5 = struct.pack(">ihihhh", 1, 35, 1, 18, 0, 5)
        assert read_frame(wire.reader) == unsupported_so_retry_with_5


def test_repeated_heartbeats_are_counted_and_any_change_among_them_is_seen(controlled, fake):
    through, control = controlled()
    with Wire(through.bootstrap) as wire:

        def errors(count):
            return [wire.call("Heartbeat", 0, GroupId="g")["ErrorCode"] for _ in range(count)]

        assert errors(5) == [0] * 5
        fake.answers["Heartbeat"] = lambda _: {"ErrorCode": 27}
        assert errors(2) == [27] * 2
        del fake.answers["Heartbeat"]
        assert errors(5) == [0] * 5

        def arm_meanwhile(_):
            control.post(
                "/v1/rules", api="Heartbeat", on="response", error="NOT_COORDINATOR", times=1
            )
            return {}

        fake.answers["Heartbeat"] = arm_meanwhile
        assert errors(1) == [16]
    through.stop()
    activity = (
        each for event in through.events("progress") for each in event.get("connections", [])
    )
    calls = [each for each in through.events("call") if "delivered" in each["ago_ms"]]
    assert sum(each.get("heartbeats", 0) for each in activity) == 8
    assert [each.get("error_code", 0) for each in calls] == [0, 27, 27, 0, 16]
