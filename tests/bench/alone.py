"""What no peer does, or needs: scripts, delays, large groups, memory and the size of recordings."""

import concurrent.futures
import gzip
import os
import re
import resource
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from figures import cell, in_turn, print_table, timed
from support import packets, synthetic
from support.control import CONTROL, control_of
from support.kafault import PROGRAM
from support.topics import Feeder, Topic
from support.wire import Wire, call, framed, request_frame

REQUESTS = 10_000
EDIT = """require("kafault").rule {
    api = "Heartbeat", edit = function(request) request.GenerationId = request.GenerationId end }"""
# Each is for the measured requests, and must be weighed before it is found to be for others.
HUNDRED_RULES = """for n = 1, 100 do
    local key = ({ "member", "group", "topic" })[n % 3 + 1]
    local api = key == "topic" and "Fetch" or "Heartbeat,Fetch"
    require("kafault").rule { api = api, [key] = "other-" .. n, delay = "1s", optional = true }
end"""


def say(what, figures):
    print(f"{what}: {cell(figures)}", flush=True)


def cost_per_request(rig, rounds, routes, frames):
    def measure(route):
        own = frames[route.name]
        result = rig.load(route, own, REQUESTS, connections=len(own))
        return {"CPU µs per request": result.cpu_seconds * 1e6 / REQUESTS}

    print_table(in_turn(rounds, routes, measure), routes)


def edits(rig, rounds):
    routes = [rig.kafault("Plain"), rig.kafault("A Lua edit on each", EDIT)]
    frames = {
        each.name: [rig.form_group(each.address, [(rig.bulk, range(1))])[0].heartbeat()]
        for each in routes
    }
    cost_per_request(rig, rounds, routes, frames)


def delay(rig, rounds):
    route = rig.kafault(script='require("kafault").rule { api = "Heartbeat", delay = "50ms" }')
    beat = rig.form_group(route.address, [(rig.bulk, range(1))])[0].heartbeat()
    late_ms, rates = [], []
    for _ in range(rounds):
        with (
            rig.loading(route, [rig.fetch], 800, connections=4, pace_us=5000) as bulk,
            rig.loading(route, [beat], 300, connections=4, in_flight=4) as delayed,
            concurrent.futures.ThreadPoolExecutor() as pool,
        ):
            passing = pool.submit(bulk)
            late_ms.append(delayed().p99_us / 1000 - 50)
            rates.append(passing.result().size / passing.result().seconds / 1e6)
    say("A 50 ms delay: ms late at p99, the broker's round trip included", late_ms)
    say("  MB/s passing meanwhile", rates)


