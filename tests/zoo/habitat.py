"""Runs an entry's consumer on a topic with steady input, and tells whether its bug showed."""

import contextlib
import os
import sys

from support.kafault import Kafault
from support.reports import check_named
from support.topics import Feeder, Topic, unique
from support.waiting import now_ms
from zoo import symptoms
from zoo.entries import ZOO
from zoo.releases import consumer_command

# Each script lets the run go on for twice the settle time after its trigger.
SETTLE = ("--settle", "3s")
OPTIONS = (*SETTLE, "--stop-after-script")


class Run(Kafault):
    def __init__(self, directory, arguments, command="run", **options):
        self.timed_lines = []
        super().__init__(command, directory, arguments, **options)

    def take_output(self, line):
        self.timed_lines.append((now_ms(), line))

    def consumer_output(self):
        return symptoms.Output(self.timed_lines, self.events("end")[0]["at_ms"])


@contextlib.contextmanager
def habitat(cluster, entry):
    """Gives the consumer's environment."""
    topic = Topic.create(cluster, entry.partitions, entry.replicas)
    environment = os.environ | {"TOPIC": topic.name, "GROUP": unique("billing")}
    if entry.second_topic:
        second = Topic.create(cluster, entry.partitions)
        second.fill(entry.partitions)
        environment["SECOND_TOPIC"] = second.name
    with Feeder(topic):
        yield environment


def lone_consumer(entry, release):
    return [*consumer_command(entry.client, release), *entry.arguments]


def application(entry, release):
    """With a second member, if the bug needs one."""
    scale_out = [sys.executable, ZOO / "scale_out.py"] if entry.second_member else []
    return [*scale_out, *lone_consumer(entry, release)]


def shows_bug(entry, output):
    return getattr(symptoms, entry.symptom)(output)


def failure(entry, report):
    """The report's words for the failure that the entry expects, or None."""
    if entry.check:
        check = check_named(report, entry.check)
        is_failed = check["verdict"] == "fail"
        return f"{entry.check}: {check['findings'][0]['message']}" if is_failed else None
    start = "the script failed" if entry.caught_by else "the command exited with status 1"
    return next((each for each in report["reasons"] if each.startswith(start)), None)
