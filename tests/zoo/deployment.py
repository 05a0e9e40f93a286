"""Two versions of a service that start together. The old one, usually the slower, reads less.

A kafkajs leader assigns only its own topics, so if the old one joins first, a topic has no owner.
"""

import os
import random
import sys
import time

is_old = os.environ["KAFAULT_INSTANCE"] == "1"
own = {"CLIENT_ID": "old"} if is_old else {"CLIENT_ID": "new", "TOPIC": os.environ["BOTH_TOPICS"]}
# This stands for the rest of its start-up.
time.sleep(random.uniform(0, 2) + 1.2 * is_old)
os.execvpe(sys.argv[1], sys.argv[1:], os.environ | own)
