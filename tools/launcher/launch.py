"""Runs a local cluster for as long as standard input stays open.

Once the cluster is ready, it prints a line with the bootstrap addresses and the path of the
socket that broker_control.py serves. Tying its life to a pipe removes the cluster even when
the program that asked for it is killed outright.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import sys
import tempfile
import threading
from pathlib import Path

from broker_control import BrokerControl
from kafka_artifacts import LaunchError, say
from kafka_cluster import STOP_SIGNALS, Cluster, stop_signals_held


def stop(*_: object) -> None:
    # A second signal must not cut the clean-up short.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise SystemExit(0)


def stop_when_input_closes(main_thread: int) -> None:
    with contextlib.suppress(OSError):
        while os.read(sys.stdin.fileno(), 4096):
            pass
    signal.pthread_kill(main_thread, signal.SIGTERM)


def socket_parent() -> str:
    """The path of a Unix socket has room for only about 100 bytes."""
    usual = tempfile.gettempdir()
    return usual if len(usual.encode()) < 70 else "/tmp"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("brokers", type=int)
    size = parser.parse_args().brokers
    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    with stop_signals_held():
        threading.Thread(
            target=stop_when_input_closes, args=(threading.get_ident(),), daemon=True
        ).start()
    try:
        cluster = Cluster(size, {"default.replication.factor": str(min(size, 3))})
        say(f"starting {size} local Kafka broker{'' if size == 1 else 's'}")
        with cluster, tempfile.TemporaryDirectory(prefix="kafault-", dir=socket_parent()) as place:
            path = Path(place, "control")
            control = BrokerControl(cluster, path)
            print(cluster.bootstrap, path, flush=True)
            control.run()
    except (LaunchError, OSError) as error:
        say(str(error))
    return 2


if __name__ == "__main__":
    sys.exit(main())
