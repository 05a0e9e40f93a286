"""A throwaway Apache Kafka cluster in KRaft mode, on free loopback ports."""

from __future__ import annotations

import base64
import contextlib
import ctypes
import random
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kafka_artifacts import LaunchError, broker_libraries, find_java
from quick_start import QuickStart

HOST = "127.0.0.1"
CONTROLLER_ID = 1
START_SECONDS = 180
POLL_SECONDS = 0.05
# Below the kernel's ephemeral range, so that no outgoing connection takes a port
# between our choosing it and the broker's binding it.
PORT_RANGE = (20000, 32000)
QUICK_START_FLAGS = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")
PR_SET_PDEATHSIG = 1
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

SETTINGS = {
    "group.initial.rebalance.delay.ms": "0",
    "group.min.session.timeout.ms": "1000",
    "broker.heartbeat.interval.ms": "250",
    **{
        f"group.{protocol}.{name}": value
        for protocol in ("consumer", "share", "streams")
        for name, value in (
            ("min.session.timeout.ms", "2000"),
            ("session.timeout.ms", "6000"),
            ("min.heartbeat.interval.ms", "200"),
            ("heartbeat.interval.ms", "500"),
        )
    },
    "group.streams.initial.rebalance.delay.ms": "0",
    "group.streams.min.task.offset.interval.ms": "1000",
    "group.share.min.record.lock.duration.ms": "1000",
    "offsets.topic.num.partitions": "3",
    "transaction.state.log.num.partitions": "3",
    "transaction.state.log.min.isr": "1",
    "share.coordinator.state.topic.num.partitions": "3",
    "share.coordinator.state.topic.min.isr": "1",
    "replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector",
    "log.cleaner.dedupe.buffer.size": str(8 << 20),
    "num.network.threads": "2",
    "num.io.threads": "4",
}
REPLICATED_TOPICS = ("offsets.topic", "transaction.state.log", "share.coordinator.state.topic")


def free_ports(count: int) -> list[int]:
    ports: list[int] = []
    for port in random.SystemRandom().sample(range(*PORT_RANGE), 1000):
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
        ports.append(port)
        if len(ports) == count:
            return ports
    raise LaunchError(f"found no {count} free ports between {PORT_RANGE[0]} and {PORT_RANGE[1]}")


@contextlib.contextmanager
def stop_signals_held() -> Iterator[None]:
    """Keeps them from coming between making a file or process and noting it for the clean-up.

    A thread started in the block never takes them.
    """
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def random_id() -> str:
    """One that began with "-" would be read as an option."""
    return "k" + base64.urlsafe_b64encode(uuid.uuid4().bytes).decode()[1:22]


def die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def prepare_broker_process() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    die_with_parent()


def ask(port: int, api_key: int, version: int, body: bytes) -> bytes:
    """One Kafka call. Returns the response's body, or nothing if the broker does not answer."""
    request = struct.pack(">hhih", api_key, version, 0, -1) + body
    try:
        with socket.create_connection((HOST, port), timeout=5) as connection:
            connection.sendall(struct.pack(">i", len(request)) + request)
            with connection.makefile("rb") as reply:
                return reply.read(int.from_bytes(reply.read(4), "big"))[4:]
    except OSError:
        return b""


def brokers_listed_by(port: int) -> int:
    metadata_for_no_topics = ask(port, 3, 1, struct.pack(">i", 0))
    return int.from_bytes(metadata_for_no_topics[:4], "big")


def coordinates_groups(port: int) -> bool:
    """The first FindCoordinator creates the offsets topic, which clients would wait for."""
    return ask(port, 10, 0, struct.pack(">h", 7) + b"kafault")[:2] == b"\0\0"


@dataclass(frozen=True)
class Listener:
    name: str
    protocol: str = "PLAINTEXT"
    advertised_host: str = HOST


PLAINTEXT = Listener("PLAINTEXT")


@dataclass
class Broker:
    id: int
    ports: dict[str, int]  # by listener
    rack: str
    directory: Path
    process: subprocess.Popen[bytes] | None = None

    @property
    def port(self) -> int:
        return self.ports[PLAINTEXT.name]

    @property
    def config(self) -> Path:
        return self.directory / "server.properties"

    @property
    def log(self) -> Path:
        return self.directory / "server.log"

    @property
    def class_list(self) -> Path:
        return self.directory / "classes.txt"

    def failure(self) -> LaunchError:
        lines = self.log.read_text(errors="replace").splitlines()
        telling = [line for line in lines if "Exception" in line or "Error" in line] or lines
        cause = telling[-1].strip() if telling else "it printed nothing"
        return LaunchError(f"local broker {self.id} did not start: {cause}")


