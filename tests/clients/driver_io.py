"""What the Python drivers share."""

import json
import signal
import sys
import threading
import time

role, options = sys.argv[1], json.loads(sys.argv[2])
stopping = threading.Event()
_printing = threading.Lock()

signal.signal(signal.SIGTERM, lambda *_: stopping.set())


def emit(event, **fields):
    with _printing:
        print(json.dumps({"event": event, "at_ms": time.time_ns() // 10**6, **fields}), flush=True)


def emit_partitions(event, partitions, **fields):
    emit(event, partitions=sorted(each.partition for each in partitions), **fields)


def values():
    for number in range(options["count"]):
        yield number % options["partitions"], f"value-{number}".encode()


def emit_record(event, place, value):
    emit(event, partition=place.partition, offset=place.offset, value=value.decode())


def emit_error(error):
    emit("error", text=repr(error))
