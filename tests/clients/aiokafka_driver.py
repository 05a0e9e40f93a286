import asyncio

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRebalanceListener
from aiokafka.errors import KafkaError
from driver_io import emit_error, emit_partitions, emit_record, options, role, stopping, values


class Listener(ConsumerRebalanceListener):
    def on_partitions_assigned(self, assigned):
        emit_partitions("assigned", assigned)

    def on_partitions_revoked(self, revoked):
        emit_partitions("revoked", revoked)


async def consume():
    consumer = AIOKafkaConsumer(
        bootstrap_servers=options["bootstrap"],
        group_id=options["group"],
        session_timeout_ms=options["session_ms"],
        heartbeat_interval_ms=300,
        auto_offset_reset="earliest",
        auto_commit_interval_ms=300,
    )
    consumer.subscribe([options["topic"]], listener=Listener())
    async with consumer:
        while not stopping.is_set():
            try:
                for records in (await consumer.getmany(timeout_ms=100)).values():
                    for record in records:
                        emit_record("record", record, record.value)
            except KafkaError as error:
                emit_error(error)


async def produce():
    async with AIOKafkaProducer(bootstrap_servers=options["bootstrap"]) as producer:
        for partition, value in values():
            sent = await producer.send_and_wait(options["topic"], value, partition=partition)
            emit_record("produced", sent, value)


asyncio.run({"consume": consume, "produce": produce}[role]())
