"""Replay and explore, on real bugs. tools/measure_zoo does the same for the whole zoo."""

import re

import pytest

from support.kafault import kafault
from support.waiting import PATIENCE
from zoo.entries import ENTRIES
from zoo.habitat import OPTIONS, SETTLE, Run, application, failure, habitat, shows_bug

ENTRY = {each.name: each for each in ENTRIES}


@pytest.fixture
def run(cluster, upstream, processes, tmp_path):
    def to_the_end(command, entry, release, *options):
        arguments = [*upstream, *options, "--", *application(entry, release)]
        with habitat(cluster, entry) as environment:
            folder = tmp_path / f"run-{len(processes)}"
            processes.append(Run(folder, arguments, command, env=environment))
            processes[-1].wait(2 * PATIENCE)
        return processes[-1]

    return to_the_end


@pytest.mark.parametrize("name", [each.name for each in ENTRIES if each.quick])
def test_a_replay_fails_until_the_bug_is_fixed(run, name):
    entry = ENTRY[name]
    original = run("run", entry, entry.affected[0], *OPTIONS, "-s", entry.folder / "trigger.lua")
    again = run("replay", entry, entry.affected[0], original.recording)
    assert shows_bug(entry, again.consumer_output())
    assert again.wait() == 1
    assert failure(entry, again.report())

    fixed = run("replay", entry, entry.fixed, original.recording)
    assert not shows_bug(entry, fixed.consumer_output())
    assert fixed.wait() == 0


def explore(cluster, upstream, entry, release, *options):
    command = application(entry, release)
    with habitat(cluster, entry) as environment:
        arguments = [*upstream, *SETTLE, "--seed", "1", *options, "--", *command]
        return kafault("explore", *arguments, env=environment, timeout=10 * PATIENCE)


def test_explore_finds_a_bug_unaided_and_writes_a_script_that_shows_it(
    cluster, upstream, run, tmp_path
):
    entry, out = ENTRY["franz-go/idle-after-stale-epoch"], tmp_path / "found"
    options = ("--out", out, "--failures", "1", "--jobs", "3")
    result = explore(cluster, upstream, entry, entry.affected[0], *options)
    assert result.returncode == 1, result.stderr
    said = "keeps-fetching failed with 1 fault: OffsetFetch gets STALE_MEMBER_EPOCH at the start"
    assert re.findall(r"FOUND in run \d+: (.*); see", result.stderr) == [said]

    (found,) = out.glob("keeps-fetching-*")
    assert kafault("check", found / "recording.jsonl").returncode == 1
    script = (*OPTIONS, "-s", found / "script.lua")
    again = run("run", entry, entry.affected[0], *script)
    assert (again.wait(), shows_bug(entry, again.consumer_output())) == (1, True)
    assert run("run", entry, entry.fixed, *script).wait() == 0


def test_explore_goes_on_past_what_fails_with_no_fault_and_keeps_to_its_limit(
    cluster, upstream, tmp_path
):
    entry = ENTRY["kafkajs/gone-after-illegal-generation"]
    options = ("--out", tmp_path, "--runs", "2", "--jobs", "2", "--max-rebalances", "0")
    result = explore(cluster, upstream, entry, entry.fixed, *options)
    assert result.returncode == 1, result.stderr
    assert "FAILED with no fault: max-rebalances" in result.stderr
    assert "0 failures, and 0 unconfirmed, in 2 schedules" in result.stderr
    assert [each.name for each in tmp_path.iterdir()] == ["no-fault"]
