"""Starts the drivers in tests/clients, and keeps what their own callbacks said."""

import fcntl
import functools
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from kafka_artifacts import KAFKA_VERSION, find_java, release_libraries, resolve
from kafka_cluster import QUICK_START_FLAGS
from support.kafault import ROOT
from support.waiting import Process, until

DRIVERS = ROOT / "tests" / "clients"
BUILT = ROOT / "build" / "clients"
SESSION_MS = 4000


def java(main_class, *more_classpath, release=KAFKA_VERSION):
    classpath = ":".join([*map(str, more_classpath), f"{release_libraries(release)}/*"])
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
    return [find_java(), *QUICK_START_FLAGS, quiet, "-cp", classpath, main_class]


def streams_jars():
    streams = f"org.apache.kafka:kafka-streams:{KAFKA_VERSION}"
    return f"{resolve(f'kafka-streams-{KAFKA_VERSION}', [streams])}/*"


def build_once(name, sources, build):
    """Tests run side by side, and none may rebuild what another is running."""
    BUILT.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256(b"".join(each.read_bytes() for each in sorted(sources))).hexdigest()
    with (BUILT / f"{name}.built").open("a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() != digest:
            build()
            stamp.truncate(0)
            stamp.write(digest)


@functools.cache
def java_classes():
    classpath = f"{release_libraries(KAFKA_VERSION)}/*:{streams_jars()}"
    options = ["-Xlint:all,-path,-classfile,-try", "-Werror", "-proc:none", "-cp", classpath]
    sources = list(DRIVERS.glob("java/*.java"))
    command = ["javac", *options, "-d", BUILT / "java", *sources]
    build_once("java", sources, lambda: subprocess.run(command, check=True))
    return BUILT / "java"


@functools.cache
def java_driver():
    """With an archive of the classes that it loads at its start, which halves that start's cost."""
    jar, listed, archive = (BUILT / f"java-driver.{each}" for each in ("jar", "classes", "jsa"))
    program, *options, main_class = java("Driver", jar, streams_jars())

    def make_archive():
        shutil.move(shutil.make_archive(jar, "zip", java_classes()), jar)
        nowhere = json.dumps({"bootstrap": "127.0.0.1:1", "topic": "t", "group": "g"})
        listing = f"-XX:DumpLoadedClassList={listed}"
        trial = Process([program, listing, *options, main_class, "consume", nowhere])
        trial.await_line("could not be established")
        trial.popen.terminate()
        trial.wait()
        files = (f"-XX:SharedClassListFile={listed}", f"-XX:SharedArchiveFile={archive}")
        subprocess.run([program, "-Xshare:dump", *files, *options], capture_output=True, check=True)

    build_once("java-driver", DRIVERS.glob("java/*.java"), make_archive)
    # Another release of Java does without the archive, and must not say so on standard output.
    return [program, f"-XX:SharedArchiveFile={archive}", "-Xlog:disable", *options, main_class]


def toolchain(library, command, **options):
    """Builds or finds what a client needs. Without it the client is skipped, but never in CI."""
    try:
        subprocess.run(command, check=True, capture_output=True, text=True, **options)
    except (OSError, subprocess.CalledProcessError) as error:
        cause = getattr(error, "stderr", None) or error
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"{library} needs {command[0]}: {cause}"
        )


@functools.cache
def go(library):
    command = ["go", "build", "-buildvcs=false", "-o", BUILT / "go-driver"]
    build_once("go", DRIVERS.glob("go/*"), lambda: toolchain(library, command, cwd=DRIVERS / "go"))
    return [BUILT / "go-driver", library]


@functools.cache
def kafkajs():
    def install():
        shutil.copytree(DRIVERS / "node", BUILT / "node", dirs_exist_ok=True)
        toolchain("kafkajs", ["npm", "install", "--no-audit", "--no-fund"], cwd=BUILT / "node")

    build_once("node", DRIVERS.glob("node/*"), install)
    return ["node", BUILT / "node/driver.js"]


def kcat():
    toolchain("kcat", ["kcat", "-V"])
    return ["env", f"PYTHONPATH={ROOT}/tools/launcher", *python("kcat")]


def python(name):
    return [sys.executable, DRIVERS / f"{name}_driver.py"]


COMMANDS = {
    "java": java_driver,
    "confluent": lambda: python("confluent"),
    "kcat": kcat,
    "kafka-python": lambda: python("kafka_python"),
    "aiokafka": lambda: python("aiokafka"),
    "franz-go": lambda: go("franz-go"),
    "sarama": lambda: go("sarama"),
    "kafka-go": lambda: go("kafka-go"),
    "kafkajs": kafkajs,
}


class Client(Process):
    """One driver process. tests/clients/README.md has its options and its lines."""

    def __init__(self, library, role, prefix=(), **options):
        self.events = []
        takes_commands = {"stdin": subprocess.PIPE} if options.get("consumers") == 0 else {}
        command = [*prefix, *COMMANDS[library](), role, json.dumps(options)]
        super().__init__(command, **takes_commands)

    def take_output(self, line):
        event = json.loads(line)
        self.events.append({**event, "consumer": (self.pid, event.get("consumer", 0))})

    def of_kind(self, *kinds):
        return [event for event in self.events if event["event"] in kinds]

    def records(self, kind="record"):
        return {(each["partition"], each["offset"], each["value"]) for each in self.of_kind(kind)}

    def stop(self):
        self.popen.send_signal(signal.SIGTERM)
        assert self.wait() == 0, self.said


class Consumer:
    """One consumer of a driver process, as its own callbacks tell."""

    def __init__(self, client, index=0, name=None):
        self.client = client
        self.name = name
        self.key = (client.pid, index)

    def of_kind(self, *kinds, after_ms=0):
        events = self.client.of_kind(*kinds)
        return [
            each for each in events if each["consumer"] == self.key and each["at_ms"] > after_ms
        ]

    def tell(self, verb, **fields):
        command = {"do": verb, "consumer": self.key[1], **fields}
        print(json.dumps(command), file=self.client.popen.stdin, flush=True)

    def stop(self, **fields):
        self.tell("stop", **fields)
        until(lambda: self.of_kind("closed"), lambda: f"the close of {describe([self])}")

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


class Fleet:
    """A driver process whose consumers start and stop on command, each with its own client id."""

    def __init__(self, client):
        self.client = client
        self.started = 0

    def start(self, name, settings=(), **options):
        consumer = Consumer(self.client, self.started, name)
        self.started += 1
        consumer.tell("start", settings={"client.id": name, **dict(settings)}, **options)
        return consumer


def await_sharing(consumers, partitions):
    """Waits until the consumers own each partition once, and each has some."""

    def settled():
        owned = sorted(each for consumer in consumers for each in consumer.owned())
        return owned == list(range(partitions)) and all(each.owned() for each in consumers)

    until(settled, lambda: f"sharing by {describe(consumers)}")


def describe(consumers):
    return "".join(
        f"\n{each.owned()} {each.of_kind('error')[-2:]} {each.client.said[-1500:]}"
        for each in consumers
    )


def await_reading(consumers, partitions, after_ms=0):
    """Waits until the consumers share all the partitions, and each reads its own."""

    def settled():
        owned = sorted(each for consumer in consumers for each in consumer.owned())
        return owned == list(range(partitions)) and all(
            consumer.reads_all_it_owns(after_ms) for consumer in consumers
        )

    until(settled, lambda: f"reading by {describe(consumers)}")
