"""A consumer on librdkafka that makes the mistakes that its one JSON argument asks for."""

import json
import os
import signal
import sys
import threading
import time

from confluent_kafka import Consumer, Producer, TopicPartition

options = json.loads(sys.argv[1])
stopping = threading.Event()
if options.get("closes", True):
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())


def say(*words):
    print(*words, flush=True)


def on_commit(error, _):
    say("refused" if error else "committed")


def on_throttle(event):
    say("throttled" if event.throttle_time >= 1 else "slowed")


settings = options["settings"] | {"error_cb": lambda error: say("error", error.name())}
consumer = Consumer(settings | {"on_commit": on_commit, "throttle_cb": on_throttle})
consumer.subscribe(
    options["topics"],
    on_assign=lambda _, partitions: say("assigned", len(partitions)),
    on_revoke=lambda _, gone: stopping.wait(options.get("revoke_s", 0) if gone else 0),
)
if "transacts" in options:
    names = {"transactional.id": settings["group.id"]}
    producer = Producer({"bootstrap.servers": settings["bootstrap.servers"]} | names)
    producer.init_transactions()
    # One that has not joined knows only the group's id.
    source = consumer if options["transacts"] == "as-member" else Consumer(settings)

handled = 0
while not stopping.is_set():
    record = consumer.poll(0.1)
    if record is None or record.error():
        say("idle" if record is None else f"error {record.error().name()}")
        continue
    if (record.partition(), record.offset()) == (0, options.get("poison")):
        os.kill(os.getpid(), signal.SIGKILL)
    handled += 1
    if handled in options.get("slow_records", ()):
        time.sleep(options["slow_s"])
    if "transacts" in options:
        producer.begin_transaction()
        after = TopicPartition(record.topic(), record.partition(), record.offset() + 1)
        producer.send_offsets_to_transaction([after], source.consumer_group_metadata())
        producer.commit_transaction()
    elif options.get("commits_each"):
        consumer.commit(record, asynchronous=False)
    say("record")
consumer.close()
