import functools

from driver_io import emit_error, emit_partitions, emit_record, options, role, stopping, values
from kafka import ConsumerRebalanceListener, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError


class Listener(ConsumerRebalanceListener):
    def on_partitions_assigned(self, assigned):
        emit_partitions("assigned", assigned)

    def on_partitions_revoked(self, revoked):
        emit_partitions("revoked", revoked)

    def on_partitions_lost(self, lost):
        emit_partitions("lost", lost)


def consume():
    consumer = KafkaConsumer(
        bootstrap_servers=options["bootstrap"],
        group_id=options["group"],
        session_timeout_ms=options["session_ms"],
        heartbeat_interval_ms=300,
        auto_offset_reset="earliest",
        auto_commit_interval_ms=300,
        reconnect_backoff_max_ms=500,
    )
    consumer.subscribe([options["topic"]], listener=Listener())
    while not stopping.is_set():
        try:
            # If a join ends between two polls, 3.0.13 never takes its assignment.
            for records in consumer.poll(timeout_ms=1000).values():
                for record in records:
                    emit_record("record", record, record.value)
        except KafkaError as error:
            emit_error(error)
    consumer.close()


def produce():
    producer = KafkaProducer(bootstrap_servers=options["bootstrap"])
    for partition, value in values():
        sent = producer.send(options["topic"], value, partition=partition)
        sent.add_callback(functools.partial(emit_record, "produced", value=value))
        sent.add_errback(emit_error)
    producer.flush()
    producer.close()


{"consume": consume, "produce": produce}[role]()
