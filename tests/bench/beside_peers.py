"""The same work directly, and through HAProxy, Toxiproxy and kafault."""

import itertools
import re
import signal
import statistics
import subprocess

from figures import in_turn, print_table
from rig import BEHIND_HAPROXY, RECORD_BYTES, SECURE, TUNED, Route
from support.topics import Topic, unique

HEARTBEATS, LARGE_CALLS, TOOL_RECORDS = 5000, 300, 600_000
TURNS = 8


def hundred_shares(rig):
    topic = Topic.create(rig.cluster, partitions=100)
    return [(topic, range(each, each + 1)) for each in range(100)]


def compare(rig, rounds, routes):
    shares = hundred_shares(rig)
    beats = {
        route.name: [
            each.heartbeat()
            for each in rig.form_group(rig.broker if route.is_tls else route.address, shares)
        ]
        for route in routes
    }

    def measure(route):
        one = rig.load(route, beats[route.name], HEARTBEATS)
        many = rig.load(route, beats[route.name], 4 * HEARTBEATS, connections=100, in_flight=100)
        fetched = rig.load(route, [rig.fetch], LARGE_CALLS)
        produced = rig.load(route, [rig.produce], LARGE_CALLS)
        assert min(fetched.size, produced.size) > LARGE_CALLS * RECORD_BYTES
        costs = {
            "CPU µs per heartbeat, 1 connection": one.cpu_seconds * 1e6 / HEARTBEATS,
            "CPU µs per heartbeat, 100 connections": many.cpu_seconds * 1e6 / HEARTBEATS / 4,
            "CPU s per GB of Fetch": fetched.cpu_seconds * 1e9 / fetched.size,
            "CPU s per GB of Produce": produced.cpu_seconds * 1e9 / produced.size,
        }
        return (costs if route.pid else {}) | {
            "Round trip µs, median": one.median_us,
            "Round trip µs, p99": one.p99_us,
            "Fetch MB/s": fetched.size / fetched.seconds / 1e6,
        }

    rows = in_turn(rounds, routes, measure)
    print_table(rows, routes)


def heartbeats(rig, rounds):
    """Short turns, each compared with its neighbour, since a machine's speed drifts by more."""
    shares = hundred_shares(rig)
    routes = [rig.kafault(), rig.haproxy("HAProxy")]
    beats = {
        route.name: [each.heartbeat() for each in rig.form_group(route.address, shares)]
        for route in routes
    }

    def ratio(turn, connections, requests):
        seconds = {
            route.name: rig.load(
                route, beats[route.name], requests, connections, in_flight=connections
            ).cpu_seconds
            for route in (routes if turn % 2 else reversed(routes))
        }
        return seconds["kafault"] / seconds["HAProxy"]

    print("\n| Connections | kafault's CPU over HAProxy's: median and quartiles |\n|---|---|")
    for connections, requests in ((100, 10_000), (1, 500)):
        ratios = [ratio(turn, connections, requests) for turn in range(TURNS * (rounds + 1))]
        low, median, high = statistics.quantiles(ratios[TURNS:])
        print(f"| {connections} | {median:.3f} ({low:.2f}-{high:.2f}) |", flush=True)


def plaintext(rig, rounds):
    haproxies = [rig.haproxy("HAProxy"), rig.haproxy("HAProxy tuned", **TUNED)]
    compare(rig, rounds, [Route("Direct", rig.broker), *haproxies, rig.toxiproxy(), rig.kafault()])


def tls(rig, rounds):
    haproxies = [rig.haproxy("HAProxy", True), rig.haproxy("HAProxy tuned", True, **TUNED)]
    direct = Route("Direct, TLS", rig.listener(SECURE), is_tls=True)
    compare(rig, rounds, [direct, *haproxies, rig.kafault(is_tls=True)])


COUNTERS = {
    "System calls": (
        lambda out: ["strace", "-D", "-f", "-c", "-U", "calls", "-o", out],
        r"(\d+) total",
    ),
    "Instructions": (
        lambda out: [
            "valgrind",
            "--tool=cachegrind",
            "--cache-sim=no",
            f"--cachegrind-out-file={out}",
        ],
        r"summary: (\d+)",
    ),
}


def counts(rig, _rounds):
    """What a long run counts beyond a short one, so that the start and the end cancel out."""
    shares = hundred_shares(rig)

    def total(start, counter, connections, requests):
        out, (prefix, pattern) = rig.path(".counts"), COUNTERS[counter]
        rig.prefix = prefix(out)
        route = start()
        rig.prefix = []
        beats = [each.heartbeat() for each in rig.form_group(route.address, shares)]
        rig.load(route, beats, requests, connections=connections, in_flight=connections)
        route.process.popen.send_signal(signal.SIGTERM if route.recording else signal.SIGUSR1)
        route.process.wait()
        return int(re.search(pattern, out.read_text())[1])

    print("\n| Per heartbeat | HAProxy | kafault |\n|---|---|---|")
    for counter, connections in itertools.product(COUNTERS, (1, 100)):
        cells = [
            (total(start, counter, connections, 11_000) - total(start, counter, connections, 1000))
            / 10_000
            for start in (lambda: rig.haproxy("HAProxy"), rig.kafault)
        ]
        print(
            f"| {counter}, {connections} at once |",
            *(f"{each:.1f} |" for each in cells),
            flush=True,
        )


def kafkas_tools(rig, rounds):
    broker = rig.listener(BEHIND_HAPROXY)
    haproxy = rig.haproxy(
        "HAProxy",
        address=broker.replace("127.0.0.1", BEHIND_HAPROXY.advertised_host),
        broker=broker,
    )
    routes = [Route("Direct", rig.broker, bootstrap=rig.broker), haproxy, rig.kafault()]

    def tool(name, *arguments):
        command = [*rig.cluster.java, f"org.apache.kafka.tools.{name}", *map(str, arguments)]
        return subprocess.run(
            command, capture_output=True, text=True, check=True
        ).stdout.splitlines()[-1]

    def measure(route):
        topic = Topic.create(rig.cluster, partitions=1)
        common = (
            "--bootstrap-server",
            route.bootstrap,
            "--topic",
            topic.name,
            "--num-records",
            TOOL_RECORDS,
        )
        sent = tool("ProducerPerformance", *common, "--record-size", 1000, "--throughput", -1)
        read = tool("ConsumerPerformance", *common, "--group", unique("perf"))
        return {
            "kafka-producer-perf-test MB/s": float(re.search(r"([\d.]+) MB/sec", sent)[1]),
            "kafka-consumer-perf-test MB/s": float(read.split(",")[8]),
        }

    print_table(in_turn(rounds, routes, measure), routes)
