"""Starts the drivers in tests/clients, and keeps what their own callbacks said."""

import functools
import json
import signal
import subprocess
import sys

from kafka_artifacts import KAFKA_VERSION, find_java, release_libraries
from kafka_cluster import QUICK_START_FLAGS
from support.kafault import ROOT
from support.waiting import Process, until

DRIVERS = ROOT / "tests" / "clients"
BUILT = ROOT / "build" / "clients"
SESSION_MS = 4000


def java(main_class, *more_classpath):
    classpath = ":".join([*map(str, more_classpath), f"{release_libraries(KAFKA_VERSION)}/*"])
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
    return [find_java(), *QUICK_START_FLAGS, quiet, "-cp", classpath, main_class]


@functools.cache
def java_classes():
    classpath = f"{release_libraries(KAFKA_VERSION)}/*"
    options = ["-Xlint:all,-path,-classfile,-try", "-Werror", "-proc:none", "-cp", classpath]
    sources = DRIVERS.glob("java/*.java")
    subprocess.run(["javac", *options, "-d", BUILT / "java", *sources], check=True)
    return BUILT / "java"


COMMANDS = {
    "java": lambda: java("Driver", java_classes()),
    "confluent": lambda: [sys.executable, DRIVERS / "confluent_driver.py"],
}


class Client(Process):
    """One driver process. tests/clients/README.md has its options and its lines."""

    def __init__(self, library, role, **options):
        self.events = []
        super().__init__([*COMMANDS[library](), role, json.dumps(options)])

    def take_output(self, line):
        event = json.loads(line)
        self.events.append({**event, "consumer": (self.pid, event.get("consumer", 0))})

    def of_kind(self, *kinds):
        return [event for event in self.events if event["event"] in kinds]

    def stop(self):
        self.popen.send_signal(signal.SIGTERM)
        assert self.wait() == 0, self.said


class Consumer:
    """One consumer of a driver process, as its own callbacks tell."""

    def __init__(self, client, index=0):
        self.client = client
        self.key = (client.pid, index)

    def of_kind(self, *kinds, after_ms=0):
        events = self.client.of_kind(*kinds)
        return [
            each for each in events if each["consumer"] == self.key and each["at_ms"] > after_ms
        ]

    def owned(self, at_ms=float("inf")):
        owned = set()
        for event in self.of_kind("assigned", "revoked", "lost"):
            if event["at_ms"] <= at_ms:
                change = owned.union if event["event"] == "assigned" else owned.difference
                owned = change(event["partitions"])
        return owned

    def reads_all_it_owns(self, after_ms=0):
        since_ms = max(
            [after_ms]
            + [each["at_ms"] - 1 for each in self.of_kind("assigned") if each["partitions"]]
        )
        read = {each["partition"] for each in self.of_kind("record", after_ms=since_ms)}
        return bool(self.owned()) and self.owned() <= read


def await_reading(consumers, partitions, after_ms=0):
    """Waits until the consumers share all the partitions, and each reads its own."""

    def settled():
        owned = sorted(each for consumer in consumers for each in consumer.owned())
        return owned == list(range(partitions)) and all(
            consumer.reads_all_it_owns(after_ms) for consumer in consumers
        )

    def state():
        return "reading by " + "".join(f"\n{c.owned()} {c.client.said[-1500:]}" for c in consumers)

    until(settled, state)
