"""Keeps the tests' cluster up until interrupted, so that each run need not start its own."""

import os
import signal

from support.clusters import SHARED_CLUSTER, shared_cluster

signal.signal(signal.SIGTERM, signal.default_int_handler)
with shared_cluster():
    print(f"export {SHARED_CLUSTER}={os.environ[SHARED_CLUSTER]}", flush=True)
    signal.pause()
