"""Counts orders in a table. The arguments are Faust's own."""

import json
import os
import sys

import faust

short_timeouts = {
    "broker_session_timeout": 6.0,
    "broker_heartbeat_interval": 0.5,
    "broker_commit_interval": 1.0,
}
app = faust.App(
    os.environ["GROUP"],
    broker=[f"kafka://{each}" for each in os.environ["KAFKA_BOOTSTRAP_SERVERS"].split(",")],
    # A table's changelog must have as many partitions as its input.
    topic_partitions=6,
    **(short_timeouts if "SHORT_TIMEOUTS" in os.environ else {}),
)
counts = app.Table("counts", default=int)


@app.agent(app.topic(os.environ["TOPIC"]))
async def count(orders):
    async for key, order in orders.items():
        counts[str(key)] += 1
        # A worker turns sys.stdout into its log, on standard error.
        print("handled", json.dumps(order), file=sys.__stdout__)


if __name__ == "__main__":
    app.main()
