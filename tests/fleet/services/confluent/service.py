"""Usage: service.py NAME REPLICA. Runs the service of that name, with its bug if BUG names it."""

import concurrent.futures
import os
import sys
import time

from batches import Batches, Forwarder, Transactions, next_offsets
from confluent_kafka import TopicPartition

NAME = sys.argv[1]
IS_BROKEN = os.environ.get("BUG") == NAME


class CommitFirst(Batches):
    def process(self, batch):
        if IS_BROKEN:
            self.commit(batch)
        for record in batch:
            time.sleep(0.005)
            self.handle([record])
        if not IS_BROKEN:
            self.commit(batch)


class Pool(Batches):
    pool = concurrent.futures.ThreadPoolExecutor(64)

    def handle(self, batch):
        futures = [self.pool.submit(self.work_on, each) for each in batch]
        if not IS_BROKEN:
            concurrent.futures.wait(futures)

    def work_on(self, record):
        time.sleep(0.2)
        # One write, so that the threads' lines do not mix.
        sys.stdout.write(f"handled {record.value().decode()}\n")


class AutoCommitOfBuffer(Batches):
    """librdkafka stores a record's offset for the next auto-commit as poll() returns it."""

    gather_seconds = 2

    def __init__(self):
        auto_commit = {"enable.auto.commit": True, "auto.commit.interval.ms": 500}
        super().__init__(auto_commit | {"enable.auto.offset.store": IS_BROKEN})

    def commit(self, batch):
        if not IS_BROKEN:
            self.consumer.store_offsets(offsets=next_offsets(batch))


class NoFlushOnRevoke(Batches):
    gather_seconds = 2

    def on_revoke(self):
        if IS_BROKEN and self.batch:
            self.commit(self.batch)
            self.batch.clear()
        self.flush()


class NoFlushOnStop(Batches):
    gather_seconds = 2

    def on_stop(self):
        if IS_BROKEN and self.batch:
            self.commit(self.batch)
            self.batch.clear()
        self.flush()


class ResetToLatest(Batches):
    """Until the first auto-commit, a new owner begins where auto.offset.reset says."""

    gather_seconds = 0

    def __init__(self):
        auto_commit = {"enable.auto.commit": True, "auto.commit.interval.ms": 10000}
        reset = {"auto.offset.reset": "latest" if IS_BROKEN else "earliest"}
        super().__init__(auto_commit | reset | {"enable.auto.offset.store": False})

    def commit(self, batch):
        self.consumer.store_offsets(offsets=next_offsets(batch))


class UnflushedProducer(Forwarder):
    def __init__(self):
        super().__init__({"linger.ms": 1250})

    def handle(self, batch):
        self.send(batch)
        if not IS_BROKEN:
            self.producer.flush()


class UncheckedDelivery(Forwarder):
    """flush() returns once every record has been delivered or has failed."""

    def __init__(self):
        super().__init__({"retries": 0})

    def process(self, batch):
        errors = []
        self.send(batch, on_delivery=lambda error, _: errors.append(error))
        self.producer.flush()
        if any(errors) and not IS_BROKEN:
            self.rewind(batch)
        else:
            self.commit(batch)


class NoIdempotence(Forwarder):
    def __init__(self):
        super().__init__({"enable.idempotence": not IS_BROKEN})


class AbortWithoutRewind(Transactions):
    def rewind(self, batch):
        if not IS_BROKEN:
            super().rewind(batch)


class OffsetsOutsideTransaction(Transactions):
    def commit(self, batch):
        if IS_BROKEN:
            self.producer.commit_transaction()
            Batches.commit(self, batch)
        else:
            super().commit(batch)


class OffByOne(Transactions):
    """The offset to commit is that of the next record, not of the last one handled."""

    def commit_offsets(self, offsets):
        if IS_BROKEN:
            offsets = [
                TopicPartition(each.topic, each.partition, each.offset - 1) for each in offsets
            ]
        super().commit_offsets(offsets)


def open_database():
    # Only two of the services pay for this import.
    import psycopg

    return psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)


INSERT = "insert into orders values (%(order)s)"
INSERT_IF_NEW = (
    "insert into orders select %(order)s"
    " where not exists (select from orders where body = %(order)s)"
)


class PlainInsert(Batches):
    def __init__(self):
        super().__init__()
        self.database = open_database()

    def handle(self, batch):
        for record in batch:
            statement = INSERT if IS_BROKEN else INSERT_IF_NEW
            self.database.execute(statement, {"order": record.value().decode()})


class DualWrite(Forwarder):
    """Writes a row as each order comes, and its event with the batch."""

    gather_seconds = 2

    def __init__(self):
        super().__init__()
        self.database = open_database()
        self.known = set()

    def receive(self, record):
        super().receive(record)
        if not self.database.execute(INSERT_IF_NEW, {"order": record.value().decode()}).rowcount:
            self.known.add(record.value())

    def handle(self, batch):
        if IS_BROKEN:
            # A row does not prove that its event was sent.
            batch = [each for each in batch if each.value() not in self.known]
        super().handle(batch)


SERVICES = {
    "commit-first": CommitFirst,
    "pool": Pool,
    "auto-commit-of-buffer": AutoCommitOfBuffer,
    "no-flush-on-revoke": NoFlushOnRevoke,
    "no-flush-on-stop": NoFlushOnStop,
    "reset-to-latest": ResetToLatest,
    "unflushed-producer": UnflushedProducer,
    "unchecked-delivery": UncheckedDelivery,
    "no-idempotence": NoIdempotence,
    "abort-without-rewind": AbortWithoutRewind,
    "offsets-outside-transaction": OffsetsOutsideTransaction,
    "off-by-one": OffByOne,
    "plain-insert": PlainInsert,
    "dual-write": DualWrite,
}
SERVICES[NAME]().run()
