"""Measures the truth of the report against real consumers. docs/report.md has the method."""

import argparse
import collections
import concurrent.futures
import contextlib
import itertools
import sys
from pathlib import Path

from accuracy.trial import Trial
from support.clients import SESSION_MS, Client, Fleet
from support.clusters import shared_cluster
from support.kafault import ROOT, Kafault
from support.remote import REMOTE_OPTIONS, Remote
from support.topics import Feeder, Topic, unique

LIBRARIES = ("java", "confluent", "franz-go")
ASSIGNORS = {"range": "eager", "cooperative": "cooperative", "server": "KIP-848"}
COLUMNS = ("steps", "ownership equal", "rebalances", "cause right", "cause unknown", "cause wrong")
COLUMNS += ("failed checks", "warnings")
SIDE_BY_SIDE = 3
LEAST_RIGHT = 0.95


def run_trial(cluster, library, assignor, options):
    topic, group = Topic.create(cluster, partitions=6), unique("accuracy")
    with contextlib.ExitStack() as stack:
        stack.callback(Feeder(topic).stop)
        arguments = ("-b", cluster.bootstrap, "-l", "127.0.0.1:0", *REMOTE_OPTIONS)
        proxy = Kafault("proxy", options.keep / f"{library}-{assignor}-{group}", arguments)
        stack.callback(proxy.kill)
        remote = Remote(proxy.await_serving(), group)
        settings = {"bootstrap": proxy.bootstrap, "topic": topic.name, "group": group}
        settings |= {"assignor": assignor, "session_ms": SESSION_MS, "consumers": 0}
        client = Client(library, "consume", **settings)
        stack.callback(client.kill)
        return Trial(remote, Fleet(client), f"{options.seed} {library} {assignor}").run(
            options.steps
        )


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--steps", type=int, default=24, help="for each client and protocol")
    parser.add_argument("--library", choices=LIBRARIES, action="append")
    parser.add_argument("--assignor", choices=ASSIGNORS, action="append")
    parser.add_argument("--keep", type=Path, default=ROOT / "build/accuracy", help="the recordings")
    options = parser.parse_args()
    options.keep.mkdir(parents=True, exist_ok=True)
    pairs = list(itertools.product(options.library or LIBRARIES, options.assignor or ASSIGNORS))

    total, all_flaws = collections.Counter(), []
    print_row("Client", "Protocol", *(each.capitalize() for each in COLUMNS))
    print_row(*["---"] * (len(COLUMNS) + 2))
    with (
        shared_cluster() as (cluster, _),
        concurrent.futures.ThreadPoolExecutor(SIDE_BY_SIDE) as pool,
    ):
        results = pool.map(lambda pair: run_trial(cluster, *pair, options), pairs)
        for (library, assignor), (counts, flaws) in zip(pairs, results, strict=True):
            print_row(library, ASSIGNORS[assignor], *(counts[each] for each in COLUMNS))
            total += counts
            all_flaws += [f"{library}, {ASSIGNORS[assignor]}: {each}" for each in flaws]
    print_row("All", "", *(total[each] for each in COLUMNS))
    print(*all_flaws, sep="\n")
    is_true = total["ownership equal"] == total["steps"] and not total["cause wrong"]
    is_telling = total["cause right"] >= LEAST_RIGHT * total["rebalances"]
    is_quiet = not total["failed checks"] and not total["warnings"]
    return 0 if is_true and is_telling and is_quiet else 1


if __name__ == "__main__":
    sys.exit(main())
