"""Recordings as people pass them round, and the text and XML that are made of them."""

import gzip
import json
import os
import pty
import subprocess
import unicodedata
import xml.etree.ElementTree as ET

import pytest

from support import synthetic
from support.kafault import PROGRAM, ROOT, kafault, report_of

SAMPLE = ROOT / "tests/recordings/format-1-evict-848.jsonl"
WHOLE = SAMPLE.read_bytes()
LINES = WHOLE.splitlines(keepends=True)
FORMS = {
    "gzip": gzip.compress(WHOLE),
    "two gzip members": gzip.compress(WHOLE[:5000]) + gzip.compress(WHOLE[5000:]),
    "crlf": WHOLE.replace(b"\n", b"\r\n"),
    "byte-order mark": b"\xef\xbb\xbf" + WHOLE,
    "blank lines": b"\n \t\n" + WHOLE.replace(b"\n", b"\n\n"),
    "no last line feed": WHOLE.rstrip(),
    "all at once": gzip.compress(b"\xef\xbb\xbf\r\n" + WHOLE.replace(b"\n", b"\r\n\r\n")),
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "recording"
        path.write_bytes(content)
        return path

    return save


@pytest.mark.parametrize("form", FORMS)
def test_a_recording_tells_the_same_however_it_was_saved(saved, form):
    path = saved(FORMS[form])
    with path.open("rb") as piped:
        from_input = kafault("report", "-", "--format", "json", stdin=piped)
    assert from_input.stderr == ""
    assert json.loads(from_input.stdout) == report_of(path) == report_of(SAMPLE)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_cut_recording_is_a_warning_and_keeps_what_came_before(saved, pack):
    packed = pack(WHOLE)
    result = kafault("check", saved(packed[: len(packed) * 4 // 5]), "--format", "json")
    report = json.loads(result.stdout)
    assert result.stderr.startswith("kafault: warning: ")
    assert ", line " in result.stderr
    assert not report["complete"]
    assert report["groups"][0]["rebalances"][0] == report_of(SAMPLE)["groups"][0]["rebalances"][0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            WHOLE.replace(b'"version":1', b'"version":99', 1),
            "line 1: the recording has format version 99",
        ),
        (
            b"".join([*LINES[:40], LINES[40][:30], b"\n", *LINES[41:]]),
            "line 41: the line is damaged",
        ),
        (
            b"".join([*LINES[:7], b'{"type":"call","at_ms":"noon"}\n']),
            'line 8: "at_ms" has the wrong type',
        ),
        (WHOLE + WHOLE, f"line {len(LINES) + 1}: a second recording starts here"),
        (gzip.compress(WHOLE)[:-8] + bytes(8), "the gzipped data is damaged"),
        (WHOLE.decode().encode("utf-16"), "line 1: this is UTF-16"),
        (b"PK\3\4" + WHOLE, "line 1: this is packed, and not with gzip"),
        (b"", "it is empty"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
@pytest.mark.parametrize("command", ["report", "check"])
def test_what_cannot_be_read_is_refused_with_its_line(saved, command, content, message):
    result = kafault(command, saved(content))
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


def columns(line):
    """Python calls U+FFFE wide, and terminals do not."""
    line = line.replace("\ufffe", "?")
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in line)


@pytest.mark.parametrize(
    "name",
    ['<a b="&amp;">]]>\x1b[31m\r\n\u202e\ufffe\x7f', "x" * 249, "漢字" * 60],
    ids=["markup", "long", "wide"],
)
def test_names_stay_text_and_lines_fit(saved, name):
    original = report_of(SAMPLE)["groups"][0]
    content = WHOLE
    for each in (original["id"], original["ownership"][0]["topic"]):
        content = content.replace(each.encode(), json.dumps(name)[1:-1].encode())
    path = saved(content)
    options = ("--max-pause", "1ms")
    assert report_of(path)["groups"][0]["id"] == name
    for command in (("report", path), ("check", path), ("report", "--compare", path, path)):
        lines = kafault(*command, *options).stdout.split("\n")
        assert len(lines) > 20
        assert all(each.isprintable() or "\ufffe" in each for each in lines)
        assert max(map(columns, lines)) <= 100
    suite = ET.fromstring(kafault("check", path, "--format", "junit", *options).stdout)
    (failure,) = suite.iter("failure")
    assert name[:16] in failure.text
    assert not list(suite.iter("a"))


def on_a_terminal(*arguments, **environment):
    reader, writer = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    with subprocess.Popen([PROGRAM, *arguments], stdout=writer, env=environment):
        shown = os.read(reader, 1 << 16)
    os.close(reader)
    os.close(writer)
    return shown.decode()


def test_the_text_leads_with_the_verdict_and_has_colour_only_on_a_terminal():
    piped = kafault("report", SAMPLE).stdout
    assert piped.startswith("PASS after ")
    assert "sees fetches and commits, not processing" in piped
    assert "\x1b" not in piped
    assert on_a_terminal("report", SAMPLE).startswith("\x1b[1;32mPASS after ")
    assert on_a_terminal("report", SAMPLE, NO_COLOR="1").startswith("PASS after ")


def test_check_exits_with_the_worst_verdict_and_the_output_name_chooses_the_format(tmp_path):
    other = SAMPLE.with_name("format-1-evict.jsonl")
    assert kafault("check", "--each", SAMPLE, other).returncode == 0
    assert kafault("check", "--each", SAMPLE, other, "--check", "no-skips").returncode == 3
    assert (
        kafault(
            "check", "--each", SAMPLE, other, "--check", "no-skips", "--max-pause", "500ms"
        ).returncode
        == 1
    )
    assert (
        kafault("report", SAMPLE, "--max-pause", "1ms", "-o", tmp_path / "out.xml").returncode == 0
    )
    assert ET.parse(tmp_path / "out.xml").getroot().get("failures") == "1"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("check", SAMPLE, "--check", "no-skip"), 'did you mean "no-skips"'),
        (("check", SAMPLE, "--check", "rejoins", "--no-check", "rejoins"), "named by both"),
        (("check", SAMPLE, "--settle", "5"), "needs a unit"),
        (("check", SAMPLE, "--max-rebalances", "few"), "not a whole number"),
        (("check",), "name a recording"),
        (("report", SAMPLE, SAMPLE), "--compare"),
        (("report", "--compare", SAMPLE), "two recordings"),
    ],
)
def test_a_mistaken_option_is_one_line(arguments, message):
    result = kafault(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_the_text_stays_short_for_a_big_group(tmp_path):
    events = synthetic.churn(members=100, partitions=400, rebalances=15)
    lines = kafault("report", synthetic.write(tmp_path / "big.jsonl", events)).stdout.splitlines()
    assert lines[0].startswith("PASS after ")
    assert any("15 rebalances" in each for each in lines)
    assert len(lines) < 100
    assert max(map(columns, lines)) <= 100
