"""What a recording holds, and what it survives. Every stop() also holds it to the live report."""

import base64
import json
import subprocess

from support.clients import await_reading
from support.kafault import report_of
from support.reports import only_group, owned_by
from support.routes import node_address
from support.waiting import now_ms, until
from support.wire import Wire


def test_after_kill_9_it_is_readable_and_at_most_a_second_short(proxy, consumers):
    through = proxy()
    members = consumers(through, "confluent", names=["c0", "c1"])
    await_reading(members, 6)
    calm_ms = now_ms() + 2000
    until(lambda: members[0].of_kind("record", after_ms=calm_ms), "two seconds of steady reading")
    killed_ms = now_ms()
    through.kill()

    report = report_of(through.recording)
    assert not report["complete"]
    assert report["end_ms"] >= killed_ms - 1000
    assert [owned_by(only_group(report), name) for name in ("c0", "c1")] == [
        m.owned() for m in members
    ]
    header = json.loads(through.recording.read_text().partition("\n")[0])
    assert (header["format"], header["version"]) == ("kafault-recording", 1)

    activities = [
        each for event in through.events("progress") for each in event.get("connections", [])
    ]
    recorded = {
        p["partition"]: p["offset"]
        for each in activities
        for p in each.get("positions", [])
        if "offset" in p
    }
    for record in members[0].of_kind("record") + members[1].of_kind("record"):
        if calm_ms - 2000 < record["at_ms"] < killed_ms - 1000:
            assert recorded[record["partition"]] >= record["offset"]
    summarised = sum(each.get("heartbeats", 0) for each in activities)
    assert summarised > len([each for each in through.events("call") if each["api"] == "Heartbeat"])


def test_it_holds_no_record_and_no_credential(launch, upstream, topic):
    secret = b"hunter2-" * 6
    arguments = ("-f", "delay=1ms", "--", "sh", "-c", "read -r line", secret.decode())
    ran = launch("run", *upstream, *arguments, stdin=subprocess.PIPE).await_serving()
    with Wire(node_address(ran.bootstrap, 1)) as wire:
        wire.call("Produce", 9, **topic.produce_fields(secret, acks=-1))
        assert (
            secret
            in wire.call("Fetch", 12, **topic.fetch_fields())["Responses"][0]["Partitions"][0][
                "Records"
            ]
        )
        wire.call("SaslAuthenticate", 1, AuthBytes=secret)
        config = {"Name": "sasl.jaas.config", "Value": secret.decode()}
        wire.call(
            "AlterConfigs",
            0,
            Resources=[{"ResourceType": 2, "ResourceName": topic.name, "Configs": [config]}],
        )
    ran.popen.stdin.write("\n")
    ran.popen.stdin.close()
    assert ran.wait() == 0
    assert {each["api"] for each in ran.events("call")} >= {
        "Produce",
        "Fetch",
        "SaslAuthenticate",
        "AlterConfigs",
    }
    kept = ran.recording.read_bytes() + ran.said.encode()
    for form in (secret[:8], *(base64.b64encode(secret[shift:])[:12] for shift in range(3))):
        assert form not in kept
