"""Measures explore and replay on the fleet, and prints a row for each case as it ends."""

import argparse
import collections
import concurrent.futures
import fnmatch
import itertools
import shutil
from pathlib import Path

from fleet import searching
from fleet.catalog import BUGS, SCENARIOS, SERVICES, applies, scenario_options
from support.clusters import shared_cluster
from support.kafault import ROOT

# The fixed twins, as plain services on librdkafka.
CORRECT = SERVICES | {
    "librdkafka": BUGS["commit-first"].service,
    "librdkafka-eos": BUGS["off-by-one"].service,
}


def find(upstream, folder, bug, options):
    limits = ("--runs", options.runs, "--seed", options.seed, "--jobs", options.search_jobs)
    return searching.first_find(upstream, folder, bug, *limits)


def survey(upstream, folder, service, options):
    limits = ("--runs", options.runs, "--seed", options.seed, "--jobs", options.search_jobs)
    card = searching.scorecard(upstream, folder, service, *limits)
    counts = collections.Counter(each["result"] for each in card["schedules"])
    failed = [
        f"{each['faults']}: {each['failures']}" for each in card["schedules"] if each["folder"]
    ]
    return (card["end_ms"] - card["start_ms"]) // 1000, dict(counts), "<br>".join(failed)


def round_trip(upstream, folder, case, _):
    verdict, differences = searching.round_trip(
        upstream, folder, case[0], scenario_options(case[1])
    )
    return verdict, differences or "the same"


def round_trips():
    services = itertools.cycle(["librdkafka", "spring", "streams"])
    for scenario, name in zip(SCENARIOS, services, strict=False):
        name = name if applies(scenario, CORRECT[name]) else "librdkafka-eos"
        if applies(scenario, CORRECT[name]):
            yield f"{name}/{scenario}", (CORRECT[name], scenario)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("what", choices=["find", "survey", "round-trip"])
    add("patterns", nargs="*", help="such as 'pool' or 'spring/*'")
    add("--runs", type=int, default=50)
    add("--seed", type=int, default=1)
    add("--jobs", type=int, default=2, help="cases at a time")
    add("--search-jobs", type=int, default=1, help="runs at a time in each search")
    add("--keep", type=Path, default=ROOT / "build/fleet", help="for logs and recordings")
    options = parser.parse_intermixed_args()
    measure, cases = {
        "find": (find, BUGS),
        "survey": (survey, CORRECT),
        "round-trip": (round_trip, dict(round_trips())),
    }[options.what]

    def print_row(name):
        folder = options.keep.absolute() / options.what / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        cells = measure(("-b", cluster.bootstrap), folder, cases[name], options)
        print("|", " | ".join(map(str, (name, *cells))), "|", flush=True)

    patterns = options.patterns or ["*"]
    names = [each for each in cases if any(fnmatch.fnmatch(each, one) for one in patterns)]
    with (
        shared_cluster() as (cluster, _),
        concurrent.futures.ThreadPoolExecutor(options.jobs) as pool,
    ):
        list(pool.map(print_row, names))


if __name__ == "__main__":
    main()
