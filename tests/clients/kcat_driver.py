"""Runs kcat, and turns what it prints into the drivers' lines."""

import re
import subprocess
import threading

from driver_io import await_stop, emit, options, role, values

from kafka_cluster import die_with_parent

KCAT = ["kcat", "-b", options["bootstrap"]]


def relay_records(lines):
    for line in lines:
        partition, offset, value = line.split()
        emit("record", partition=int(partition), offset=int(offset), value=value)


def relay_rebalances(lines):
    for line in lines:
        if change := re.search(r"rebalanced .*: (assigned|revoked): (.*)", line):
            emit(change[1], partitions=[int(each) for each in re.findall(r"\[(\d+)\]", change[2])])


def consume():
    settings = [
        f"session.timeout.ms={options['session_ms']}",
        *("heartbeat.interval.ms=300", "auto.offset.reset=earliest"),
        *("auto.commit.interval.ms=300", "reconnect.backoff.max.ms=500"),
    ]
    command = [*KCAT, *(f"-X{each}" for each in settings), "-E", "-u", "-f", "%p %o %s\n"]
    with subprocess.Popen(
        [*command, "-G", options["group"], options["topic"]],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=die_with_parent,
    ) as kcat:
        threading.Thread(target=relay_records, args=(kcat.stdout,), daemon=True).start()
        threading.Thread(target=relay_rebalances, args=(kcat.stderr,), daemon=True).start()
        await_stop()
        kcat.terminate()
        kcat.wait()


def produce():
    for partition in range(options["partitions"]):
        own = [value.decode() for index, value in values() if index == partition]
        command = [*KCAT, "-P", "-vv", "-t", options["topic"], "-p", str(partition)]
        said = subprocess.run(
            command, input="\n".join(own), capture_output=True, text=True, check=True
        )
        offsets = re.findall(r"delivered to partition \d+ \(offset (\d+)\)", said.stderr)
        for value, offset in zip(own, offsets, strict=True):
            emit("produced", partition=partition, offset=int(offset), value=value)


{"consume": consume, "produce": produce}[role]()