def resident_kb(pid, kind="VmRSS"):
    return int(re.search(kind + r":\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def footprint(rig, rounds):
    times_ms = []
    for _ in range(rounds):
        began = time.perf_counter()
        route = rig.kafault()
        times_ms.append((time.perf_counter() - began) * 1000)
    say("Start to ready, ms", times_ms)
    idle_kb = resident_kb(route.pid)
    say("Idle, MB", [idle_kb / 1000])
    count = min(10_000, (resource.getrlimit(resource.RLIMIT_NOFILE)[1] - 200) // 2)
    with rig.loading(route, [request_frame("ApiVersions", 0)], 1, connections=count):
        say(f"KB per idle connection, at {count}", [(resident_kb(route.pid) - idle_kb) / count])


def large_group(rig, rounds):
    topics = [Topic.create(rig.cluster, partitions=500) for _ in range(20)]
    shares = [(topic, range(first, first + 10)) for topic in topics for first in range(0, 500, 10)]
    routes = [rig.kafault("3 members"), rig.kafault("1,000 members, 100 rules", HUNDRED_RULES)]
    frames = {}
    for route, own in zip(routes, (shares[:3], shares), strict=True):
        members = rig.form_group(route.address, own)
        frames[route.name] = [
            frame for each in members for frame in (each.heartbeat(), each.fetch())
        ]
    cost_per_request(rig, rounds, routes, frames)
    names = [each.name for each in topics]
    call(rig.broker, "DeleteTopics", 4, TopicNames=names, TimeoutMs=60000)


def recording_size(rig, _rounds, seconds=30):
    """Of real consumers with librdkafka's default heartbeats and commits."""
    topic = Topic.create(rig.cluster, partitions=300)
    for name in (".jsonl", ".jsonl.gz", "a flight recorder"):
        pieces = rig.path(".pieces")
        # Small pieces, so that several are gzipped within the time.
        flight = ("--record-dir", pieces, "--record-limit", "16MiB") if " " in name else ()
        route = rig.kafault(suffix=".jsonl" if flight else name, more=flight)
        members = rig.start(
            [
                sys.executable,
                Path(__file__).with_name("hundred_members.py"),
                route.bootstrap,
                topic.name,
            ]
        )
        with Feeder(topic):
            members.await_line("steady", 300)
            before = route.recording.stat().st_size
            threading.Event().wait(seconds)
            size = route.recording.stat().st_size - before
        members.kill()
        if flight:
            packed = sorted(pieces.glob("*.gz"))[-1].read_bytes()
            size *= len(packed) / len(gzip.decompress(packed))
        say(f"100 busy members to {name}, MB an hour", [size * 3600 / seconds / 1e6])


def reading(rig, rounds):
    for rebalances in (50, 500):
        recording = synthetic.write(rig.path(".jsonl"), synthetic.churn(rebalances=rebalances))
        megabytes, times = recording.stat().st_size / 1e6, []
        for _ in range(rounds):
            began = time.perf_counter()
            subprocess.run([PROGRAM, "report", recording, "-o", os.devnull], check=True)
            times.append(time.perf_counter() - began)
        say(f"Report of {megabytes:.0f} MB, s", times)
        recording.unlink()


def polled(rig, rounds):
    """The slowest heartbeat while every route that only reads is asked again and again."""
    topic = Topic.create(rig.cluster, partitions=1)
    route = rig.kafault(more=(*CONTROL, "--record-dir", rig.path(".pieces")))
    shares = [(topic, range(first, first + 100)) for first in range(0, 2000, 100)]
    member = rig.form_group(route.address, shares, rebalances=500)[0]
    url, group = control_of(route.process).url, f"/v1/groups/{member.identity['GroupId']}"
    paths = ["/", "/metrics", "/readyz", "/v1/groups", group, "/v1/rules", "/v1/pieces"]
    paths += [f"/v1/report?format={each}" for each in ("json", "text", "html", "junit")]

    def worst_ms(asked):
        # In real life, those who ask have processors of their own.
        poll = [
            "nice",
            "-19",
            "sh",
            "-c",
            'while sleep 0.1; do curl -sfo /dev/null "$0" || exit; done',
        ]
        pollers = [subprocess.Popen([*poll, url + each], process_group=0) for each in asked]
        worst = 0
        with Wire(route.address, member.name) as wire:
            for _ in range(1500):
                threading.Event().wait(0.004)
                began = time.perf_counter()
                wire.call("Heartbeat", 4, **member.identity)
                worst = max(worst, time.perf_counter() - began)
        for each in pollers:
            assert each.poll() is None
            os.killpg(each.pid, signal.SIGTERM)
            each.wait()
        return worst * 1000

    say("The slowest heartbeat, ms, left alone", [worst_ms([]) for _ in range(rounds)])
    say("  MB in memory", [resident_kb(route.pid) / 1000])
    say("  with every route being polled", [worst_ms(paths) for _ in range(rounds)])
    say("  MB in memory", [resident_kb(route.pid) / 1000])


def importing(rig, rounds):
    """A consumer's fetches of 1 MB, in packets of Ethernet's size."""
    with Wire(rig.broker) as wire:
        wire.send("Fetch", 17, **rig.bulk.fetch_fields())
        response = framed(bytes(5) + wire.receive_bytes())
    for calls in (200, 1000):
        capture = rig.path(".pcap")
        with capture.open("wb") as file:
            file.write(packets.pcap_header())
            talk = packets.Conversation(segments := []).open()
            for number in range(calls):
                numbered = response[:4] + number.to_bytes(4) + response[8:]
                talk.exchange(request_frame("Fetch", 17, rig.bulk.fetch_fields(), number), numbered)
                file.writelines(map(packets.pcap_entry, packets.split(segments[:-1], 1448)))
                del segments[:-1]
        megabytes = capture.stat().st_size / 1e6
        runs = [timed(PROGRAM, "import", capture, "-o", rig.path(".jsonl")) for _ in range(rounds)]
        say(f"Import of {megabytes:.0f} MB, MB/s", [megabytes / seconds for seconds, _ in runs])
        say("  MB in memory", [peak for _, peak in runs])
        capture.unlink()
