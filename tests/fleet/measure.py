"""Measures kafault on the fleet, and prints a table. docs/fleet.md has the method."""

import argparse
import concurrent.futures
import dataclasses
import fnmatch
import json
import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import pytest

from fleet.catalog import (
    BUGS,
    PLATFORMS,
    SCENARIOS,
    SERVICES,
    TROUBLES,
    Bug,
    Service,
    applies,
    scenario_options,
)
from fleet.trial import Outcome, run_trial
from support.clusters import shared_cluster
from support.kafault import ROOT


@dataclasses.dataclass
class Plan:
    row: str
    name: str
    service: Service
    options: Sequence[str]
    bug: Bug | None = None
    outcome: Outcome | None = None

    @property
    def is_as_expected(self):
        return self.outcome.catches(self.bug) if self.bug else self.outcome.status == 0


def plan_scenarios(_):
    return [
        Plan(service.name, scenario, service, scenario_options(scenario))
        for scenario in SCENARIOS
        for service in SERVICES.values()
        if applies(scenario, service)
    ]


def plan_platforms(_):
    return [
        Plan(service.name, trouble, service, options)
        for trouble, options in TROUBLES.items()
        for service in PLATFORMS.values()
    ]


def plan_bugs(options):
    return [
        Plan(bug.name, f"{kind}-{number + 1}", bug.service, bug.options, planted)
        for number in range(options.runs)
        for bug in BUGS.values()
        for kind, planted in (("bug", bug), ("twin", None))
    ]


def share(plans, condition):
    return f"{sum(map(condition, plans))} of {len(plans)}"


def extremes(plans, name):
    numbers = sorted({each.outcome.counted[name] for each in plans})
    return f"{numbers[0]} to {numbers[-1]}" if len(numbers) > 1 else "".join(map(str, numbers))


def scenario_row(name, plans):
    warnings = {check for each in plans for check in each.outcome.checks_that("warn")}
    others = (f"`{each.name}` ({each.outcome.ending})" for each in plans if not each.is_as_expected)
    return {
        "Service": name,
        "Passed": share(plans, lambda each: each.is_as_expected),
        "Counts agree": share(plans, lambda each: each.outcome.agrees),
        "Lost": extremes(plans, "lost"),
        "Repeated": extremes(plans, "duplicated"),
        "Longest run": f"{max(each.outcome.seconds for each in plans)} s",
        "Warnings": ", ".join(f"`{each}`" for each in sorted(warnings)),
        "Did not pass": ", ".join(others),
    }


def bug_row(name, plans):
    broken, twins = [each for each in plans if each.bug], [each for each in plans if not each.bug]
    return {
        "Bug": name,
        "Caught": share(broken, lambda each: each.is_as_expected),
        "Lost": extremes(broken, "lost"),
        "Repeated": extremes(broken, "duplicated"),
        "Twin passed": share(twins, lambda each: each.is_as_expected),
        "Counts agree": share(plans, lambda each: each.outcome.agrees),
    }


def print_table(rows):
    for cells in (rows[0], ["---"] * len(rows[0]), *(each.values() for each in rows)):
        print("|", " | ".join(cells), "|")


def carry_out(cluster, plan, options, deadline):
    timeouts = "default" if options.default_timeouts else "short"
    folder = options.keep.absolute() / f"{options.what}-{timeouts}" / plan.row / plan.name
    kept = folder / "outcome.json"
    if options.resume and kept.exists():
        plan.outcome = Outcome(**json.loads(kept.read_text()))
        return
    if time.monotonic() > deadline:
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    what = (plan.service, plan.options, plan.bug, not options.default_timeouts)
    try:
        outcome = plan.outcome = run_trial(cluster, ("-b", cluster.bootstrap), folder, *what)
    except pytest.skip.Exception as reason:
        print(f"{plan.row}/{plan.name} is skipped: {reason}", file=sys.stderr)
        return
    kept.write_text(json.dumps(dataclasses.asdict(outcome)))
    is_right = plan.is_as_expected and outcome.agrees
    note = "" if is_right else f"; UNEXPECTED, see {folder}"
    print(f"{plan.row}/{plan.name}: {outcome.summary}{note}", file=sys.stderr)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("what", choices=["scenarios", "platforms", "bugs"])
    add("patterns", nargs="*", help="such as 'spring/*', '*/zombie' or 'pool/twin-*'")
    add("--runs", type=int, default=5, help="of each bug and each twin (default: 5)")
    add("--default-timeouts", action="store_true", help="do not ask for short ones")
    add("--jobs", type=int, default=2, help="runs at a time, beside one on a JVM (default: 2)")
    add("--minutes", type=float, default=float("inf"), help="begin no run after this long")
    add("--resume", action="store_true", help="use the outcomes that are kept, and run the rest")
    add("--keep", type=Path, default=ROOT / "build/fleet", help="for logs and recordings")
    return parser.parse_intermixed_args()


def main():
    options = parse_options()
    make_plans, make_row = {
        "scenarios": (plan_scenarios, scenario_row),
        "platforms": (plan_platforms, scenario_row),
        "bugs": (plan_bugs, bug_row),
    }[options.what]
    plans = [
        plan
        for plan in make_plans(options)
        if any(fnmatch.fnmatch(f"{plan.row}/{plan.name}", p) for p in options.patterns or ["*"])
    ]
    deadline = time.monotonic() + 60 * options.minutes
    with (
        shared_cluster() as (cluster, _),
        concurrent.futures.ThreadPoolExecutor(options.jobs) as light,
        concurrent.futures.ThreadPoolExecutor(1) as jvm,
    ):
        pending = [
            (jvm if each.service.is_jvm else light).submit(
                carry_out, cluster, each, options, deadline
            )
            for each in plans
        ]
        for each in pending:
            each.result()

    done = [each for each in plans if each.outcome]
    if not done:
        sys.exit("nothing was run")
    names = dict.fromkeys(each.row for each in done)
    print_table([make_row(name, [each for each in done if each.row == name]) for name in names])
    print(f"\n{len(done)} of {len(plans)} runs were made.")
    sys.exit(not all(each.is_as_expected and each.outcome.agrees for each in done))


if __name__ == "__main__":
    main()
