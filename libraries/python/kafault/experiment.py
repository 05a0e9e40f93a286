"""What the `kafault` fixture gives a test."""

import os
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kafault.control import Control, KafaultError, segment
from kafault.instance import Instance

POLL_SECONDS = 0.2


class Kafault:
    """One test's own group, and the faults on it. Times are text, as in "30s"."""

    def __init__(self, control: Control, directory: Path, page: Path, **options: object) -> None:
        self.bootstrap = control.bootstrap
        self.group = str(options.pop("group", f"test-{uuid.uuid4()}"))
        self.input_topic: str | None = None
        self.instances: list[Instance] = []
        self.cursor = 0
        self._control, self._options, self._page = control, options, page
        self._group_path = f"/groups/{segment(self.group)}"
        self._stdout, self._handled = directory / "stdout", directory / "handled"
        self._topic_scopes: list[int] = []
        self._has_faults = self._is_open = False
        self._open()

    def _open(self, **fields: object) -> None:
        opened = self._control.json("POST", "/scopes", groups=self.group, **self._options | fields)
        self.scope: int = opened["id"]
        self._is_open = True

    def topic(self, name: str = "topic", partitions: int = 6) -> str:
        """Makes a topic that is deleted after the test. Returns its whole name."""
        fields = {"groups": f"none-{uuid.uuid4()}", "topic": f"{name}-{{run}}:{partitions}"}
        opened = self._control.json("POST", "/scopes", **fields)
        self._topic_scopes.append(opened["id"])
        return f"{name}-{opened['run']}"

    def feed(
        self, topic: str | None = None, sink: str | Sequence[str] = "stdout", **fields: object
    ) -> str:
        """Feeds records with ids to the topic, or to a new one, and returns the topic's name.

        A sink is "stdout" of the instances, "handled" for calls of `handled`, "topic:NAME" or
        "file:PATH". The other fields are those of a scope, such as `guarantee` and `feed_value`.
        """
        if self._has_faults or self.input_topic:
            raise KafaultError("call feed() once, before any fault")
        sinks = [sink] if isinstance(sink, str) else list(sink)
        files = {"stdout": f"file:{self._stdout}", "handled": f"file:{self._handled}"}
        if "stdout" in sinks:
            # Its lines reach the file a little late, so their times prove nothing.
            given = fields.get("no_check", self._options.get("no_check", []))
            others = given if isinstance(given, list) else [given]
            fields["no_check"] = [*others, "commits-after-output"]
        self.input_topic = topic or self.topic("input")
        self._control.text("DELETE", f"/scopes/{self.scope}")
        self._is_open = False
        self._open(feed=self.input_topic, sink=[files.get(each, each) for each in sinks], **fields)
        return self.input_topic

    @staticmethod
    def _append(path: Path, line: bytes) -> None:
        with path.open("ab", buffering=0) as file:
            file.write(line.rstrip(b"\n") + b"\n")

    def handled(self, value: str | bytes) -> None:
        """Tells the sink "handled" that a service in this process has handled the record."""
        self._append(self._handled, value.encode() if isinstance(value, str) else value)

    def start(
        self,
        command: Sequence[str | Path],
        instances: int = 1,
        env: Mapping[str, str] | None = None,
    ) -> list[Instance]:
        """Starts the service. {bootstrap}, {group}, {topic} and {instance} are filled in."""

        def filled(text: str | Path) -> str:
            values = {"bootstrap": self.bootstrap, "group": self.group, "topic": self.input_topic}
            for name, value in (values | {"instance": str(len(self.instances))}).items():
                text = str(text).replace(f"{{{name}}}", value or "")
            return str(text)

        names = ("KAFKA_BOOTSTRAP_SERVERS", "SPRING_KAFKA_BOOTSTRAP_SERVERS")
        for _ in range(instances):
            own = {key: filled(value) for key, value in (env or {}).items()}
            environment = os.environ | dict.fromkeys(names, self.bootstrap) | own
            words = [filled(each) for each in command]
            self.instances.append(
                Instance(words, environment, lambda line: self._append(self._stdout, line))
            )
        return self.instances[-instances:]

    def _member_of(self, instance: Instance) -> str:
        for member in self._control.json("GET", self._group_path)["members"]:
            if member["pid"] and instance.has_process(member["pid"]):
                return str(member["name"])
        raise KafaultError("that instance is no member of the group; call await_stable() first")

    def crash(self, instance: Instance | None = None, after: str | None = None) -> None:
        """Kills an instance, by default the oldest, now or just `after` its next such call."""
        instance = instance or next((each for each in self.instances if not each.was_ended), None)
        if not instance:
            raise KafaultError("no instance is running; start some with start()")
        self._has_faults = True
        if after:
            rule = self.rule(api=after, on="response", hold=True, member=self._member_of(instance))
            self.await_hit(rule)
        self.cursor = self._control.json("GET", "/groups")["cursor"]
        instance.crash()
        if after:
            self.remove(rule)

    def kill(self, member: str, mode: str = "evict") -> None:
        """Cuts a member off on the wire: a name, "leader" or "owner:TOPIC/PARTITION"."""
        self._has_faults = True
        fault = self._control.json("POST", f"{self._group_path}/kill", member=member, mode=mode)
        self.cursor = fault["cursor"]

    def evict(self, instance: Instance | None = None) -> None:
        """Has the coordinator remove an instance's member, or else the first member."""
        first = self._control.json("GET", self._group_path)["members"][0]["name"]
        self.kill(self._member_of(instance) if instance else first)

    def revive(self) -> None:
        """Lets every member that was killed or evicted join again."""
        self.cursor = self._control.json("POST", f"{self._group_path}/revive")["cursor"]

    def rule(self, **keys: object) -> int:
        self._has_faults = True
        return int(self._control.json("POST", "/rules", group=self.group, **keys)["id"])

    def remove(self, rule: int) -> None:
        self._control.text("DELETE", f"/rules/{rule}")

    def scenario(self, name: str, **arguments: object) -> None:
        """Runs a scenario on the group to its end."""
        self._has_faults = True
        arguments = {"group": self.group, **arguments}
        started = self._control.json("POST", "/scripts", scenario=name, args=arguments)
        ended = self._control.json("GET", f"/scripts/{started['id']}/await", within="10m")
        if ended["state"] != "done":
            raise KafaultError(f"the scenario {name} ended as {ended['state']}: {ended['message']}")

    def await_hit(self, rule: int, within: str | None = None) -> None:
        self._control.text("GET", f"/rules/{rule}/await", within=within)

    def await_stable(self, members: int, within: str | None = None) -> dict[str, Any]:
        """After a kill or a crash, this waits for the rebalance that it brings."""
        path = f"{self._group_path}/await"
        return self._control.json("GET", path, members=members, cursor=self.cursor, within=within)

    def await_handled(self, count: int = 1, seconds: float = 60) -> None:
        """Waits until the sinks show this many of the records that are fed."""
        deadline = time.monotonic() + seconds
        while (self.report()["records"] or {}).get("handled", 0) < count:
            if time.monotonic() > deadline:
                raise KafaultError(f"the sinks did not show {count} records within {seconds} s")
            time.sleep(POLL_SECONDS)

    def await_caught_up(self, within: str | None = None) -> None:
        """Waits until the group has committed all that is in its topics now."""
        self._control.text("GET", f"{self._group_path}/await-caught-up", within=within)

    def report(self) -> dict[str, Any]:
        """The JSON report so far."""
        return self._control.json("GET", "/report", scope=self.scope)

    def finish(self) -> None:
        """Undoes the faults and judges. The plugin calls it when the test's function ends."""
        if not self._is_open:
            return
        self._is_open = False
        verdict = self._control.json("DELETE", f"/scopes/{self.scope}")["verdict"]
        problems = [
            f"instance {number} quit by itself, with status {each.process.returncode}"
            for number, each in enumerate(self.instances)
            if not each.was_ended and each.process.poll() is not None and self._has_faults
        ]
        if verdict == "pass" and not problems:
            self._page.unlink(missing_ok=True)
            return
        text, page = (
            self._control.text("GET", "/report", scope=self.scope, format=each)
            for each in ("text", "html")
        )
        self._page.parent.mkdir(parents=True, exist_ok=True)
        self._page.write_text(page, encoding="utf-8")
        raise KafaultError("\n".join([*problems, text, f"The timeline is in {self._page}"]))

    def close(self) -> None:
        """Ends the instances and deletes the topics."""
        try:
            self.finish()
        finally:
            for instance in self.instances:
                instance.stop()
            while self._topic_scopes:
                self._control.text("DELETE", f"/scopes/{self._topic_scopes.pop()}")
