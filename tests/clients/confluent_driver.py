import contextlib
import functools

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    KafkaException,
    Producer,
    TopicPartition,
)
from driver_io import emit, emit_partitions, options, role, run_consumers, stopping, values

ASSIGNORS = {"range": "range", "cooperative": "cooperative-sticky"}


def emit_message(event, message, **fields):
    if message.error():
        emit("error", text=str(message.error()), **fields)
    else:
        place = {"partition": message.partition(), "offset": message.offset()}
        emit(event, **place, value=message.value().decode(), **fields)


def group_settings(own):
    assignor = own.get("assignor", "range")
    if assignor == "server":
        return {"group.protocol": "consumer"}
    timeouts = {"session.timeout.ms": own["session_ms"]} if "session_ms" in own else {}
    return {
        "partition.assignment.strategy": ASSIGNORS[assignor],
        "heartbeat.interval.ms": 300,
        **timeouts,
    }


def misassign(consumer, mistake, partitions, ever_had):
    ever_had.update(each.partition for each in partitions)
    topic = options["topic"]
    if mistake == "hoard":
        consumer.assign([TopicPartition(topic, each) for each in ever_had])
    elif mistake:
        offset = {"skip": OFFSET_END, "rewind": OFFSET_BEGINNING}[mistake]
        consumer.assign([TopicPartition(topic, each.partition, offset) for each in partitions])


def obey(consumer, command, subscribe):
    places = [
        TopicPartition(options["topic"], each, command.get("offset", 0))
        for each in command.get("partitions", ())
    ]
    {
        "stall": lambda: stopping.wait(command["ms"] / 1000),
        "subscribe": lambda: subscribe(command["topics"]),
        "pause": lambda: consumer.pause(places),
        "commit": lambda: consumer.commit(offsets=places, asynchronous=False),
    }[command["do"]]()


class Copier:
    """Exactly-once processing: the output and the input's offset share a transaction."""

    def __init__(self, own, consumer, index):
        self.output, self.consumer, self.index = own["output"], consumer, index
        settings = {"transactional.id": f"{own['group']}-{index}", "linger.ms": 0}
        self.producer = Producer({"bootstrap.servers": own["bootstrap"], **settings})
        self.producer.init_transactions()

    def copy(self, message):
        last = {}
        batch = [message, *(each for each in self.consumer.consume(500, 0) if not each.error())]
        self.producer.begin_transaction()
        for each in batch:
            self.producer.produce(self.output, f"{each.partition()}:{each.offset()}", partition=0)
            last[each.partition()] = each
        self.producer.flush()
        offsets = [TopicPartition(e.topic(), e.partition(), e.offset() + 1) for e in last.values()]
        try:
            self.producer.send_offsets_to_transaction(
                offsets, self.consumer.consumer_group_metadata()
            )
            self.producer.commit_transaction()
        except KafkaException as error:
            emit("error", text=str(error), consumer=self.index)
            self.producer.abort_transaction()
            self.rewind(batch)

    def rewind(self, batch):
        for each in reversed(batch):
            # It may have lost the partition by now.
            with contextlib.suppress(KafkaException):
                self.consumer.seek(TopicPartition(each.topic(), each.partition(), each.offset()))


def consume(index, own, commands):
    consumer = Consumer(
        {
            "bootstrap.servers": own["bootstrap"],
            "group.id": own["group"],
            "auto.offset.reset": "earliest",
            "auto.commit.interval.ms": 300,
            "enable.auto.commit": "output" not in own,
            "fetch.wait.max.ms": 100,
            "reconnect.backoff.max.ms": 500,
            "error_cb": lambda error: emit("error", text=str(error), consumer=index),
            **group_settings(own),
            **own.get("settings", {}),
        }
    )
    ever_had = set()
    copier = Copier(own, consumer, index) if "output" in own else None

    def callback(event, _consumer, partitions):
        emit_partitions(event, partitions, consumer=index)
        if event == "assigned":
            misassign(consumer, own.get("mistake"), partitions, ever_had)

    subscribe = functools.partial(
        consumer.subscribe,
        on_assign=functools.partial(callback, "assigned"),
        on_revoke=functools.partial(callback, "revoked"),
        on_lost=functools.partial(callback, "lost"),
    )
    subscribe([f"^{own['pattern']}" if "pattern" in own else own["topic"]])
    while (command := {} if commands.empty() else commands.get()).get("do") != "stop":
        if command:
            obey(consumer, command, subscribe)
        if (message := consumer.poll(0.05)) is not None:
            emit_message("record", message, consumer=index)
            if copier and not message.error():
                copier.copy(message)
            if own.get("commit_each") and not message.error():
                commit(consumer, message, index)
    consumer.close()


def commit(consumer, message, index):
    try:
        consumer.commit(message, asynchronous=False)
    except KafkaException as error:
        emit("error", text=str(error), consumer=index)


def produce():
    settings = options.get("settings", {})
    producer = Producer({"bootstrap.servers": options["bootstrap"], **settings})
    if "transactional.id" in settings:
        producer.init_transactions()
        producer.begin_transaction()
    for partition, value in values():
        producer.produce(
            options["topic"],
            value,
            partition=partition,
            on_delivery=lambda _error, message: emit_message("produced", message),
        )
        if stopping.wait(options.get("pace_ms", 0) / 1000):
            break
        producer.poll(0)
    producer.flush()
    if "transactional.id" in settings:
        producer.commit_transaction()


if role == "produce":
    produce()
else:
    run_consumers(consume)
