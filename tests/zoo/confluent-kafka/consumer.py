"""Each argument is a setting, as KEY=VALUE."""

import os
import signal
import sys
import threading

from confluent_kafka import Consumer, KafkaException, TopicPartition


def tell(event):
    return lambda _, partitions: print(event, *(each.partition for each in partitions))


def tell_commit(error, partitions):
    for each in partitions:
        if not error and each.offset >= 0:
            print("committed", each.partition, each.offset)


def on_assign(consumer, partitions):
    print("member", consumer.memberid())
    tell("assigned")(consumer, partitions)


def on_revoke(consumer, partitions):
    tell("revoked")(consumer, partitions)
    # Unlike a bare offset, a record is stored with its leader epoch.
    while last_stored:
        consumer.store_offsets(last_stored.popitem()[1])


last_stored = {}
stopping = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())

settings = {
    "bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"],
    "group.id": os.environ["GROUP"],
    "heartbeat.interval.ms": 500,
    "auto.offset.reset": "earliest",
    "on_commit": tell_commit,
    **dict(each.split("=", 1) for each in sys.argv[1:]),
}
consumer = Consumer(settings)
consumer.subscribe(
    [os.environ["TOPIC"]],
    on_assign=on_assign,
    on_revoke=on_revoke,
    on_lost=tell("lost"),
)
while not stopping.is_set():
    record = consumer.poll(0.1)
    if record is None:
        continue
    if record.error():
        print("error", record.error())
        continue
    print("record", record.partition(), record.offset())
    if settings.get("enable.auto.offset.store") == "false":
        next_offset = TopicPartition(record.topic(), record.partition(), record.offset() + 1)
        consumer.store_offsets(offsets=[next_offset])
        last_stored[record.partition()] = record
    if settings.get("enable.auto.commit") == "false":
        try:
            consumer.commit(record, asynchronous=False)
        except KafkaException as error:
            print("error", error)
print("closing")
consumer.close()
