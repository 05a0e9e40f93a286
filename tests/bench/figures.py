"""Interleaved rounds, and their medians and ranges as a table."""

import collections
import resource
import statistics
import subprocess


def in_turn(rounds, routes, measure):
    """After a round of warm-up. Gives each row's figures, by route."""
    rows = collections.defaultdict(lambda: collections.defaultdict(list))
    for number in range(rounds + 1):
        for route in routes if number % 2 else reversed(routes):
            for row, figure in measure(route).items():
                rows[row][route.name] += [figure] if number else []
    return rows


def cell(figures):
    middle = statistics.median(figures)
    digits = 0 if middle >= 100 else 1 if middle >= 10 else 2
    spread = f" ({min(figures):.{digits}f}-{max(figures):.{digits}f})" if len(figures) > 1 else ""
    return f"{middle:.{digits}f}{spread}"


def print_table(rows, routes):
    names = [each.name for each in routes]
    print(f"\n| | {' | '.join(names)} |\n|---|{'---|' * len(names)}")
    for row, figures in rows.items():
        cells = (cell(figures[name]) if figures[name] else "" for name in names)
        print(f"| {row} | {' | '.join(cells)} |", flush=True)


def timed(*command):
    """Its seconds of processor time, and its peak of memory in MB."""
    words = ["/usr/bin/time", "-f", "%M", *map(str, command)]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    # A plan that has too many steps is refused only once it has been made.
    assert result.returncode != 2 or "cut one incident out" in result.stderr, result.stderr
    return sum(after[:2]) - sum(before[:2]), int(result.stderr.split()[-1]) / 1000
