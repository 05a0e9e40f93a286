"""Whole runs of a real consumer: how fast explore goes, and what judging records costs."""

import contextlib
import json
import re
import subprocess
import threading
import time
from pathlib import Path

from alone import say
from support.clients import COMMANDS
from support.kafault import PROGRAM
from support.topics import Feeder, Topic, unique

SCHEDULES, JOBS, RECORDS = 100, 4, 10_000_000
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def seconds_of(*arguments):
    began, command = time.perf_counter(), [PROGRAM, *map(str, arguments)]
    result = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert result.returncode in (0, 3), result.stderr
    return time.perf_counter() - began


def search(rig, rounds):
    """Uses only options that every release has, so that KAFAULT_PROGRAM may name an older one."""
    topic = Topic.create(rig.cluster, partitions=4)
    # Nothing is found in it, so no time goes into confirming and shrinking.
    settings = {
        "bootstrap": "{bootstrap}",
        "topic": topic.name,
        "group": "billing",
        "session_ms": 6000,
    }
    consumer, rates = [*COMMANDS["franz-go"](), "consume", json.dumps(settings)], []
    with Feeder(topic):
        for seed in range(1, min(rounds, 3) + 1):
            limits = ("--runs", SCHEDULES, "--jobs", JOBS, "--seed", seed)
            arguments = ("-b", rig.broker, "--out", rig.path(".finds"), *limits, "--", *consumer)
            rates.append(SCHEDULES * 60 / seconds_of("explore", *arguments))
    say("Schedules a minute", rates)


def cluster_start(rig, rounds):
    """The first start may prepare what the later ones use."""
    times = [seconds_of("run", "--local-cluster", "--", "true") for _ in range(rounds + 1)]
    say("A local cluster's start and stop, s", times[1:])


def peak_kb(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def own_processes(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [
        pid,
        *(each for each in children if "kafault" in Path(f"/proc/{each}/comm").read_text()),
    ]


def many_records(rig, _rounds):
    topic, report, peaks = unique("orders"), rig.path(".json"), {}
    script = rig.path(".lua")
    script.write_text(f"""local kf = require "kafault"
        kf.rule {{ api = "Heartbeat", times = 1 }}
        kf.await(function() return kf.records().handled >= {RECORDS} end, {{ within = "10m" }})""")
    workload = ("--feed", topic, "--feed-backlog", RECORDS, "--sink", "stdout", "-s", script)
    workload += ("--stop-after-script",)
    reader = (
        "kcat",
        "-q",
        "-b",
        "{bootstrap}",
        "-X",
        "auto.offset.reset=earliest",
        "-G",
        "g",
        topic,
    )
    command = (PROGRAM, "run", "-b", rig.broker, *workload, "--report", report, "--", *reader)
    with subprocess.Popen(list(map(str, command)), **QUIET) as run:
        while run.poll() is None:
            with contextlib.suppress(OSError, TypeError):
                peaks |= {each: peak_kb(each) for each in own_processes(run.pid)}
            threading.Event().wait(0.1)
    counts = json.loads(report.read_text())["records"]
    say(f"Judging {counts['handled']} of {counts['fed']} records, MB", [sum(peaks.values()) / 1000])
