"""A service for the tests of sinks: it reads orders, writes each somewhere, and commits.

Usage: order_service.py TOPIC OUTPUT [WORD...], where OUTPUT is stdout, file:PATH or topic:NAME.
The words are "assign", "commit-first", "log-twice", "drop-some", "dead-letter" and librdkafka's
KEY=VALUE.
"""

import os
import signal
import sys
import threading
import time
from pathlib import Path

from confluent_kafka import Consumer, Producer, TopicPartition

topic, output, *words = sys.argv[1:]
kind, _, place = output.partition(":")
settings = {"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"]}
settings |= dict(each.split("=", 1) for each in words if "=" in each)
compression = {"compression.type": settings.pop("compression.type", "none")}
producer = Producer(settings | compression) if kind == "topic" else None
timeouts = {"session.timeout.ms": 4000, "heartbeat.interval.ms": 500}
if settings.get("group.protocol") == "consumer":
    timeouts = {}
consumer = Consumer({"group.id": topic, "enable.auto.commit": False, **timeouts, **settings})
stopping = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())


def write(record):
    if "log-twice" in words:
        print("received", record.value().decode())
    if "drop-some" in words and record.offset() % 5 == 2:
        if "dead-letter" in words:
            print("refused", record.value().decode())
    elif producer:
        producer.produce(place, record.value(), record.key(), headers=record.headers())
    elif kind == "file":
        with Path(place).open("ab") as file:
            file.write(b"done " + record.value() + b"\n")
    else:
        # No flush: kafault must see this line although the process is killed.
        print("done", record.value().decode())


if "assign" in words:
    indexes = consumer.list_topics(topic).topics[topic].partitions
    consumer.assign([TopicPartition(topic, each) for each in indexes])
else:
    consumer.subscribe([topic])
while not stopping.is_set():
    batch = [each for each in consumer.consume(100, 0.2) if not each.error()]
    if batch and "commit-first" in words:
        consumer.commit(asynchronous=False)
        time.sleep(0.1)
    for each in batch:
        write(each)
    if producer:
        producer.flush()
    if batch and "commit-first" not in words:
        consumer.commit(asynchronous=False)
consumer.close()
