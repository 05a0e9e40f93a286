import asyncio
import json
import os

from faststream import AckPolicy, FastStream
from faststream.kafka import KafkaBroker

settings = {"group_id": os.environ["GROUP"], "auto_offset_reset": "earliest"}
if "SHORT_TIMEOUTS" in os.environ:
    settings |= {
        "session_timeout_ms": 6000,
        "heartbeat_interval_ms": 500,
        "auto_commit_interval_ms": 1000,
    }

broker = KafkaBroker(os.environ["KAFKA_BOOTSTRAP_SERVERS"].split(","))
app = FastStream(broker)


async def handle(order: dict):
    print("handled", json.dumps(order))


async def handle_in_bulk(orders: list[dict]):
    await asyncio.sleep(0.3)
    for order in orders:
        await handle(order)


if "BULK" in os.environ:
    # The default policy auto-commits whatever the handler has been given.
    if os.environ.get("BUG") != "faststream-ack-first":
        settings["ack_policy"] = AckPolicy.ACK
    broker.subscriber(os.environ["TOPIC"], batch=True, **settings)(handle_in_bulk)
else:
    broker.subscriber(os.environ["TOPIC"], **settings)(handle)

asyncio.run(app.run())
