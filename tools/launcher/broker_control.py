"""Stops real brokers and changes their topics, for whoever connects to a Unix socket.

A connection carries one line: "stop ID", "kill ID", "move TOPIC [PARTITION]" or "grow TOPIC". A
broker stays down until the other side stops writing, so it comes back even if that process is
killed. The answer, once all is done, is "ok" or the cause of a failure.
"""

from __future__ import annotations

import contextlib
import queue
import signal
import socket
import socketserver
import threading
from collections import Counter
from concurrent.futures import Future
from pathlib import Path

from kafka_artifacts import LaunchError
from kafka_cluster import Broker, Cluster, stop_signals_held
from partition_leaders import add_partition, are_in_sync, move_leaders

SIGNALS = {"stop": signal.SIGTERM, "kill": signal.SIGKILL}


class Request(socketserver.StreamRequestHandler):
    server: BrokerControl

    def handle(self) -> None:
        answer = "ok"
        try:
            self.obey(*self.rfile.readline().decode().split())
        except (LaunchError, OSError) as error:
            answer = str(error)
        with contextlib.suppress(OSError):
            self.wfile.write(f"{answer}\n".encode())

    def obey(self, verb: str, subject: str, partition: str | None = None) -> None:
        cluster = self.server.cluster
        if verb == "move":
            move_leaders(cluster, subject, None if partition is None else int(partition))
            return
        if verb == "grow":
            add_partition(cluster, subject)
            return
        broker = cluster.brokers[int(subject) - 1]
        self.server.hold_down(broker, SIGNALS[verb])
        with contextlib.suppress(OSError):
            self.rfile.read()
        self.server.let_up(broker)


class BrokerControl(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    block_on_close = False
    request_queue_size = socket.SOMAXCONN

    def __init__(self, cluster: Cluster, path: Path) -> None:
        super().__init__(str(path), Request)
        self.cluster = cluster
        self.holders: Counter[int] = Counter()
        self.locks = {broker.id: threading.Lock() for broker in cluster.brokers}
        self.to_start: queue.Queue[tuple[Broker, Future[None]]] = queue.Queue()

    def hold_down(self, broker: Broker, how: signal.Signals) -> None:
        with self.locks[broker.id]:
            self.holders[broker.id] += 1
            self.cluster.stop_broker(broker, how)

    def let_up(self, broker: Broker) -> None:
        with self.locks[broker.id]:
            self.holders[broker.id] -= 1
            if not self.holders[broker.id]:
                started: Future[None] = Future()
                self.to_start.put((broker, started))
                started.result()
        # With another broker down, whoever holds that one waits for the cluster.
        self.cluster.wait_until(
            lambda: (
                self.holders.total() > 0 or (self.cluster.is_ready() and are_in_sync(self.cluster))
            )
        )

    def run(self) -> None:
        """Call it on the main thread: a broker is killed when the thread that started it ends."""
        with stop_signals_held():
            threading.Thread(target=self.serve_forever, daemon=True).start()
        while True:
            broker, started = self.to_start.get()
            self.cluster.start_broker(broker)
            started.set_result(None)
