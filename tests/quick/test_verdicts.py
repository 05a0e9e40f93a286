"""Exit 0 means that something was tested, and every output tells the same verdict."""

import fcntl
import json
import os
import subprocess
import xml.etree.ElementTree as ET

import pytest

from support.kafault import PROGRAM, kafault
from support.synthetic import write
from support.wire import Wire


@pytest.fixture
def handover(recording):
    group = recording.group()
    _, c1 = group.join("c0", "c1")
    recording.wait(3000)
    c1.kill("evict")
    group.rebalance()
    recording.wait(15_000)
    return recording


def test_a_kill_that_leaves_no_member_tests_nothing(recording):
    (c0,) = recording.group().join("c0")
    c0.kill("evict")
    recording.wait(15_000)
    status, report = recording.check()
    assert status == 3
    assert "no other member was there to take over" in report["reasons"][0]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda events: events[:-1],
        lambda events: [each for each in events if each["type"] != "progress"],
        lambda events: events[:1] + events[6:],
        lambda events: events[:1] + sorted(events[1:], key=lambda each: each["type"]),
    ],
    ids=["cut", "filtered", "trimmed", "sorted"],
)
def test_only_a_whole_recording_can_pass(handover, spoil):
    end = {"type": "end", "at_ms": handover.now_ms, "events": len(handover.events)}
    whole = [*handover.events, end]
    assert kafault("check", write(handover.path, whole)).returncode == 0
    result = kafault("check", write(handover.path, spoil(whole)), "--no-check", "keeps-fetching")
    assert result.returncode in (1, 3)
    assert "only a whole recording can pass" in " ".join(result.stdout.split())


@pytest.mark.parametrize(("recovers", "status"), [(False, 1), (True, 0)])
def test_a_service_that_quits_at_a_fault_has_failed_with_any_status(recording, recovers, status):
    (c0,) = recording.group().join("c0")
    c0.heartbeat("NOT_COORDINATOR", recording.fault(c0, error="NOT_COORDINATOR"))
    if recovers:
        c0.heartbeat()
    c0.exit()
    recording.event("exit", instance=0, status=0)
    assert recording.check()[0] == status


def test_closing_a_scope_waits_until_a_check_is_decided(controlled, fake):
    through, control = controlled()
    fake.coordinate_one_member()
    fake.answers["Heartbeat"] = lambda _: {"ErrorCode": 25}
    scope = control.post("/v1/scopes", groups=["g"], settle="1s")
    me = {"GroupId": "g", "MemberId": "m", "ProtocolType": "consumer", "GenerationId": 1}
    with Wire(through.bootstrap, "c0") as wire:
        for api in ("JoinGroup", "SyncGroup", "Heartbeat"):
            wire.call(api, 1, SessionTimeoutMs=60_000, RebalanceTimeoutMs=1, **me)
        report = control.delete(f"/v1/scopes/{scope['id']}")
    assert [each["name"] for each in report["checks"] if each["findings"]] == ["rejoins"]


def test_explore_fails_if_the_run_with_no_fault_does(fake, tmp_path):
    result = kafault("explore", "-b", fake.address, "--out", tmp_path, "--", "false")
    assert result.returncode == 1
    assert "FAILED with no fault" in result.stderr


def test_a_run_that_cannot_start_replaces_the_reports_of_the_last(handover, tmp_path):
    paths = {name: tmp_path / f"out.{name}" for name in ("report", "html", "junit", "ready-file")}
    for name, kind in (("report", "json"), ("html", "html"), ("junit", "junit")):
        kafault("report", handover.save(), "--format", kind, "-o", paths[name])
    paths["ready-file"].write_text('{"bootstrap": "127.0.0.1:1", "control": null}\n')
    options = [each for name, path in paths.items() for each in (f"--{name}", path)]
    assert kafault("run", "-b", "127.0.0.1:1", *options, "--", "true").returncode == 2
    assert json.loads(paths["report"].read_text())["verdict"] == "error"
    assert '"verdict":"error"' in paths["html"].read_text()
    assert ET.parse(paths["junit"]).getroot().get("errors") != "0"
    assert not paths["ready-file"].exists()


def test_the_verdict_reaches_a_full_pipe_that_does_not_block(fake):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    with subprocess.Popen([PROGRAM, "run", "-b", fake.address, "--", "true"], stderr=writer):
        os.close(writer)
        with os.fdopen(reader, "rb") as pipe:
            assert b"UNTESTED after" in pipe.read()


@pytest.mark.parametrize("option", ["--report", "--html", "--junit", "--ready-file"])
def test_an_output_does_not_replace_a_file_of_the_users(fake, handover, option):
    before = handover.save().read_bytes()
    result = kafault("run", "-b", fake.address, option, handover.path, "--", "true")
    assert (result.returncode, handover.path.read_bytes()) == (2, before)
    assert "is not a report" in result.stderr


def test_junit_with_a_glob_does_not_destroy_the_first_recording(handover, tmp_path):
    first = tmp_path / "a.jsonl"
    first.write_bytes(handover.save().read_bytes())
    assert kafault("check", "--junit", first, handover.path).returncode == 2
    assert first.read_bytes() == handover.path.read_bytes()


def test_two_runs_cannot_take_one_recording(proxy, fake):
    first = proxy()
    second = kafault("run", "-b", fake.address, "-r", first.recording, "--force", "--", "true")
    assert second.returncode == 2
    assert "another run is writing" in second.stderr
    assert first.stop()["complete"]
