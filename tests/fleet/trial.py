"""Runs two instances of a service under kafault, and counts what they lost and repeated."""

import contextlib
import dataclasses
import json
import os
import shlex
import subprocess
import time

from confluent_kafka.admin import AdminClient

from fleet import counter, database
from fleet.installs import command_of
from support.kafault import PROGRAM, SANITIZER_REPORT
from support.topics import Topic, unique
from support.waiting import PATIENCE

PARTITIONS = 6
FEED_VALUE = '{"order": "{id}"}'
# Longer than any scenario should take with sessions of 45 s.
HUNG_SECONDS = 360


@dataclasses.dataclass
class Outcome:
    # None if it hung.
    status: int | None
    seconds: int
    reasons: list[str]
    verdicts: dict[str, str]
    reported: dict[str, int] | None
    counted: dict[str, int]
    diagnoses: list[str] = dataclasses.field(default_factory=list)

    @property
    def agrees(self):
        return bool(self.reported) and self.counted.items() <= self.reported.items()

    @property
    def ending(self):
        if self.status is None:
            return "hung"
        return ", ".join([f"exit {self.status}", *self.checks_that("fail")])

    @property
    def summary(self):
        warnings = "".join(f", warns {each}" for each in self.checks_that("warn"))
        theirs = {name: (self.reported or {}).get(name) for name in self.counted}
        reported = "" if self.agrees else f" but reported {theirs}"
        return f"{self.ending}{warnings} after {self.seconds} s; counted {self.counted}{reported}"

    def checks_that(self, verdict):
        return [name for name, each in self.verdicts.items() if each == verdict]

    def catches(self, bug):
        return self.status == 1 and bug.caught_by in self.checks_that("fail")


def run_to_end(command, folder, environment):
    with (folder / "stdout.log").open("w") as output, (folder / "stderr.log").open("w") as errors:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors}
        process = subprocess.Popen(command, cwd=folder, env=os.environ | environment, **streams)
    try:
        return process.wait(HUNG_SECONDS)
    except subprocess.TimeoutExpired:
        return None
    finally:
        process.terminate()
        try:
            process.wait(PATIENCE)
        finally:
            process.kill()


def delete_topics(cluster, prefix):
    """With those that the framework made for its state, whose names hold the group's."""
    admin = AdminClient({"bootstrap.servers": cluster.bootstrap, "log_level": 0})
    names = [each for each in admin.list_topics(timeout=PATIENCE).topics if prefix in each]
    for deletion in admin.delete_topics(names).values():
        deletion.result(PATIENCE)


def run_trial(cluster, upstream, folder, service, options, bug=None, short_timeouts=True):
    """Leaves the recording, the report, the command and its output in `folder`."""
    program = [*command_of(service.program), *service.arguments]
    group = unique("fleet")
    topic, output = f"{group}-orders", service.output.format(group=group)
    environment = {"GROUP": group, "TOPIC": topic, "OUTPUT": output, **service.environment}
    environment |= {"BUG": bug.name} if bug else {}
    environment |= {"SHORT_TIMEOUTS": "1"} if short_timeouts else {}
    with contextlib.ExitStack() as stack:
        Topic.create(cluster, PARTITIONS, name=topic)
        stack.callback(delete_topics, cluster, group)
        # For each, its option and how the counter reads it.
        sinks = []
        if "stdout" in service.sinks:
            sinks.append(("stdout", lambda: (folder / "stdout.log").read_text().splitlines()))
        if "file" in service.sinks:
            orders = folder / "orders.txt"
            orders.touch()
            sinks.append((f"file:{orders.name}", lambda: orders.read_text().splitlines()))
        if "table" in service.sinks:
            url = environment["DATABASE_URL"] = stack.enter_context(database.database())
            select = shlex.join(database.query_command(url, database.SELECT))
            sinks.append((f"command:{select}", lambda: database.query(url, database.SELECT)))
        if "topic" in service.sinks:
            Topic.create(cluster, PARTITIONS, name=output)
            sinks.append((f"topic:{output}", lambda: counter.values(cluster.bootstrap, output)))

        command = [PROGRAM, "run", *upstream, "-r", "recording.jsonl", "--report", "report.json"]
        command += ["--feed", topic, "--feed-value", FEED_VALUE, "--feed-key", "{id}"]
        command += ["--guarantee", service.guarantee]
        command += [word for option, _ in sinks for word in ("--sink", option)]
        command += ["--instances", service.instances, *options, "--", *program]
        command = [str(each) for each in command]
        settings = [f"{name}={value}" for name, value in environment.items()]
        (folder / "command.txt").write_text(shlex.join(["env", *settings, *command]) + "\n")

        began = time.monotonic()
        status = run_to_end(command, folder, environment)
        seconds = round(time.monotonic() - began)
        counted = counter.count(cluster.bootstrap, group, topic, [read() for _, read in sinks])

    said = (folder / "stderr.log").read_text(errors="replace")
    assert not SANITIZER_REPORT.search(said), said
    assert (folder / "report.json").exists(), said
    report = json.loads((folder / "report.json").read_text())
    verdicts = {each["name"]: each["verdict"] for each in report["checks"]}
    kinds = [each["kind"] for each in report["diagnoses"]]
    return Outcome(status, seconds, report["reasons"], verdicts, report["records"], counted, kinds)
