"""The correct services and the planted bugs, and how kafault is run on each."""

import dataclasses
import re
from collections.abc import Mapping, Sequence

from support.kafault import ROOT

EXACTLY_ONCE = "exactly-once"


@dataclasses.dataclass(frozen=True)
class Service:
    name: str
    program: str
    arguments: Sequence[str] = ()
    environment: Mapping[str, str] = dataclasses.field(default_factory=dict)
    # Of "stdout", "file", "topic" and "table".
    sinks: Sequence[str] = ("stdout",)
    guarantee: str = "at-least-once"
    instances: int = 2
    output: str = "{group}-shipped"

    @property
    def is_jvm(self):
        return self.program in ("spring", "streams", "connect", "flink")


STATE = "state-{instance}"
SERVICES = {
    each.name: each
    for each in (
        Service("spring", "spring"),
        Service("streams", "streams", [STATE], sinks=["topic"]),
        Service("streams-eos", "streams", [STATE], {"EXACTLY_ONCE": "1"}, ["topic"], EXACTLY_ONCE),
        Service("faststream", "faststream"),
        Service("quix", "quix", [STATE], sinks=["topic"]),
        Service("faust", "faust", ["--datadir", STATE, "worker", "--without-web"]),
        Service("watermill", "watermill"),
        Service("nest", "nest"),
    )
}

# Most scenarios need a consumer group, so these have their own list of troubles.
PLATFORMS = {
    each.name: each
    for each in (
        Service("connect", "connect", ["worker"], sinks=["file"]),
        Service("mirror", "connect", ["mirror"], sinks=["topic"], output="{group}.{group}-orders"),
        Service("flink", "flink", sinks=["topic"], instances=1),
        Service("flink-eos", "flink", [], {"EXACTLY_ONCE": "1"}, ["topic"], EXACTLY_ONCE, 1),
    )
}
TROUBLES = {"crash": ["-s", "crash-member", "--stop-after-script"]} | {
    each: ["-s", ROOT / "tests/fleet/trouble.lua", "-a", f"kind={each}", "--stop-after-script"]
    for each in ("healthy", "freeze", "outage")
}

SCENARIOS = sorted(each.stem for each in (ROOT / "scripts").glob("*.lua"))
SCENARIO_ARGUMENTS = {"chaos": ["-a", "duration=30s"]}


def applies(scenario, service):
    return {
        "lost-produce-response": "topic" in service.sinks,
        "zombie-transaction": service.guarantee == EXACTLY_ONCE,
        # By default no service has an instance id, a rack, a share group or a KIP-1071 group.
        "static-member-fenced": False,
        "rewrite-rack": False,
        "share-lock-expiry": False,
        "streams-forget-state": False,
        # These need a cluster of their own.
        "broker-restart": False,
        "leader-move": False,
    }.get(scenario, True)


def scenario_options(scenario):
    return ["-s", scenario, *SCENARIO_ARGUMENTS.get(scenario, ()), "--stop-after-script"]


@dataclasses.dataclass(frozen=True)
class Bug:
    """The service has the bug when BUG is its name. Otherwise it is the fixed twin."""

    name: str
    service: Service
    # A scenario, a rule, or nothing for a run with no fault.
    trigger: str | None
    caught_by: str = "no-loss"

    @property
    def options(self):
        if self.trigger and re.fullmatch(r"[\w-]+", self.trigger):
            return scenario_options(self.trigger)
        return [*(["-f", self.trigger] if self.trigger else []), "--for", "10s"]


def in_confluent(name, trigger, caught_by="no-loss", **more):
    service = Service("confluent", "confluent", [name, "{instance}"], **more)
    return Bug(name, service, trigger, caught_by)


def in_framework(name, service, **environment):
    slower = dataclasses.replace(SERVICES[service], environment=environment)
    return Bug(name, slower, "crash-after-commit")


TO_TOPIC = {"sinks": ["topic"]}
ONCE_TO_TOPIC = {"sinks": ["topic"], "guarantee": EXACTLY_ONCE}
ONCE_TO_TABLE = {"sinks": ["table"], "guarantee": EXACTLY_ONCE}
REFUSED_OFFSETS = "api=TxnOffsetCommit error=ILLEGAL_GENERATION skip=4 times=1"
REFUSED_OUTPUT = "api=Produce error=NOT_ENOUGH_REPLICAS skip=10 times=1"
BUGS = {
    each.name: each
    for each in (
        in_confluent("commit-first", "crash-after-commit"),
        in_confluent("pool", "crash-after-commit"),
        in_confluent("auto-commit-of-buffer", None, "commits-after-output"),
        in_confluent("no-flush-on-revoke", "scale-out-and-in"),
        in_confluent("no-flush-on-stop", "rolling-restart"),
        in_confluent("reset-to-latest", "crash-member", "no-skips"),
        in_confluent("unflushed-producer", "crash-after-commit", **TO_TOPIC),
        in_confluent("unchecked-delivery", REFUSED_OUTPUT, **TO_TOPIC),
        in_confluent("no-idempotence", "lost-produce-response", "no-duplicates", **ONCE_TO_TOPIC),
        in_confluent("abort-without-rewind", REFUSED_OFFSETS, **ONCE_TO_TOPIC),
        in_confluent(
            "offsets-outside-transaction", "crash-before-commit", "no-duplicates", **ONCE_TO_TOPIC
        ),
        in_confluent("off-by-one", "scale-out-and-in", "no-duplicates", **ONCE_TO_TOPIC),
        in_confluent("plain-insert", "crash-before-commit", "no-duplicates", **ONCE_TO_TABLE),
        in_confluent("dual-write", "crash-member", sinks=["table", "topic"]),
        in_framework("spring-pool", "spring", SPRING_PROFILES_ACTIVE="bulk"),
        in_framework("faststream-ack-first", "faststream", BULK="1"),
        in_framework("watermill-goroutine", "watermill", SLOW_CALLS="1"),
        Bug(
            "streams-default-guarantee",
            SERVICES["streams-eos"],
            "crash-before-commit",
            "no-duplicates",
        ),
    )
}
