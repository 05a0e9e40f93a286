"""Measures explore and replay on the fleet. docs/explore.md and docs/replay.md have the methods."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import time

from fleet import database
from fleet.installs import command_of
from fleet.trial import FEED_VALUE
from support.kafault import PROGRAM, SANITIZER_REPORT

ACTIONS = ("kill", "signal", "outage", "rack", "drop", "error", "set", "hold", "delay")


@contextlib.contextmanager
def installed(service, bug=None):
    """Gives kafault's options and the command, with topics and state of each run's own."""
    names = {"GROUP": "fleet-{run}", "TOPIC": "orders-{run}", "OUTPUT": "shipped-{run}"}
    names |= {**service.environment, "SHORT_TIMEOUTS": "1"} | ({"BUG": bug.name} if bug else {})
    sinks = {"stdout": "stdout", "topic": f"topic:{names['OUTPUT']}"}
    with contextlib.ExitStack() as stack:
        if "table" in service.sinks:
            url = names["DATABASE_URL"] = stack.enter_context(database.database())
            sinks["table"] = f"command:{shlex.join(database.query_command(url, database.SELECT))}"
        options = ["--feed", names["TOPIC"], "--feed-value", FEED_VALUE, "--feed-key", "{id}"]
        options += [word for each in service.sinks for word in ("--sink", sinks[each])]
        options += ["--guarantee", service.guarantee, "--instances", service.instances]
        arguments = [each.replace("state-", "state-{run}-") for each in service.arguments]
        settings = [f"{name}={value}" for name, value in names.items()]
        yield options, ["env", *settings, *command_of(service.program), *arguments]


def run_kafault(folder, name, *arguments, until=None):
    """Returns the JSON report, or with `until`, ends it at the first line that this accepts."""
    command = [str(each) for each in (PROGRAM, arguments[0], "--report", f"{name}.json")]
    command += map(str, arguments[1:])
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with (
        (folder / f"{name}.log").open("w", buffering=1) as log,
        subprocess.Popen(command, cwd=folder, env=os.environ, text=True, **streams) as process,
    ):
        for line in process.stderr:
            log.write(line)
            if until and until(line):
                process.terminate()
                until = None
    assert not SANITIZER_REPORT.search((folder / f"{name}.log").read_text())
    return json.loads((folder / f"{name}.json").read_text())


def first_find(upstream, folder, bug, *options):
    """The seconds until the search fails the bug's own check, and with which faults."""
    began, found = time.monotonic(), []

    def is_it(line):
        said = re.search(r"FOUND in run \d+: (.*) failed with .*?: (.*); see", line)
        said = said or re.search(r"FAILED with no fault: (.*?)(); see", line)
        if said and bug.caught_by in said[1].split(", "):
            found.append((round(time.monotonic() - began), said[2] or "no fault"))
        return found

    with installed(bug.service, bug) as (own, command):
        arguments = ("explore", *upstream, *own, *options, "--", *command)
        run_kafault(folder, "explore", *arguments, until=is_it)
    return found[0] if found else (None, "not found")


def scorecard(upstream, folder, service, *options):
    with installed(service) as (own, command):
        return run_kafault(folder, "explore", "explore", *upstream, *own, *options, "--", *command)


def causes_of(report):
    """What put members out of their groups, or made them rejoin."""
    return {
        cause["kind"]
        for group in report["groups"]
        for each in group["rebalances"]
        for cause in (each["cause"], *each["also"])
        if each["start_ms"] < report["stop_ms"]
    }


def actions_of(report):
    """A replay's own holds, which keep the order, are left out."""
    return {
        (action, each["rule"][action] if action in ("kill", "signal", "error", "drop") else "")
        for each in report["faults"]
        for action in ACTIONS
        if each["hits"] and action in each["rule"] and action != "hold"
    }


def round_trip(upstream, folder, service, options):
    """How the replay differs from the original, which gives it all but the command."""
    with installed(service) as (own, command):
        recorded = (*upstream, *own, *options, "-r", "original.jsonl", "--", *command)
        original = run_kafault(folder, "original", "run", *recorded)
        replayed = ("original.jsonl", *upstream, "-r", "again.jsonl", "--", *command)
        again = run_kafault(folder, "again", "replay", *replayed)
    differences = {
        "verdict": {original["verdict"]} ^ {again["verdict"]},
        "causes": causes_of(original) ^ causes_of(again),
        "added": actions_of(again) - actions_of(original),
    }
    return original["verdict"], {name: each for name, each in differences.items() if each}
