"""Recordings of every format version open whole, and tell what they told when they were made."""

import gzip
import json
import re

import pytest

from support.kafault import ROOT, kafault

RECORDINGS = sorted((ROOT / "tests" / "recordings").glob("*.jsonl*"))


def story_of(report):
    """A line for each fault, rebalance and finding, without words that a release may better."""
    lines = [f"verdict {report['verdict']}"]
    lines += [f"fault {each['id']}: {each['hits']} hits" for each in report["faults"]]
    for group in report["groups"]:
        for each in group["rebalances"]:
            moves = [f"{m['partition']}:{m['from']}>{m['to']}" for m in each["moved"]]
            cause = f"{each['cause']['member']} {each['cause']['kind']}"
            lines.append(
                " ".join(
                    [
                        f"{each['start_ms']} {group['protocol']} {cause},",
                        f"{len(each['paused'])} paused",
                        *moves,
                    ]
                )
            )
    if report["records"]:
        counts = ("fed", "handled", "lost", "duplicated", "pending")
        lines.append(" ".join(f"{report['records'][each]} {each}" for each in counts))
    for check in report["checks"]:
        for each in check["findings"]:
            lines.append(f"{each['at_ms']} {check['name']} {each['member']} {each['partition']}")
    return lines


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda each: each.name)
def test_it_gives_the_same_findings(recording):
    result = kafault("report", recording, "--format=json")
    assert (result.returncode, result.stderr) == (0, "")
    expected = recording.with_name(recording.name.partition(".")[0] + ".txt")
    assert story_of(json.loads(result.stdout)) == expected.read_text().splitlines()


def events_of(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return [json.loads(line) for line in file]


def test_every_format_version_has_a_recording():
    written = re.search(r"KF_FORMAT_VERSION\D+(\d+)", (ROOT / "proxy/recording/line.h").read_text())
    versions = {events_of(each)[0]["version"] for each in RECORDINGS}
    assert versions == set(range(1, int(written[1]) + 1))


def test_every_kind_of_event_in_the_manual_is_in_a_recording():
    table = (ROOT / "docs/recording.md").read_text().split("| `type` |")[1].split("\n\n")[0]
    kinds = re.findall(r"`(.*?)`", " ".join(re.findall(r"^\|(.*?)\|", table, re.MULTILINE)))
    recorded = {event["type"] for each in RECORDINGS for event in events_of(each)}
    assert set(kinds) == recorded
