"""The proxy's CPU per request and per gigabyte fetched, beside HAProxy, against a real broker."""

import argparse
import contextlib
import os
import platform
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from kafka_cluster import Cluster, free_ports
from support.kafault import PROGRAM
from support.routes import coordinator_address, node_address
from support.topics import Topic, direct, poll_cluster
from support.waiting import Process
from support.wire import Wire

HEARTBEATS = 5000
FETCHES = 1000
RECORD_BYTES = 1_000_000
HAPROXY = shutil.which("haproxy") or "/usr/sbin/haproxy"
HAPROXY_CONFIG = """
global
    nbthread 1
defaults
    mode tcp
    timeout connect 5s
    timeout client 10m
    timeout server 10m
listen kafka
    bind 127.0.0.1:{port}
    server broker {broker}
"""


def cpu_seconds(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def repeat(wire, frame, count, pid):
    """Sends the frame `count` times in turn. Returns the process's CPU, the time and the bytes."""
    buffer = memoryview(bytearray(2 * RECORD_BYTES))
    total = 0
    cpu_before, began = cpu_seconds(pid), time.perf_counter()
    for _ in range(count):
        wire.socket.sendall(frame)
        have = wire.socket.recv_into(buffer)
        while have < 4 or have < 4 + struct.unpack_from(">i", buffer)[0]:
            have += wire.socket.recv_into(buffer[have:])
        total += have
    return cpu_seconds(pid) - cpu_before, time.perf_counter() - began, total


class Route:
    """One way to the broker, with a group of its own whose member heartbeats for real."""

    def __init__(self, name, address, pid, topic):
        self.name, self.pid = name, pid
        self.wire = Wire(address)
        group = {"GroupId": name}
        protocols = [{"Name": "range", "Metadata": b""}]
        joined = self.wire.call(
            "JoinGroup",
            3,
            SessionTimeoutMs=600000,
            RebalanceTimeoutMs=600000,
            ProtocolType="consumer",
            Protocols=protocols,
            **group,
        )
        member = {**group, "MemberId": joined["MemberId"], "GenerationId": joined["GenerationId"]}
        self.wire.call("SyncGroup", 3, **member)
        assert self.wire.call("Heartbeat", 4, **member)["ErrorCode"] == 0
        self.heartbeat = self.wire.frame("Heartbeat", 4, **member)
        self.refused = self.wire.frame("Heartbeat", 4, **member | {"MemberId": "unknown"})
        self.fetch = self.wire.frame("Fetch", 17, **topic.fetch_fields())
        self.rounds = []

    def measure(self):
        steady, _, _ = repeat(self.wire, self.heartbeat, HEARTBEATS, self.pid)
        refused, _, _ = repeat(self.wire, self.refused, HEARTBEATS, self.pid)
        cpu, seconds, size = repeat(self.wire, self.fetch, FETCHES, self.pid)
        assert size > FETCHES * RECORD_BYTES
        micros = 1e6 / HEARTBEATS
        return steady * micros, refused * micros, cpu / size * 1e9, size / seconds / 1e6


def start_haproxy(stack, scratch, broker):
    (port,) = free_ports(1)
    config = scratch / "haproxy.cfg"
    config.write_text(HAPROXY_CONFIG.format(port=port, broker=broker))
    process = Process([HAPROXY, "-db", "-f", config])
    stack.callback(process.kill)

    def listens():
        with contextlib.suppress(OSError), Wire(f"127.0.0.1:{port}"):
            return True
        return False

    poll_cluster(listens, "HAProxy")
    return f"127.0.0.1:{port}", process.pid


def start_kafault(stack, scratch, broker):
    process = Process(
        [PROGRAM, "proxy", "-b", broker, "-l", "127.0.0.1:0", "-r", scratch / "recording"]
    )
    stack.callback(process.kill)
    return node_address(process.await_line("listening on").split()[3], 1), process.pid


def cell(figures, digits):
    low, middle, high = min(figures), statistics.median(figures), max(figures)
    return f"{middle:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"


def print_table(haproxy, kafault):
    print("| Path | CPU µs per heartbeat | per refused heartbeat | CPU s per GB fetched | MB/s |")
    print("|---|---|---|---|---|")
    for path in (haproxy, kafault):
        cells = map(cell, zip(*path.rounds, strict=True), (1, 1, 2, 0))
        print(f"| {path.name} | {' | '.join(cells)} |")
    columns = zip(zip(*kafault.rounds, strict=True), zip(*haproxy.rounds, strict=True), strict=True)
    ratios = (statistics.median(ours) / statistics.median(theirs) for ours, theirs in columns)
    print(f"| kafault / HAProxy | {' | '.join(f'{each:.2f}' for each in ratios)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cluster = stack.enter_context(Cluster(1, jvm_flags=()))
        broker = direct(cluster.brokers[0])
        coordinator_address(broker, "any")
        topic = Topic.create(cluster, partitions=1)
        with Wire(broker) as wire:
            wire.call("Produce", 9, **topic.produce_fields(os.urandom(RECORD_BYTES), acks=-1))
        paths = [
            Route("HAProxy", *start_haproxy(stack, scratch, broker), topic),
            Route("kafault", *start_kafault(stack, scratch, broker), topic),
        ]
        for number in range(rounds + 1):
            print(f"round {number} of {rounds}" if number else "warming up", file=sys.stderr)
            for path in paths if number % 2 else reversed(paths):
                figures = path.measure()
                path.rounds += [figures] if number else []
    version = subprocess.check_output([HAPROXY, "-v"], text=True).split()[2]
    machine = f"{os.cpu_count()} {platform.machine()} cores"
    print(f"Medians and ranges of {rounds} rounds; HAProxy {version}; {machine}\n")
    print_table(*paths)


if __name__ == "__main__":
    main()