class Cluster:
    """Use as a context manager: leaving it ends the brokers and removes their data."""

    def __init__(
        self,
        size: int,
        settings: Mapping[str, str] | None = None,
        jvm_flags: Sequence[str] = QUICK_START_FLAGS,
        libraries: Path | None = None,
        more_listeners: Sequence[Listener] = (),
        plugins: Sequence[Path] = (),
    ) -> None:
        java = find_java()
        self.libraries = libraries or broker_libraries()
        jars = sorted(self.libraries.glob("*.jar"))
        self.java = [java, *jvm_flags, "-cp", ":".join(map(str, [*jars, *plugins]))]
        self.archiver = [java, "-cp", ":".join(map(str, jars))]
        self.quick_start = QuickStart(java, self.libraries)
        self.size = size
        self.settings = dict(settings or {})
        self.listeners = [PLAINTEXT, *more_listeners]
        self.brokers: list[Broker] = []
        self.directory: Path | None = None

    @property
    def bootstrap(self) -> str:
        return ",".join(f"{HOST}:{broker.port}" for broker in self.brokers)

    def __enter__(self) -> Cluster:
        try:
            with stop_signals_held():
                self.directory = Path(tempfile.mkdtemp(prefix="kafault-cluster-"))
            self._start(self.directory)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with stop_signals_held():
            for broker in self.brokers:
                self.stop_broker(broker, signal.SIGKILL)
            self.quick_start.end_archive()
            if self.directory is not None:
                shutil.rmtree(self.directory, ignore_errors=True)

    def stop_broker(self, broker: Broker, how: signal.Signals = signal.SIGTERM) -> None:
        process, broker.process = broker.process, None
        if process is not None:
            process.send_signal(how)
            process.wait()

    def start_broker(self, broker: Broker) -> None:
        flags = self.quick_start.jvm_flags(broker.class_list)
        self._spawn(broker, *flags, "kafka.Kafka", str(broker.config))

    def is_ready(self) -> bool:
        are_listed = all(brokers_listed_by(broker.port) == self.size for broker in self.brokers)
        return are_listed and coordinates_groups(self.brokers[0].port)

    def await_ready(self) -> None:
        self.wait_until(self.is_ready)

    def wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not condition():
            for broker in self.brokers:
                if (process := broker.process) is not None and process.poll() is not None:
                    raise broker.failure()
            if time.monotonic() > deadline:
                raise LaunchError(f"the local cluster was not ready after {START_SECONDS}s")
            time.sleep(POLL_SECONDS)

    def _start(self, directory: Path) -> None:
        controller_port, *ports = free_ports(self.size * len(self.listeners) + 1)
        cluster_id = random_id()
        for node in range(1, self.size + 1):
            own_ports = {listener.name: ports.pop() for listener in self.listeners}
            broker = Broker(node, own_ports, f"az-{(node - 1) % 3 + 1}", directory / str(node))
            self.brokers.append(broker)
            self._configure(broker, controller_port)
            self._format(broker, cluster_id)
            self.start_broker(broker)
        self.await_ready()
        with stop_signals_held():
            own_list = self.brokers[0].class_list
            self.quick_start.begin_archive(self.archiver, own_list, prepare_broker_process)

    def _format(self, broker: Broker, cluster_id: str) -> None:
        role = "controller" if broker.id == CONTROLLER_ID else "broker"
        data = broker.directory / "data"
        if not self.quick_start.restore(role, data):
            arguments = ("format", "-t", cluster_id, "-c", str(broker.config))
            self._spawn(broker, "kafka.tools.StorageTool", *arguments)
            if broker.process is None or broker.process.wait() != 0:
                raise broker.failure()
            with stop_signals_held():
                self.quick_start.keep(data, role)
        ids = f"cluster.id={cluster_id}\nnode.id={broker.id}\ndirectory.id={random_id()}\n"
        (data / "meta.properties").write_text(f"version=1\n{ids}")

    def _configure(self, broker: Broker, controller_port: int) -> None:
        bound = [f"{each.name}://{HOST}:{broker.ports[each.name]}" for each in self.listeners]
        advertised = [
            f"{each.name}://{each.advertised_host}:{broker.ports[each.name]}"
            for each in self.listeners
        ]
        protocols = [f"{each.name}:{each.protocol}" for each in self.listeners]
        controls = broker.id == CONTROLLER_ID
        controller = f",CONTROLLER://{HOST}:{controller_port}" if controls else ""
        settings = {
            "node.id": str(broker.id),
            "process.roles": "broker,controller" if controls else "broker",
            "controller.quorum.voters": f"{CONTROLLER_ID}@{HOST}:{controller_port}",
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join(bound) + controller,
            "advertised.listeners": ",".join(advertised),
            "listener.security.protocol.map": ",".join([*protocols, "CONTROLLER:PLAINTEXT"]),
            "broker.rack": broker.rack,
            "log.dirs": "data",
            **{f"{name}.replication.factor": str(min(self.size, 3)) for name in REPLICATED_TOPICS},
            **SETTINGS,
            **self.settings,
        }
        broker.directory.mkdir()
        broker.config.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))

    def _spawn(self, broker: Broker, *arguments: str) -> None:
        # Compression libraries unpack themselves into java.io.tmpdir and stay there when killed.
        memory_and_scratch = ["-Xmx1g", f"-Djava.io.tmpdir={broker.directory}"]
        with stop_signals_held(), broker.log.open("ab") as log:
            broker.process = subprocess.Popen(
                [*self.java, *memory_and_scratch, *arguments],
                cwd=broker.directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                preexec_fn=prepare_broker_process,
            )
