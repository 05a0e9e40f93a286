"""One real broker, the ways to it, and the means to load and watch them."""

import contextlib
import dataclasses
import itertools
import json
import os
import shutil
import struct
import subprocess
from pathlib import Path

from kafka_cluster import Cluster, Listener, free_ports
from support import toxiproxy
from support.clusters import Pki
from support.kafault import PROGRAM
from support.routes import node_address
from support.topics import Topic, direct, poll_cluster
from support.waiting import Process
from support.wire import Wire, call, request_frame, split_address

RECORD_BYTES = 1_000_000
HAPROXY = shutil.which("haproxy") or "/usr/sbin/haproxy"
# For Kafka's own tools, which go where the broker tells them.
BEHIND_HAPROXY = Listener("HAPROXY", advertised_host="127.0.0.3")
SECURE = Listener("SECURE", "SSL")
IDLE_SCRIPT = 'require("kafault").rule { api = "DescribeAcls", delay = "1s", optional = true }'
HAPROXY_CONFIG = """
global
    nbthread 1
    maxconn 1000
    {tuning}
defaults
    mode tcp
    timeout connect 5s
    timeout client 1h
    timeout server 1h
listen kafka
    bind {address} {bind}
    server broker {broker} {server}
    {options}
"""
TUNED = {
    "tuning": "tune.bufsize 262144\n    tune.pipesize 1048576",
    "options": "option splice-request\n    option splice-response",
}


@dataclasses.dataclass
class Route:
    name: str
    address: str
    pid: int = 0
    is_tls: bool = False
    bootstrap: str = ""
    recording: Path = None
    process: Process = None


@dataclasses.dataclass
class Result:
    cpu_seconds: float
    seconds: float
    size: float
    median_us: float
    p99_us: float


