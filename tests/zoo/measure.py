"""Measures replay and explore on the zoo. docs/replay.md and docs/explore.md have the methods."""

import argparse
import concurrent.futures
import json
import re
import shutil
import subprocess
import time
from pathlib import Path

from support.clients import COMMANDS
from support.clusters import shared_cluster
from support.kafault import PROGRAM, ROOT
from support.topics import Feeder, Topic
from zoo import unprovoked
from zoo.entries import ENTRIES
from zoo.habitat import (
    OPTIONS,
    SETTLE,
    Run,
    application,
    failure,
    habitat,
    lone_consumer,
    shows_bug,
)
from zoo.scale_out import SECOND

TAG_SECOND = f'[ "$KAFAULT_INSTANCE" = 0 ] && exec "$@"; "$@" | sed -u s/^/{SECOND}/'
# The second instance joins later, so the first is the leader.
TWO_TOPICS = 'export TOPIC="$0-$KAFAULT_INSTANCE"; sleep "$KAFAULT_INSTANCE"; exec "$@"'
FOUND = re.compile(r"FOUND in run (\d+): (.*) failed with (\d+) faults?: (.*); see (.*)")


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def run_logged(folder, name, arguments, environment):
    log = folder / f"{name}.log"
    with log.open("w") as errors:
        command = [str(each) for each in (PROGRAM, *arguments)]
        status = subprocess.call(command, stdout=subprocess.DEVNULL, stderr=errors, env=environment)
    return status, log.read_text()


def folder_for(name, options):
    folder = options.keep / options.what / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def replay(cluster, entry, options):
    folder, upstream = folder_for(entry.name, options), ("-b", cluster.bootstrap)
    recording = folder / "original.jsonl"
    affected = application(entry, entry.affected[0])
    trigger = ("-s", entry.folder / "trigger.lua", "-r", recording, *OPTIONS, *entry.options)
    with habitat(cluster, entry) as environment:
        run_logged(folder, "original", ["run", *upstream, *trigger, "--", *affected], environment)

    def once(name, command):
        files = ("--report", folder / f"{name}.json", "-r", folder / f"{name}.jsonl")
        with habitat(cluster, entry) as environment:
            arguments = ["replay", recording, *upstream, *files, "--", *command]
            status, _ = run_logged(folder, name, arguments, environment)
        return status, status == 1 and bool(failure(entry, json.loads(files[1].read_text())))

    recurred = sum(once(f"replay-{number}", affected)[1] for number in range(options.replays))
    fixed = f"exit {once('fixed', application(entry, entry.fixed))[0]}" if entry.fixed else "open"
    return entry.name, f"{recurred} of {options.replays}", fixed


def surroundings(cluster, entry):
    """The search's options, and what wraps the consumer. Only a run's own topic may grow."""
    if not entry.second_topic:
        return ("-b", cluster.bootstrap), ()
    topics = ("--feed", "orders-{run}-0", "--topic", "orders-{run}-1", "--instances", "2")
    return ("--local-cluster", *topics), ("sh", "-c", TWO_TOPICS, "orders-{run}")


def is_this_bug(cluster, entry, found):
    """The fixed release must pass the script. Without one, the consumer must show the symptom."""
    place, wrapper = surroundings(cluster, entry)
    consumer = lone_consumer(entry, entry.fixed or entry.affected[0])
    command = [*wrapper, "sh", "-c", TAG_SECOND, "sh", *consumer]
    script = found / "script.lua"
    session = re.findall(r"--session-timeout \S+", script.read_text())
    shortened = session[0].split() if session else ()
    arguments = [*place, *OPTIONS, *shortened, "-s", script, "--", *command]
    with habitat(cluster, entry) as environment:
        run = Run(found / "control", arguments, env=environment)
        status = run.wait(seconds=300)
    return status == 0 if entry.fixed else shows_bug(entry, run.consumer_output())


def search(place, folder, options, command):
    limits = ("--runs", options.runs, "--jobs", options.jobs, "--seed", options.seed)
    return ["explore", *place, "--out", folder, *SETTLE, *limits, "--", *command]


def explore(cluster, entry, options):
    """The search goes on past failures of other kinds, which are other bugs."""
    folder = folder_for(entry.name, options)
    place, wrapper = surroundings(cluster, entry)
    consumer = [*wrapper, *lone_consumer(entry, entry.affected[0])]
    command = [PROGRAM, *search(place, folder, options, consumer)]
    wanted = entry.caught_by or "command"
    row, began = (entry.name, "not found", "", "", ""), time.monotonic()
    with (
        habitat(cluster, entry) as environment,
        (folder / "explore.log").open("w", buffering=1) as log,
        subprocess.Popen(
            list(map(str, command)), stderr=subprocess.PIPE, text=True, env=environment
        ) as running,
    ):
        for line in running.stderr:
            log.write(line)
            found, seconds = FOUND.search(line), round(time.monotonic() - began)
            is_candidate = found and wanted in found[2].split(", ") and not row[2]
            if is_candidate and is_this_bug(cluster, entry, Path(found[5])):
                row = entry.name, found[1], seconds, found[3], found[4]
                running.terminate()
    return row


def explore_newest(cluster, name, options):
    library, _, protocol = name.partition("/")
    folder, topic = folder_for(name, options), Topic.create(cluster, partitions=4)
    settings = {"bootstrap": "{bootstrap}", "topic": topic.name, "group": "billing"}
    settings |= {"session_ms": 6000} | ({"assignor": "server"} if protocol else {})
    command = [*COMMANDS[library](), "consume", json.dumps(settings)]
    with Feeder(topic):
        arguments = search(("-b", cluster.bootstrap), folder, options, command)
        _, said = run_logged(folder, "explore", arguments, None)
    found = (f"{each[2]}: {each[4]}" for each in FOUND.finditer(said))
    verdict = re.search(r"^[A-Z]+ after .*", said, re.MULTILINE)
    return name, verdict[0] if verdict else "no verdict", "<br>".join(found)


def replay_unprovoked(cluster, name, options):
    return unprovoked.CASES[name](cluster, folder_for(name, options), options.replays)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["replay", "explore", "newest"])
    parser.add_argument("names", nargs="*", help="parts of the rows' names (default: all)")
    parser.add_argument("--replays", type=int, default=20)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=4)
    parser.add_argument("--searches", type=int, default=1, help="at a time, each with --jobs runs")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, default=ROOT / "build/zoo", help="logs and recordings")
    options = parser.parse_intermixed_args()
    heads, rows = {
        "replay": (
            ("Bug", "Recurred", "The fixed release"),
            [(replay, each.name, each) for each in ENTRIES]
            + [(replay_unprovoked, each, each) for each in unprovoked.CASES],
        ),
        "explore": (
            ("Bug", "Found in run", "Seconds", "Faults", "Which"),
            [(explore, each.name, each) for each in ENTRIES],
        ),
        "newest": (
            ("Client", "In all", "Failures"),
            [(explore_newest, each, each) for each in (*COMMANDS, "java/kip-848")],
        ),
    }[options.what]
    print_row(*heads)
    print_row(*["---"] * len(heads))
    side_by_side = options.jobs if options.what == "replay" else options.searches
    with (
        shared_cluster() as (cluster, _),
        concurrent.futures.ThreadPoolExecutor(side_by_side) as pool,
    ):
        results = [
            pool.submit(measure, cluster, subject, options)
            for measure, name, subject in rows
            if any(part in name for part in options.names or [""])
        ]
        for result in results:
            print_row(*result.result())


if __name__ == "__main__":
    main()
