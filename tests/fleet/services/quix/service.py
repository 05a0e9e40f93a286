"""Numbers each order within its key, and passes it on. The argument is the state directory."""

import os
import sys

from quixstreams import Application, State

short_timeouts = {
    "commit_interval": 1.0,
    "consumer_extra_config": {"session.timeout.ms": 6000, "heartbeat.interval.ms": 500},
}
app = Application(
    broker_address=os.environ["KAFKA_BOOTSTRAP_SERVERS"],
    consumer_group=os.environ["GROUP"],
    auto_offset_reset="earliest",
    state_dir=sys.argv[1],
    **(short_timeouts if "SHORT_TIMEOUTS" in os.environ else {}),
)


def number(order: dict, state: State):
    count = state.get("count", 0) + 1
    state.set("count", count)
    return order | {"count": count}


orders = app.dataframe(app.topic(os.environ["TOPIC"]))
orders.apply(number, stateful=True).to_topic(app.topic(os.environ["OUTPUT"]))
app.run()
