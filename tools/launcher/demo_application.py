"""Starts the applications in `kafault demo`, which know nothing of kafault.

"consumers" is Kafka's own producer and three of its consumers, unmodified. "service" and
"fixed-service" are ShippingService.java. Each takes its bootstrap address from the environment.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from kafka_artifacts import broker_libraries, find_java, say
from kafka_cluster import QUICK_START_FLAGS

TOPIC = "orders"
PARTITIONS = 6
CONSUMERS = ("c0", "c1", "c2")
CONSUMER_OPTIONS = (
    *("--topic", TOPIC, "--group-id", "billing", "--session-timeout", "6000"),
    *("--assignment-strategy", "org.apache.kafka.clients.consumer.StickyAssignor"),
    *("--enable-autocommit", "--close-timeout", "1000"),
)


def java_command(java: str) -> list[str]:
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=off"
    return [java, *QUICK_START_FLAGS, quiet, "-cp", f"{broker_libraries()}/*"]


def tool(java: str, name: str, *arguments: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [
            *(*java_command(java), f"org.apache.kafka.tools.{name}"),
            *("--bootstrap-server", os.environ["KAFKA_BOOTSTRAP_SERVERS"], *arguments),
        ],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
    )


def main(role: str = "consumers") -> int:
    java = find_java()
    if role != "consumers":
        source = Path(__file__).with_name("ShippingService.java")
        os.execvp(java, [*java_command(java), str(source), role])
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(1))
    say(f"creating the topic {TOPIC} with {PARTITIONS} partitions")
    creation = ("--create", "--topic", TOPIC, "--partitions", str(PARTITIONS))
    if tool(java, "TopicCommand", *creation).wait() != 0:
        return 1
    say(f"starting a producer and the consumers {', '.join(CONSUMERS)}")
    tool(java, "VerifiableProducer", "--topic", TOPIC, "--throughput", "20")
    with tempfile.TemporaryDirectory(prefix="kafault-demo-") as scratch:
        for name in CONSUMERS:
            config = Path(scratch, name)
            config.write_text(f"client.id={name}\nheartbeat.interval.ms=1000\n")
            tool(java, "VerifiableConsumer", *CONSUMER_OPTIONS, "--consumer.config", str(config))
        os.wait()
    return 1  # none of them should end by itself


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
