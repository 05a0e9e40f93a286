import os
import signal
import threading

from kafka import ConsumerRebalanceListener, KafkaConsumer


class Listener(ConsumerRebalanceListener):
    def on_partitions_assigned(self, assigned):
        print("assigned", *(each.partition for each in assigned))

    def on_partitions_revoked(self, revoked):
        print("revoked", *(each.partition for each in revoked))


stopping = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())

consumer = KafkaConsumer(
    bootstrap_servers=os.environ["KAFKA_BOOTSTRAP_SERVERS"],
    group_id=os.environ["GROUP"],
    heartbeat_interval_ms=500,
    auto_offset_reset="earliest",
)
consumer.subscribe([os.environ["TOPIC"]], listener=Listener())
# If its first metadata as a subscriber comes after its join, it rejoins and meets the bug unaided.
consumer.topics()
while not stopping.is_set():
    for records in consumer.poll(timeout_ms=100).values():
        for record in records:
            print("record", record.partition, record.offset)
print("closing")
consumer.close()
