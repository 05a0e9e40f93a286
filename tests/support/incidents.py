"""Things that go wrong with no fault armed, recorded for a replay."""

import os
import signal

from support.clients import SESSION_MS, Client, Consumer, await_reading
from support.waiting import now_ms


def consumer_options(topic, group, name):
    options = {"topic": topic.name, "group": group, "session_ms": SESSION_MS}
    return options | {"assignor": "cooperative", "settings": {"client.id": name}}


def start_in_turn(bootstrap, topic, group, names, processes):
    members = []
    for name in names:
        options = consumer_options(topic, group, name)
        processes.append(Client("confluent", "consume", bootstrap=bootstrap, **options))
        members.append(Consumer(processes[-1], name=name))
        await_reading(members, topic.partitions, after_ms=now_ms())
    return members


def freeze(victim, others, partitions):
    """Stops its process until the others have taken over, and waits until it is back."""
    os.kill(victim.client.pid, signal.SIGSTOP)
    await_reading(others, partitions, after_ms=now_ms())
    os.kill(victim.client.pid, signal.SIGCONT)
    await_reading([victim, *others], partitions, after_ms=now_ms())
