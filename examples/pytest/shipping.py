"""A sample application with a bug: it commits orders that it has only queued."""

import collections
import contextlib
import threading
from collections.abc import Callable

from confluent_kafka import Consumer, KafkaException, Message


class Shipper(threading.Thread):
    def __init__(
        self, settings: dict[str, str | int], topic: str, ship: Callable[[bytes | None], None]
    ):
        super().__init__(daemon=True)
        self.consumer = Consumer(
            {**settings, "enable.auto.commit": False, "auto.offset.reset": "earliest"}
        )
        self.backlog: collections.deque[Message] = collections.deque()
        self.stopping = threading.Event()
        self.ship = ship
        # What is queued goes to the partitions' next owner.
        self.consumer.subscribe([topic], on_revoke=lambda *_: self.backlog.clear())

    def commit(self, order: Message) -> None:
        with contextlib.suppress(KafkaException):
            self.consumer.commit(message=order, asynchronous=True)

    def run(self) -> None:
        while not self.stopping.is_set():
            orders = self.consumer.consume(100, 0 if self.backlog else 0.1)
            orders = [each for each in orders if not each.error()]
            self.backlog.extend(orders)
            if orders:
                self.commit(orders[-1])
            if self.backlog:
                order = self.backlog.popleft()
                self.ship(order.value())
        self.consumer.close()
