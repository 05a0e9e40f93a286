#!/usr/bin/env python3
"""What the manual calls ./my-consumer, and as ./my-tests, reads a few records and ends."""

import os
import signal
import sys
import threading

from confluent_kafka import Consumer

stopping = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())
consumer = Consumer(
    {"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"], "group.id": os.environ["GROUP"]}
    | {"group.protocol": "classic", "heartbeat.interval.ms": 500, "auto.offset.reset": "earliest"}
)
consumer.subscribe([os.environ["TOPIC"]])
while not stopping.is_set():
    record = consumer.poll(0.1)
    if record is not None and not record.error() and sys.argv[0].endswith("my-tests"):
        stopping.set()
consumer.close()
