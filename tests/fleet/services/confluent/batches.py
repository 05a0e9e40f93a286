"""A correct consumer that gathers records, handles them, and then commits."""

import os
import signal
import sys
import threading
import time

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

CLUSTER = {"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"]}
SHORT_TIMEOUTS = {"session.timeout.ms": 6000, "heartbeat.interval.ms": 500}


def next_offsets(batch):
    last = {(each.topic(), each.partition()): each.offset() for each in batch}
    return [TopicPartition(*partition, offset + 1) for partition, offset in last.items()]


class Batches:
    gather_seconds = 0.5

    def __init__(self, settings=()):
        self.batch = []
        self.due = 0
        self.consumer = Consumer(
            CLUSTER
            | {"group.id": os.environ["GROUP"], "auto.offset.reset": "earliest"}
            | {"enable.auto.commit": False}
            | (SHORT_TIMEOUTS if "SHORT_TIMEOUTS" in os.environ else {})
            | dict(settings)
        )

    def run(self):
        stopping = threading.Event()
        signal.signal(signal.SIGTERM, lambda *_: stopping.set())
        self.consumer.subscribe(
            [os.environ["TOPIC"]],
            on_revoke=lambda *_: self.on_revoke(),
            on_lost=lambda *_: self.batch.clear(),
        )
        while not stopping.is_set():
            record = self.consumer.poll(0.05)
            if record is not None and record.error():
                print(record.error(), file=sys.stderr)
            elif record is not None:
                self.receive(record)
            if time.monotonic() >= self.due:
                self.flush()
        self.on_stop()
        self.consumer.close()

    def receive(self, record):
        if not self.batch:
            self.due = time.monotonic() + self.gather_seconds
        self.batch.append(record)

    def flush(self):
        batch, self.batch = self.batch, []
        if batch:
            self.process(batch)

    def on_revoke(self):
        self.flush()

    def on_stop(self):
        self.flush()

    def process(self, batch):
        self.handle(batch)
        self.commit(batch)

    def handle(self, batch):
        for record in batch:
            print("handled", record.value().decode())

    def commit(self, batch):
        try:
            self.consumer.commit(offsets=next_offsets(batch), asynchronous=False)
        except KafkaException as error:
            print(error, file=sys.stderr)

    def rewind(self, batch):
        first = {(each.topic(), each.partition()): each.offset() for each in reversed(batch)}
        for each in self.consumer.assignment():
            if (offset := first.get((each.topic, each.partition))) is not None:
                self.consumer.seek(TopicPartition(each.topic, each.partition, offset))


class Forwarder(Batches):
    """Handles a record by producing it."""

    def __init__(self, producer_settings=()):
        super().__init__()
        self.producer = Producer(CLUSTER | dict(producer_settings))

    def send(self, batch, **options):
        for record in batch:
            self.producer.produce(os.environ["OUTPUT"], record.value(), record.key(), **options)

    def handle(self, batch):
        self.send(batch)
        self.producer.flush()

    def on_stop(self):
        self.flush()
        self.producer.flush()


class Transactions(Forwarder):
    """Produces and commits in one transaction. The program's last argument names its replica."""

    def __init__(self):
        name = f"{os.environ['GROUP']}-{sys.argv[-1]}"
        super().__init__({"transactional.id": name, "transaction.timeout.ms": 15000})
        self.producer.init_transactions()

    def process(self, batch):
        try:
            self.producer.begin_transaction()
            self.handle(batch)
            self.commit(batch)
        except KafkaException as error:
            if not error.args[0].txn_requires_abort():
                raise
            print(error, file=sys.stderr)
            self.producer.abort_transaction()
            self.rewind(batch)

    def commit(self, batch):
        self.commit_offsets(next_offsets(batch))

    def commit_offsets(self, offsets):
        self.producer.send_offsets_to_transaction(offsets, self.consumer.consumer_group_metadata())
        self.producer.commit_transaction()