def cpu_seconds(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir() if pid else ()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def listens(address):
    with contextlib.suppress(OSError), Wire(address):
        return True
    return False


@dataclasses.dataclass
class Member:
    name: str
    identity: dict
    topic: Topic
    partitions: range

    def frame(self, api, version, fields):
        return request_frame(api, version, fields, client_id=self.name)

    def heartbeat(self):
        return self.frame("Heartbeat", 4, self.identity)

    def fetch(self):
        return self.frame("Fetch", 17, self.topic.fetch_fields(self.partitions))


def assignment(topic, partitions):
    name = topic.name.encode()
    layout = f">hih{len(name)}si{len(partitions)}ii"
    return struct.pack(layout, 0, 1, len(name), name, len(partitions), *partitions, -1)


class Rig(contextlib.ExitStack):
    def __init__(self, scratch):
        super().__init__()
        self.scratch = scratch
        self.numbers = itertools.count()
        self.prefix = []  # for each proxy's command

    def __enter__(self):
        source = Path(__file__).with_name("load.c")
        subprocess.run(["cc", "-O2", "-o", self.scratch / "load", source, "-lssl"], check=True)
        self.pki = Pki(self.scratch / "pki")
        settings = {
            "ssl.keystore.type": "PKCS12",
            "ssl.keystore.location": self.pki / "broker.p12",
            "ssl.keystore.password": self.pki.password,
            "group.max.session.timeout.ms": "3600000",
            "group.initial.rebalance.delay.ms": "1000",
            "log.index.size.max.bytes": "65536",
            "log.segment.bytes": str(128 << 20),
            "log.retention.bytes": str(1 << 30),
            "log.retention.check.interval.ms": "10000",
            "log.segment.delete.delay.ms": "0",
        }
        listeners = [SECURE, BEHIND_HAPROXY]
        self.cluster = self.enter_context(
            Cluster(1, settings, jvm_flags=("-Xmx3g",), more_listeners=listeners)
        )
        self.broker = direct(self.cluster.brokers[0])
        self.bulk, self.sink = (Topic.create(self.cluster, partitions=1) for _ in range(2))
        value = os.urandom(RECORD_BYTES)
        call(self.broker, "Produce", 9, **self.bulk.produce_fields(value, acks=-1))
        self.fetch = request_frame("Fetch", 17, self.bulk.fetch_fields())
        self.produce = request_frame("Produce", 9, self.sink.produce_fields(value))
        return self

    def listener(self, listener):
        return f"127.0.0.1:{self.cluster.brokers[0].ports[listener.name]}"

    def path(self, suffix):
        return self.scratch / f"{next(self.numbers)}{suffix}"

    def start(self, command, **options):
        process = Process(command, **options)
        self.callback(process.kill)
        return process

    def haproxy(self, name, is_tls=False, address=None, broker=None, **parts):
        address = address or f"127.0.0.1:{free_ports(1)[0]}"
        parts = {"tuning": "", "options": "", "bind": "", "server": ""} | parts
        if is_tls:
            both = self.path(".pem")
            both.write_text(
                "".join(Path(self.pki / f"proxy.{each}").read_text() for each in ("pem", "key"))
            )
            parts |= {"bind": f"ssl crt {both}", "server": f"ssl ca-file {self.pki / 'ca.pem'}"}
        broker = broker or (self.listener(SECURE) if is_tls else self.broker)
        config = self.path(".cfg")
        config.write_text(HAPROXY_CONFIG.format(address=address, broker=broker, **parts))
        process = self.start([*self.prefix, HAPROXY, "-db", "-f", config])
        poll_cluster(lambda: listens(address), "HAProxy")
        return Route(name, address, process.pid, is_tls, address, process=process)

    def toxiproxy(self):
        api, port = free_ports(2)
        config = self.path(".json")
        address = f"127.0.0.1:{port}"
        config.write_text(
            json.dumps([{"name": "kafka", "listen": address, "upstream": self.broker}])
        )
        command = [
            toxiproxy.program("server"),
            "-host",
            "127.0.0.1",
            "-port",
            api,
            "-config",
            config,
        ]
        process = self.start(command, env=os.environ | {"LOG_LEVEL": "error"})
        poll_cluster(lambda: listens(address), "Toxiproxy")
        return Route("Toxiproxy", address, process.pid)

    def kafault(self, name="kafault", script=IDLE_SCRIPT, is_tls=False, suffix=".jsonl", more=()):
        """As users run it: recording, with a script whose rule is for some other request."""
        path, recording = self.path(".lua"), self.path(suffix)
        path.write_text(script)
        (port,) = free_ports(1)
        options = ["-l", "127.0.0.1:0", "--ports", port, "-r", recording, "-s", path, *more]
        if is_tls:
            options += ["--tls-cert", self.pki / "proxy.pem", "--tls-key", self.pki / "proxy.key"]
            options += ["--upstream-ca", self.pki / "ca.pem"]
        broker = self.listener(SECURE) if is_tls else self.broker
        process = self.start([*self.prefix, PROGRAM, "proxy", "-b", broker, *options])
        bootstrap = process.await_line("listening on").split()[3]
        address = f"127.0.0.1:{port}" if is_tls else node_address(bootstrap, 1)
        return Route(name, address, process.pid, is_tls, bootstrap, recording, process)

    def form_group(self, address, shares, rebalances=1):
        """A real group, with a member for each (topic, partitions), whose sessions last an hour."""
        group = {"GroupId": f"group-{next(self.numbers)}"}
        wires = [self.enter_context(Wire(address, f"member-{n}")) for n in range(len(shares))]

        def join(wire, topic, member_id, number=0):
            name = topic.name.encode()
            # The number is its user data, so that no join passes for a repeat of the last.
            subscription = struct.pack(f">hih{len(name)}sii", 0, 1, len(name), name, 4, number)
            timeouts = {"SessionTimeoutMs": 3600000, "RebalanceTimeoutMs": 600000}
            protocols = {
                "ProtocolType": "consumer",
                "Protocols": [{"Name": "range", "Metadata": subscription}],
            }
            wire.send("JoinGroup", 5, MemberId=member_id, **group, **timeouts, **protocols)

        for wire, (topic, _) in zip(wires, shares, strict=True):
            join(wire, topic, "")
        ids = [wire.receive()["MemberId"] for wire in wires]
        for number in range(rebalances):
            for wire, (topic, _), member_id in zip(wires, shares, ids, strict=True):
                join(wire, topic, member_id, number)
            answers = [wire.receive() for wire in wires]
            given = [
                {"MemberId": i, "Assignment": assignment(*share)}
                for i, share in zip(ids, shares, strict=True)
            ]
            members = []
            for wire, share, answer in zip(wires, shares, answers, strict=True):
                identity = group | {key: answer[key] for key in ("MemberId", "GenerationId")}
                wire.send(
                    "SyncGroup", 3, **identity, Assignments=given if answer["Members"] else []
                )
                members.append(Member(wire.client_id, identity, *share))
            for wire in wires:
                assert wire.receive()["ErrorCode"] == 0
            if number + 1 < rebalances:
                shares = [*shares[1:], shares[0]]
        for wire in wires:
            wire.close()
        return members

    @contextlib.contextmanager
    def loading(self, route, frames, requests, connections=1, in_flight=1, pace_us=0):
        """Opens the connections. The function that it gives sends the requests."""
        path = self.path(".frames")
        path.write_bytes(b"".join(frames))
        words = [split_address(route.address)[1], "tls" if route.is_tls else "plain", path]
        command = [
            self.scratch / "load",
            *map(str, [*words, connections, in_flight, requests, pace_us]),
        ]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as load:
            assert load.stdout.readline() == "ready\n"

            def send():
                before = cpu_seconds(route.pid)
                print(file=load.stdin, flush=True)
                figures = [float(each) for each in load.stdout.readline().split()]
                return Result(cpu_seconds(route.pid) - before, *figures)

            yield send
        path.unlink()

    def load(self, *arguments, **options):
        with self.loading(*arguments, **options) as send:
            return send()
