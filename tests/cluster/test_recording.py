"""What a recording holds, and what it survives. Every stop() also holds it to the live report."""

import base64
import gzip
import json
import signal
import subprocess

import pytest

from support.clients import await_reading
from support.kafault import kafault, report_of
from support.reports import only_group, owned_by
from support.routes import coordinator_address, node_address
from support.topics import poll_cluster
from support.waiting import now_ms, until
from support.wire import Wire, call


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


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_name_that_ends_in_gz_is_gzipped_as_it_goes(serve, fake, tmp_path, ending):
    path = tmp_path / "run.jsonl.gz"
    through = serve("-b", fake.address, "-r", path, "-f", "api=Metadata delay=1ms")
    call(through.bootstrap, "Metadata", 12)
    poll_cluster(
        lambda: report_of(path)["faults"][:1] and report_of(path)["faults"][0]["hits"], "a hit"
    )
    through.popen.send_signal(ending)
    through.wait()
    report = report_of(path)
    assert report["faults"][0]["hits"] == 1
    assert report["complete"] == (ending == signal.SIGTERM)
    if report["complete"]:
        assert json.loads(gzip.decompress(path.read_bytes()).splitlines()[-1])["type"] == "end"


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


def test_hostile_names_stay_text(proxy):
    through = proxy()
    group = 'g"\\\x1b[2J\n\u202e'
    with Wire(
        coordinator_address(through.bootstrap, group), client_id=b"\x1b]0;\xff\0\x07"
    ) as wire:
        protocols = [{"Name": "range", "Metadata": b"not a subscription"}]
        fields = {
            "GroupId": group,
            "SessionTimeoutMs": 6000,
            "ProtocolType": "consumer",
            "Protocols": protocols,
        }
        joined = wire.call("JoinGroup", 0, **fields)
        wire.call("SyncGroup", 0, GroupId=group, MemberId=joined["MemberId"], GenerationId=1)
    told = only_group(through.stop())
    assert told["id"] == group
    assert [each["client_id"] for each in told["members"]] == ["\x1b]0;\ufffd\ufffd\x07"]
    assert all(line.isprintable() for line in through.errors)


def test_an_existing_recording_is_kept_unless_forced(fake, tmp_path):
    path = tmp_path / "recording"
    path.write_text("precious" * 1000)
    command = ("run", "-b", fake.address, "-r", path)
    refused = kafault(*command, "--", "true")
    assert (refused.returncode, path.read_text()) == (2, "precious" * 1000)
    assert "--force" in refused.stderr
    assert kafault(*command, "--force", "--", "true").returncode == 3
    assert report_of(path)["complete"]
    assert kafault("report", path, "-o", path).returncode == 2
    assert report_of(path)["complete"]


def test_a_report_goes_to_a_file_and_a_cut_line_is_a_warning(serve, fake, tmp_path):
    through = serve("-b", fake.address)
    call(through.bootstrap, "ApiVersions", 0)
    through.stop()
    result = kafault(
        "report",
        "-",
        "--format=json",
        "-o",
        tmp_path / "out",
        input=through.recording.read_text()[:-9],
    )
    assert (result.returncode, result.stdout) == (0, "")
    assert "warning" in result.stderr
    assert not json.loads((tmp_path / "out").read_text())["complete"]
