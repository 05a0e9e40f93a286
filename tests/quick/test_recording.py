"""What a recording holds, and the files that it and a report go to."""

import gzip
import json
import signal

import pytest

from support.kafault import kafault, report_of
from support.reports import only_group
from support.topics import poll_cluster
from support.wire import Wire, call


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


def test_hostile_names_stay_text(proxy, fake):
    fake.coordinate_one_member()
    through = proxy()
    group = 'g"\\\x1b[2J\n\u202e'
    with Wire(through.bootstrap, client_id=b"\x1b]0;\xff\0\x07") as wire:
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
