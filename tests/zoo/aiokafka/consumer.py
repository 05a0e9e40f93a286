"""Works on each batch in a transaction, which commits its offsets. The first batch is slow."""

import asyncio
import os
import signal

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

GATHER_SECONDS, FIRST_WORK_SECONDS = 0.5, 4


async def work(consumer, producer, group):
    work_seconds = FIRST_WORK_SECONDS
    while True:
        await asyncio.sleep(GATHER_SECONDS)
        batches = await consumer.getmany(timeout_ms=100)
        if not batches:
            continue
        offsets = {each: records[-1].offset + 1 for each, records in batches.items()}
        async with producer.transaction():
            for records in batches.values():
                for record in records:
                    print("record", record.partition, record.offset)
            await asyncio.sleep(work_seconds)
            work_seconds = 0
            await producer.send_offsets_to_transaction(offsets, group)
        for each, offset in offsets.items():
            print("committed", each.partition, offset)


async def main():
    servers, group = os.environ["KAFKA_BOOTSTRAP_SERVERS"], os.environ["GROUP"]
    consumer = AIOKafkaConsumer(
        os.environ["TOPIC"],
        bootstrap_servers=servers,
        group_id=group,
        heartbeat_interval_ms=500,
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        isolation_level="read_committed",
    )
    producer = AIOKafkaProducer(
        bootstrap_servers=servers, transactional_id=f"{group}-{os.getpid()}"
    )
    async with producer, consumer:
        working = asyncio.create_task(work(consumer, producer, group))
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, working.cancel)
        try:
            await working
        except asyncio.CancelledError:
            print("closing")


asyncio.run(main())
