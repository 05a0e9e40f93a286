"""A hundred default consumers. Prints "steady" once each reads its three partitions."""

import sys
import time

from confluent_kafka import Consumer

bootstrap, topic = sys.argv[1:]
settings = {"bootstrap.servers": bootstrap, "group.id": f"hundred-{time.time_ns()}"}
consumers = [Consumer({**settings, "client.id": f"consumer-{number}"}) for number in range(100)]
for consumer in consumers:
    consumer.subscribe([topic])
has_said = False
while True:
    busy = [bool(each.consume(1000, 0)) and len(each.assignment()) == 3 for each in consumers]
    if all(busy) and not has_said:
        has_said = True
        print("steady", flush=True)
    time.sleep(0.5)
