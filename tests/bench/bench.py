"""kafault's speed and memory against a real broker. docs/benchmark.md has the method."""

import argparse
import os
import platform
import resource
import subprocess
import tempfile
from pathlib import Path

import alone
import beside_peers
import scaling
import whole_runs
from rig import HAPROXY, Rig

PARTS = {
    "heartbeats": beside_peers.heartbeats,
    "plaintext": beside_peers.plaintext,
    "tls": beside_peers.tls,
    "counts": beside_peers.counts,
    "tools": beside_peers.kafkas_tools,
    "edit": alone.edits,
    "delay": alone.delay,
    "footprint": alone.footprint,
    "recording": alone.recording_size,
    "report": alone.reading,
    "large-group": alone.large_group,
    "polled": alone.polled,
    "import": alone.importing,
    "scaling": scaling.scaling,
    "records": whole_runs.many_records,
    "search": whole_runs.search,
    "cluster-start": whole_runs.cluster_start,
}


def allow_many_files():
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("parts", nargs="*", choices=[[], *PARTS], help="(default: all)")
    options = parser.parse_args()
    allow_many_files()
    version = subprocess.check_output([HAPROXY, "-v"], text=True).split()[2]
    machine = f"{os.cpu_count()} {platform.machine()} cores"
    print(f"Medians and ranges of {options.rounds} rounds; HAProxy {version}; {machine}")
    with tempfile.TemporaryDirectory() as scratch, Rig(Path(scratch)) as rig:
        for name in options.parts or PARTS:
            PARTS[name](rig, options.rounds)


if __name__ == "__main__":
    main()
