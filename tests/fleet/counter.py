"""Counts lost and repeated orders from the brokers and the sinks, with nothing from kafault."""

import collections
import re

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

ORDER = re.compile(r'"order": ?"([^"]+)"')
TIMEOUT_SECONDS = 60


def open_consumer(bootstrap, group, isolation):
    settings = {"bootstrap.servers": bootstrap, "group.id": group, "enable.auto.commit": False}
    reading = {"enable.partition.eof": True, "fetch.wait.max.ms": 10, "isolation.level": isolation}
    return Consumer(settings | reading | {"log_level": 0})


def partitions_of(consumer, topic):
    return consumer.list_topics(topic, TIMEOUT_SECONDS).topics[topic].partitions


def read_topic(bootstrap, topic):
    """Every record that is not aborted, up to any transaction that is still open."""
    consumer = open_consumer(bootstrap, "counter", "read_committed")
    unfinished = set(partitions_of(consumer, topic))
    consumer.assign([TopicPartition(topic, each, OFFSET_BEGINNING) for each in unfinished])
    records = []
    while unfinished:
        record = consumer.poll(TIMEOUT_SECONDS)
        assert record is not None, f"timed out reading {topic}"
        if not record.error():
            records.append(record)
        else:
            assert record.error().code() == KafkaError._PARTITION_EOF, record.error()
            unfinished.discard(record.partition())
    consumer.close()
    return records


def values(bootstrap, topic):
    return [each.value().decode() for each in read_topic(bootstrap, topic)]


def committed_offsets(bootstrap, group, topic):
    # read_committed would wait for the offsets of a killed producer's transaction.
    consumer = open_consumer(bootstrap, group, "read_uncommitted")
    asked = [TopicPartition(topic, each) for each in partitions_of(consumer, topic)]
    offsets = {each.partition: each.offset for each in consumer.committed(asked, TIMEOUT_SECONDS)}
    consumer.close()
    return offsets


def orders_in(lines):
    return collections.Counter(found[1] for each in lines if (found := ORDER.search(each)))


def count(bootstrap, group, topic, sinks):
    """Each sink is a list of lines. An order is lost if it is committed and any sink lacks it."""
    committed = committed_offsets(bootstrap, group, topic)
    shown = [orders_in(each) for each in sinks]
    totals = {"fed": 0, "handled": 0, "lost": 0, "duplicated": 0}
    for record in read_topic(bootstrap, topic):
        times = [each[ORDER.search(record.value().decode())[1]] for each in shown]
        totals["fed"] += 1
        totals["handled"] += 0 not in times
        totals["lost"] += 0 in times and record.offset() < committed[record.partition()]
        totals["duplicated"] += sum(each - 1 for each in times if each)
    return totals
