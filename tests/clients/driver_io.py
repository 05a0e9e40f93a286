"""What the Python drivers share."""

import json
import os
import queue
import signal
import sys
import threading
import time

role, options = sys.argv[1], json.loads(sys.argv[2])
stopping = threading.Event()
_printing = threading.Lock()

signal.signal(signal.SIGTERM, lambda *_: stopping.set())


def await_stop():
    """Just after a SIGCONT another thread may take the signal, which does not wake this one."""
    while not stopping.wait(0.1):
        pass


def emit(event, **fields):
    with _printing:
        line = {"event": event, "at_ms": time.time_ns() // 10**6, "pid": os.getpid(), **fields}
        # One write, since several processes may share the pipe.
        sys.stdout.write(json.dumps(line) + "\n")
        sys.stdout.flush()


def emit_partitions(event, partitions, **fields):
    emit(event, partitions=sorted(each.partition for each in partitions), **fields)


def run_consumers(consume):
    """Calls consume(index, options, commands) on a thread for each consumer."""
    queues = {}

    def run(index, own_options):
        consume(index, own_options, queues[index])
        emit("closed", consumer=index)

    def start(index, own_options):
        queues[index] = queue.SimpleQueue()
        threading.Thread(target=run, args=(index, own_options), daemon=False).start()

    def read_commands():
        for command in map(json.loads, sys.stdin):
            if command["do"] == "start":
                start(command["consumer"], options | command)
            else:
                queues[command["consumer"]].put(command)

    for index in range(options.get("consumers", 1)):
        start(index, options)
    if not queues:
        threading.Thread(target=read_commands, daemon=True).start()
    await_stop()
    for commands in queues.values():
        commands.put({"do": "stop"})


def values():
    for number in range(options["count"]):
        yield number % options["partitions"], f"value-{number}".encode()


def emit_record(event, place, value):
    emit(event, partition=place.partition, offset=place.offset, value=value.decode())


def emit_error(error):
    emit("error", text=repr(error))
