"""Runs a consumer, and a second copy once the first has a record. Their output is merged.

With SECOND_TOPIC the second reads that topic, which grows once it has a record.
"""

import os
import signal
import subprocess
import sys
import threading

from confluent_kafka.admin import AdminClient, NewPartitions

SECOND = "second:"
GROWN_PARTITIONS = 8
output_lock = threading.Lock()


def relay(consumer, *prefix):
    for line in consumer.stdout:
        with output_lock:
            print(*prefix, line, end="", flush=True)
        yield line


def drain(lines):
    for _ in lines:
        pass


def has_record(lines):
    return any(line.startswith("record") for line in lines)


def start(topic):
    environment = os.environ | {"TOPIC": topic}
    return subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, text=True, env=environment)


def follow_second(lines):
    if "SECOND_TOPIC" in os.environ and has_record(lines):
        admin = AdminClient({"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"]})
        growth = NewPartitions(os.environ["SECOND_TOPIC"], GROWN_PARTITIONS)
        admin.create_partitions([growth])[growth.topic].result()
    drain(lines)


def main():
    # The consumers get the signal too, and this outlives them to pass on their last lines.
    signal.signal(signal.SIGTERM, lambda *_: None)
    first = start(os.environ["TOPIC"])
    lines = relay(first)
    if not has_record(lines):
        return first.wait()
    second = start(os.environ.get("SECOND_TOPIC", os.environ["TOPIC"]))
    threading.Thread(target=follow_second, args=[relay(second, SECOND)]).start()
    drain(lines)
    statuses = first.wait(), second.wait()
    return statuses[0] or statuses[1]


if __name__ == "__main__":
    sys.exit(main())
