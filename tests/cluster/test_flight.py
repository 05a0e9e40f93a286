"""--record-dir, held to a whole recording of the same run."""

import contextlib
import gzip
import json

import pytest

from support.journal import Journal
from support.kafault import kafault, report_of
from support.reports import causes, findings, only_group, owned_by
from support.waiting import until


def story(report):
    group = only_group(report)
    return group["ownership"], group["rebalances"], findings(report)


@pytest.mark.parametrize("assignor", ["cooperative", "server"])
def test_pieces_read_alone_and_together(remote, fleet, tmp_path, assignor):
    directory = tmp_path / "flight"
    journal = Journal(
        remote("--record-dir", directory, "--record-limit", "400KiB", "--settle", "2s")
    )
    members = fleet(journal.remote.bootstrap, "confluent", assignor=assignor)
    c0, c1 = (members.start(name) for name in ("c0", "c1"))
    journal.settle(c0, c1)
    journal.remote.kill("c1", "evict")
    journal.settle(c0)
    journal.remote.revive()
    settled = journal.settle(c0, c1)
    while max(map(first_ms, directory.glob("kafault-*"))) < settled.to_ms:
        journal.settle(c0, c1)
    whole = journal.remote.stop()

    pieces = sorted(directory.iterdir())
    assert len(pieces) >= 2
    assert story(report_of(directory)) == story(whole)
    shuffled = kafault("report", *reversed(pieces), "--format", "json")
    assert json.loads(shuffled.stdout) == report_of(directory)
    assert ("evicted", "c1") in causes(only_group(whole)["rebalances"])
    for piece in pieces:
        assert not findings(report_of(piece))
    last = only_group(report_of(pieces[-1]))
    assert {name: owned_by(last, name) for name in ("c0", "c1")} == settled.owned

    for files, message in (
        ([pieces[0], pieces[0]], "the same recording"),
        ([pieces[0], journal.remote.proxy.recording], "the same recording"),
    ):
        result = kafault("report", *files)
        assert (result.returncode, message in result.stderr) == (2, True)


def first_ms(piece):
    """0 for one that is being begun or gzipped."""
    opener = gzip.open if piece.suffix == ".gz" else open
    with contextlib.suppress(FileNotFoundError), opener(piece, "rb") as lines:
        return json.loads(lines.readline() or '{"at_ms": 0}')["at_ms"]
    return 0


def test_the_oldest_pieces_go_and_other_files_stay(proxy, fleet, tmp_path):
    directory = tmp_path / "flight"
    directory.mkdir()
    (directory / "notes.jsonl").write_text("mine")
    options = ("--record-dir", directory, "--record-limit", "64KiB")
    proxy(*options).stop()
    (earlier_run,) = directory.glob("kafault-*")
    earlier_run.write_text(earlier_run.read_text() + "\n" * 60_000)
    through = proxy(*options)
    c0 = fleet(through.bootstrap, "confluent").start("c0", commit_each=True)
    until(lambda: len(c0.of_kind("record")) >= 300, "a commit for each of many records")
    through.stop()

    pieces = sorted(directory.glob("kafault-*"))
    assert earlier_run not in pieces
    assert (directory / "notes.jsonl").read_text() == "mine"
    assert sum(each.stat().st_size for each in pieces) <= 64 << 10
    assert owned_by(only_group(report_of(directory)), "c0") == set(range(6))
    result = kafault("check", pieces[0], pieces[2])
    assert (result.returncode, "gap" in result.stdout) == (3, True), result.stdout
