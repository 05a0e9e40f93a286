import functools
import threading

from confluent_kafka import Consumer, Producer
from driver_io import emit, emit_partitions, options, role, stopping, values

ASSIGNORS = {"range": "range", "cooperative": "cooperative-sticky"}


def emit_message(event, message, **fields):
    if message.error():
        emit("error", text=str(message.error()), **fields)
    else:
        place = {"partition": message.partition(), "offset": message.offset()}
        emit(event, **place, value=message.value().decode(), **fields)


def group_settings():
    assignor = options.get("assignor", "range")
    if assignor == "server":
        return {"group.protocol": "consumer"}
    timeouts = {"session.timeout.ms": options["session_ms"]} if "session_ms" in options else {}
    return {
        "partition.assignment.strategy": ASSIGNORS[assignor],
        "heartbeat.interval.ms": 300,
        **timeouts,
    }


def consume(index):
    consumer = Consumer(
        {
            "bootstrap.servers": options["bootstrap"],
            "group.id": options["group"],
            "auto.offset.reset": "earliest",
            "auto.commit.interval.ms": 300,
            "fetch.wait.max.ms": 100,
            "reconnect.backoff.max.ms": 500,
            "error_cb": lambda error: emit("error", text=str(error), consumer=index),
            **group_settings(),
            **options.get("settings", {}),
        }
    )

    def callback(event, _consumer, partitions):
        emit_partitions(event, partitions, consumer=index)

    consumer.subscribe(
        [options["topic"]],
        on_assign=functools.partial(callback, "assigned"),
        on_revoke=functools.partial(callback, "revoked"),
        on_lost=functools.partial(callback, "lost"),
    )
    while not stopping.is_set():
        if (message := consumer.poll(0.05)) is not None:
            emit_message("record", message, consumer=index)
    consumer.close()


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
    for number in range(1, options.get("consumers", 1)):
        threading.Thread(target=consume, args=(number,)).start()
    consume(0)
