"""One real capture, in every form that tcpdump and a network can give it."""

import gzip
import json
import random
import subprocess

import pytest

from support import packets
from support.kafault import PROGRAM, ROOT, kafault, report_of
from support.reports import all_findings, causes, only_group
from support.wire import framed, request_frame

CAPTURE = ROOT / "tests/recordings/three-members.pcap.gz"
MID_LIFE = ROOT / "tests/recordings/mid-life"
SEGMENTS = packets.read_segments(CAPTURE)
STORY = [("joined", "c0"), ("joined", "c1"), ("joined", "c2"), ("left", "c0")]


@pytest.fixture
def importing(tmp_path):
    def run(*contents, options=()):
        paths = [tmp_path / f"capture-{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return kafault("import", *paths, "-o", tmp_path / "out.jsonl", *options)

    return run


def doubled_and_reordered(segments):
    chance = random.Random(1)
    parts = [each for each in packets.split(segments, 200) for _ in range(chance.choice((1, 1, 2)))]
    for at in range(0, len(parts) - 1, 7):
        parts[at], parts[at + 1] = parts[at + 1], parts[at]
    return parts


def by_host(segments):
    brokers = sorted(packets.broker_ends(segments))
    return [packets.touching(segments, {each}) for each in brokers]


FORMS = {
    **{
        link: lambda link=link: [packets.pcap(SEGMENTS, link)]
        for link in ("vlan", "bsd-loopback", "raw", "any", "any-v2")
    },
    "pcapng": lambda: [gzip.compress(packets.pcapng(SEGMENTS))],
    "ipv6": lambda: [packets.pcap(packets.over_ipv6(SEGMENTS))],
    "reordered": lambda: [packets.pcap(doubled_and_reordered(SEGMENTS))],
    "ring": lambda: [packets.pcap(SEGMENTS[500:]), b"", packets.pcap(SEGMENTS[:500])],
    "hosts": lambda: [packets.pcap(each) for each in by_host(SEGMENTS)],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_tells_the_same_story(importing, tmp_path, form):
    result = importing(*FORMS[form]())
    assert (result.returncode, "warning" in result.stderr) == (0, False), result.stderr
    report = report_of(tmp_path / "out.jsonl")
    assert (report["verdict"], causes(only_group(report)["rebalances"])) == ("pass", STORY)


def test_it_reads_a_pipe(tmp_path):
    command = [PROGRAM, "import", "-", "-o", tmp_path / "out.jsonl.gz"]
    subprocess.run(command, input=CAPTURE.read_bytes(), check=True)
    assert causes(only_group(report_of(tmp_path / "out.jsonl.gz"))["rebalances"]) == STORY


def test_what_is_missing_makes_checks_skip_and_blames_no_one(importing, tmp_path):
    silenced = packets.client_ends(SEGMENTS, "c1")
    one_way = [each for each in SEGMENTS if each.target not in silenced]
    for content in (packets.pcap(SEGMENTS, snapshot=160), packets.pcap(one_way)):
        assert "messages are missing" in importing(content, options=["--force"]).stderr
        report = report_of(tmp_path / "out.jsonl")
        assert not all_findings(report)
        assert any("capture may lack" in (each["reason"] or "") for each in report["checks"])


@pytest.mark.parametrize("capture", sorted(MID_LIFE.iterdir()), ids=lambda each: each.name)
def test_what_came_before_the_capture_is_held_against_no_one(importing, tmp_path, capture):
    """Each is of correct clients, and begins at the moment that its name tells."""
    importing(capture.read_bytes())
    report = report_of(tmp_path / "out.jsonl")
    assert only_group(report)["ownership"]
    assert not all_findings(report)


def test_credentials_stay_behind(importing, tmp_path):
    segments = []
    talk = packets.Conversation(segments).open()
    for number, (api, fields) in enumerate(
        [("SaslHandshake", {"Mechanism": "PLAIN"}), ("SaslAuthenticate", {"AuthBytes": b"hunter2"})]
    ):
        answer = framed(number.to_bytes(4) + bytes(6 if number == 0 else 16))
        talk.exchange(request_frame(api, 1, fields, number), answer)
    assert importing(packets.pcap(segments)).returncode == 0
    kept = (tmp_path / "out.jsonl").read_text()
    assert "hunter2" not in kept
    assert "aHVudGVy" not in kept
    assert json.loads(kept.splitlines()[-1])["type"] == "end"


def tls():
    segments = []
    packets.Conversation(segments).open().exchange(b"\x16\3\1\0\1\1", b"\x16\3\3\0\1\2")
    return packets.pcap(segments)


@pytest.mark.parametrize(
    ("content", "cure"),
    [
        (tls(), "capture where TLS has ended"),
        (b"a text that is long enough for a header", "give a pcap or pcapng file"),
        (packets.pcap([]), "check tcpdump's interface and filter"),
        (packets.pcap([], "wireless"), "capture on Ethernet"),
    ],
    ids=["tls", "text", "empty", "wireless"],
)
def test_what_cannot_be_read_gets_one_line_and_no_file(importing, tmp_path, content, cure):
    result = importing(content)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, cure in line) == (2, True), line
    assert not (tmp_path / "out.jsonl").exists()


def test_a_capture_given_to_report_is_sent_to_import():
    result = kafault("report", CAPTURE)
    assert (result.returncode, "kafault import CAPTURE" in result.stderr) == (2, True)
