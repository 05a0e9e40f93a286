"""A sample service with a bug: it commits orders before it has shipped them."""

import contextlib
import os
import sys

from confluent_kafka import Consumer, KafkaException, Message


def ship(orders: list[Message]) -> None:
    for order in orders:
        print("shipped", order.value())


def commit(consumer: Consumer) -> None:
    with contextlib.suppress(KafkaException):
        consumer.commit(asynchronous=False)


def main(topic: str, group: str) -> None:
    consumer = Consumer(
        {
            "bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"],
            "group.id": group,
            "auto.offset.reset": "earliest",
            "enable.auto.commit": False,
            "session.timeout.ms": 6000,
            "heartbeat.interval.ms": 500,
        }
    )
    consumer.subscribe([topic])
    while True:
        if orders := [each for each in consumer.consume(100, 0.2) if not each.error()]:
            commit(consumer)
            ship(orders)


if __name__ == "__main__":
    main(*sys.argv[1:])
