"""Consumers that `kafault run` starts itself, so that scripts can signal and restart them."""

import json
import types

from support.clients import COMMANDS, Consumer

# An application would read the variable; the drivers know nothing of kafault.
NUMBERING = 'options=$(echo "$0" | sed "s/@/$KAFAULT_INSTANCE/g"); exec "$@" consume "$options"'


def instance_command(**options):
    """Each @ in the options becomes the instance's number."""
    options = json.dumps({"bootstrap": "{bootstrap}", **options})
    return ["sh", "-c", NUMBERING, options, *COMMANDS["confluent"]()]


def consumers_of(ran):
    """Of a run that has ended, by pid, in the order that they first spoke."""
    events = [{**each, "consumer": (each["pid"], 0)} for each in map(json.loads, ran.output)]

    def of_kind(*kinds):
        return [each for each in events if each["event"] in kinds]

    pids = dict.fromkeys(each["pid"] for each in events)
    return {pid: Consumer(types.SimpleNamespace(pid=pid, of_kind=of_kind)) for pid in pids}
