"""What no peer does, or needs: scripts, delays, large groups, memory and the size of recordings."""

import concurrent.futures
import os
import re
import resource
import subprocess
import sys
import threading
import time
from pathlib import Path

from figures import cell, in_turn, print_table
from support import synthetic
from support.kafault import PROGRAM
from support.topics import Feeder, Topic
from support.wire import call, request_frame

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


def resident_kb(pid):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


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
    for suffix in (".jsonl", ".jsonl.gz"):
        route = rig.kafault(suffix=suffix)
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
        say(f"100 busy members to {suffix}, MB an hour", [size * 3600 / seconds / 1e6])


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
