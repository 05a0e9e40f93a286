"""Real bugs in released clients: kafault fails the affected release, and passes the fixed one."""

import os
import sys

import pytest

from support.kafault import ROOT, Kafault
from support.topics import Feeder, Topic
from support.waiting import now_ms
from zoo import symptoms
from zoo.entries import ENTRIES, ZOO
from zoo.releases import consumer_command

# Each script lets the run go on for twice the settle time after its trigger.
OPTIONS = ("--strict", "--settle", "3s", "--stop-after-script")


class Run(Kafault):
    def __init__(self, *arguments, **options):
        self.timed_lines = []
        super().__init__("run", *arguments, **options)

    def take_output(self, line):
        self.timed_lines.append((now_ms(), line))

    def consumer_output(self):
        return symptoms.Output(self.timed_lines, self.events("end")[0]["at_ms"])


@pytest.fixture
def run(cluster, upstream, group, processes, tmp_path):
    def to_the_end(entry, release, triggered=True):
        command = [*consumer_command(entry.client, release), *entry.arguments]
        if triggered and entry.second_member:
            command = [sys.executable, ZOO / "scale_out.py", *command]
        script = entry.folder / "trigger.lua" if triggered else ZOO / "no-trigger.lua"
        arguments = [*upstream, *OPTIONS, *entry.options, "--script", script, "--", *command]
        topic = Topic.create(cluster, entry.partitions, entry.replicas)
        environment = os.environ | {"TOPIC": topic.name, "GROUP": group}
        feeder = Feeder(topic)
        try:
            processes.append(Run(tmp_path / "run", arguments, env=environment))
            processes[-1].wait()
        finally:
            feeder.stop()
        lines = (f"{at_ms} {text}\n" for at_ms, text in processes[-1].timed_lines)
        (tmp_path / "run" / "consumer.log").write_text("".join(lines))
        return processes[-1]

    return to_the_end


def case(entry, release):
    marks = () if entry.quick else pytest.mark.whole_zoo
    return pytest.param(entry, release, id=f"{entry.name}-{release}", marks=marks)


def named_check(entry, report):
    (check,) = (each for each in report["checks"] if each["name"] == entry.caught_by)
    return check


def shows_bug(entry, output):
    return getattr(symptoms, entry.symptom)(output)


@pytest.mark.parametrize(
    ("entry", "release"), [case(entry, each) for entry in ENTRIES for each in entry.affected]
)
def test_affected_release_fails(entry, release, run, record_property):
    finished = run(entry, release)
    assert shows_bug(entry, finished.consumer_output()), "the bug did not happen"
    report = finished.report()
    assert finished.wait() == 1
    if entry.caught_by:
        check = named_check(entry, report)
        assert check["verdict"] == "fail"
        reason = f"{entry.caught_by}: {check['findings'][0]['message']}"
    else:
        reason = "the command exited with status 1"
        assert reason in report["reasons"]
    record_property("zoo", f"{entry.name} {release} fails: {reason}")


def assert_healthy(entry, finished):
    output = finished.consumer_output()
    assert not shows_bug(entry, output), "the bug happened"
    assert not symptoms.starves(output)
    report = finished.report()
    assert (finished.wait(), report["reasons"]) == (0, [])
    # A check that was left undecided would exit 0 as well.
    assert not entry.caught_by or named_check(entry, report)["verdict"] == "pass"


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
        f"`{entry.caught_by}`" if entry.caught_by else "Its exit status",
    )
    return f"| {' | '.join(cells)} |"


def test_the_manual_lists_every_entry():
    lines = (ROOT / "docs" / "zoo.md").read_text().splitlines()
    assert [line for line in lines if line.startswith("| [")] == list(map(table_row, ENTRIES))
