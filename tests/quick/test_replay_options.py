"""Mistakes on the command line of `replay`."""

import pytest

from support.kafault import ROOT, kafault

SAMPLE = ROOT / "tests/recordings/format-1-evict.jsonl"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--emit",), "recording"),
        (("--emit", SAMPLE, "--from", "noon"), "noon"),
        (("--emit", SAMPLE, "--from", "3s", "--to", "2s"), "--to must be later than --from"),
        (("--emit", SAMPLE, "--from", "1h"), "in that part of the recording"),
        (("--emit", SAMPLE, "--group", "billing"), "billing"),
        ((SAMPLE, "-b", "localhost:1", "-r", SAMPLE, "--force", "--", "true"), "would overwrite"),
    ],
)
def test_a_mistake_is_one_line(arguments, message):
    result = kafault("replay", *arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
