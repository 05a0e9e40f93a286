import threading

import pytest
from confluent_kafka import Producer
from shipping import Shipper

ORDERS = [f"order-{number}".encode() for number in range(500)]


@pytest.fixture
def shippers():
    """Asked for before `kafault`, they are stopped after its faults are undone."""
    started = []
    yield started
    for shipper in started:
        shipper.stopping.set()
        shipper.join()


def test_no_order_is_lost_when_a_shipper_dies(shippers, kafault):
    shipped = set()
    rebalanced, finished = threading.Event(), threading.Event()

    def ship(order):
        # Slow enough for a backlog to build, until the rebalance is over.
        rebalanced.wait(0.1)
        shipped.add(order)
        if order == b"last":
            finished.set()

    def send(orders):
        for order in orders:
            producer.produce(topic, order, partition=0)
        producer.flush()

    topic = f"orders-{kafault.group}"
    producer = Producer({"bootstrap.servers": kafault.bootstrap})
    send([b"first"])
    settings = {
        "bootstrap.servers": kafault.bootstrap,
        "group.id": kafault.group,
        "heartbeat.interval.ms": 300,
    }
    shippers += [Shipper({**settings, "client.id": name}, topic, ship) for name in ("a", "b")]
    for shipper in shippers:
        shipper.start()
    kafault.await_stable(members=2)

    commits = kafault.rule(api="OffsetCommit", on="response", skip=1)
    send(ORDERS)
    kafault.await_hit(commits)
    kafault.kill(f"owner:{topic}/0")
    kafault.await_stable(members=1)
    rebalanced.set()
    send([b"last"])
    assert finished.wait(60)

    lost = set(ORDERS) - shipped
    assert not lost, f"{len(lost)} orders were never shipped"
