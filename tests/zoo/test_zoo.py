"""Real bugs in released clients: kafault fails the affected release, and passes the fixed one."""

import pytest

from support.kafault import ROOT
from support.reports import check_named
from support.waiting import PATIENCE
from zoo import symptoms
from zoo.entries import ENTRIES, ZOO
from zoo.habitat import OPTIONS, Run, application, failure, habitat, lone_consumer, shows_bug


@pytest.fixture
def run(cluster, upstream, processes, tmp_path):
    def to_the_end(entry, release, triggered=True):
        command = (application if triggered else lone_consumer)(entry, release)
        script = entry.folder / "trigger.lua" if triggered else ZOO / "no-trigger.lua"
        arguments = [*upstream, *OPTIONS, *entry.options, "--script", script, "--", *command]
        folder = tmp_path / f"run-{len(processes)}"
        with habitat(cluster, entry) as environment:
            processes.append(Run(folder, arguments, env=environment))
            processes[-1].wait(2 * PATIENCE)
        lines = (f"{at_ms} {text}\n" for at_ms, text in processes[-1].timed_lines)
        (folder / "consumer.log").write_text("".join(lines))
        return processes[-1]

    return to_the_end


def case(entry, release):
    marks = () if entry.quick else pytest.mark.whole_zoo
    return pytest.param(entry, release, id=f"{entry.name}-{release}", marks=marks)


@pytest.mark.parametrize(
    ("entry", "release"), [case(entry, each) for entry in ENTRIES for each in entry.affected]
)
def test_affected_release_fails(entry, release, run, record_property):
    runs = (run(entry, release) for _ in range(entry.attempts))
    finished = next((each for each in runs if shows_bug(entry, each.consumer_output())), None)
    assert finished, "the bug did not happen"
    report = finished.report()
    assert finished.wait() == 1
    reason = failure(entry, report)
    assert reason, report["reasons"]
    record_property("zoo", f"{entry.name} {release} fails: {reason}")


def assert_healthy(entry, finished):
    output = finished.consumer_output()
    assert not shows_bug(entry, output), "the bug happened"
    assert not symptoms.starves(output)
    report = finished.report()
    assert (finished.wait(), report["reasons"]) == (0, [])
    # A check that was left undecided would exit 0 as well.
    assert not entry.check or check_named(report, entry.check)["verdict"] == "pass"


@pytest.mark.parametrize(
    ("entry", "release"), [case(entry, entry.fixed) for entry in ENTRIES if entry.fixed]
)
def test_fixed_release_passes(entry, release, run, record_property):
    assert_healthy(entry, run(entry, release))
    record_property("zoo", f"{entry.name} {release} passes")


@pytest.mark.parametrize(
    ("entry", "release"),
    [case(entry, each) for entry in ENTRIES if not entry.fixed for each in entry.affected],
)
def test_open_bug_needs_its_trigger(entry, release, run, record_property):
    assert_healthy(entry, run(entry, release, triggered=False))
    record_property("zoo", f"{entry.name} {release} passes without the trigger")


def table_row(entry):
    cells = (
        f"[{entry.name}]({entry.report})",
        ", ".join(entry.affected),
        entry.fixed or "open",
        entry.trigger,
        entry.bug,
        {None: "Its exit status", "script": "The script"}.get(entry.caught_by, f"`{entry.check}`"),
    )
    return f"| {' | '.join(cells)} |"


def test_the_manual_lists_every_entry():
    lines = (ROOT / "docs" / "zoo.md").read_text().splitlines()
    assert [line for line in lines if line.startswith("| [")] == list(map(table_row, ENTRIES))
