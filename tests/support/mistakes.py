"""Real consumers that make each mistake, or with `cured`, follow the advice for it."""

import contextlib
import json
import signal
import sys
import time

from support.clusters import PASSWORD, SASL, USER, behind_traps
from support.kafault import ROOT, Kafault
from support.routes import await_commit, committed_offset
from support.topics import Feeder, Topic, direct, unique
from support.waiting import Process, until
from support.wire import call

SETTINGS = {
    "auto.offset.reset": "earliest",
    "auto.commit.interval.ms": 300,
    "session.timeout.ms": 20000,
    "heartbeat.interval.ms": 500,
    "partition.assignment.strategy": "range",
    "reconnect.backoff.max.ms": 500,
    "log_level": 0,
}
SHORT_SESSION = {"session.timeout.ms": 4000}
MANUAL = {"enable.auto.commit": False}
# Longer than a diagnosis waits to tell a state from a step of a deploy.
LASTING_S = 4


class Stage(contextlib.ExitStack):
    """A proxy, and one group behind it."""

    def __init__(self, topic, folder, options=()):
        super().__init__()
        self.options = options
        self.topic, self.cluster, self.folder = topic, topic.cluster, folder
        self.group, self.proxy = unique("billing"), None

    def serve(self, *options):
        arguments = ("-l", "127.0.0.1:0", *self.options, *options)
        self.proxy = Kafault("proxy", self.folder / unique("proxy"), arguments)
        self.callback(self.proxy.kill)
        return self.proxy.await_serving()

    def own_topic(self, partitions, name=None):
        self.topic = Topic.create(self.cluster, partitions, name=name)
        self.enter_context(Feeder(self.topic))

    def start(self, name, settings=(), **options):
        proxy = self.proxy or self.serve("-b", self.cluster.bootstrap)
        names = {"bootstrap.servers": proxy.bootstrap, "group.id": self.group, "client.id": name}
        settings = SETTINGS | names | dict(settings)
        options = {"topics": [self.topic.name], "settings": settings} | options
        program = ROOT / "tests/clients/mistaken_consumer.py"
        process = Process([sys.executable, program, json.dumps(options)])
        self.callback(process.kill)
        return process


def says(process, word, times=1):
    """Waits until it has said that so many times more."""

    def count():
        return sum(word in line for line in process.output)

    wanted = count() + times
    until(lambda: count() >= wanted, lambda: f"{word!r} after {process.output[-5:]} {process.said}")
    return process


def goes_on(process, seconds=LASTING_S):
    end, lines = time.monotonic() + seconds, len(process.output)
    until(lambda: time.monotonic() > end and len(process.output) > lines, "it to go on")


def reads(process):
    until(lambda: "record" in process.output, lambda: f"a record, and not {process.said}")
    return process


def poll_loop(stage, cured):
    settings = SHORT_SESSION | MANUAL | {"max.poll.interval.ms": 14000 if cured else 4000}
    member = stage.start("c0", settings, slow_records=[2, 3], slow_s=5.5)
    until(lambda: member.output.count("record") > 3, "the slow records")


def session_loop(stage, cured):
    member = reads(stage.start("c0", {} if cured else SHORT_SESSION))
    for _ in range(2):
        says(member, "committed")
        member.popen.send_signal(signal.SIGSTOP)
        time.sleep(5.5)
        member.popen.send_signal(signal.SIGCONT)
        says(member, "committed" if cured else "assigned")


def crash_loop(stage, cured):
    """Each process gets on in every partition, or makes-progress would fail as well."""
    place, partitions = (stage.cluster, stage.group, stage.topic), range(stage.topic.partitions)
    for _ in range(3):
        offsets = [committed_offset(*place, each) for each in partitions]
        member = reads(stage.start("c0", SHORT_SESSION))
        for each in partitions:
            await_commit(*place, offsets[each], each)
        says(member, "committed")
        member.popen.send_signal(signal.SIGTERM if cured else signal.SIGKILL)
        member.wait()
    reads(stage.start("c0"))


def poison_record(stage, cured):
    stage.own_topic(1)
    for _ in range(1 if cured else 4):
        member = stage.start(
            "c0", SHORT_SESSION | MANUAL, commits_each=True, poison=None if cured else 5
        )
        if cured:
            says(member, "record", 10)
        else:
            member.wait()


def no_close(stage, cured):
    stays = reads(stage.start("c0"))
    leaves = says(reads(stage.start("c1", SHORT_SESSION, closes=cured)), "committed")
    leaves.popen.terminate()
    until(lambda: stays.output.count("assigned 4") == 2, "the takeover")
    says(stays, "committed")


def unstable_instance_id(stage, cured):
    first = reads(stage.start("c0", {"group.instance.id": "pod-a", "session.timeout.ms": 12000}))
    first.popen.terminate()
    first.wait()
    reads(stage.start("c0", {"group.instance.id": "pod-a" if cured else "pod-b"}))


def duplicate_instance_id(stage, cured):
    first = reads(stage.start("c0", {"group.instance.id": "pod-a"}))
    reads(stage.start("c1", {"group.instance.id": "pod-b" if cured else "pod-a"}))
    until(lambda: cured or any("FATAL" in line for line in first.output), "the fencing")
    goes_on(first)


def assignors_disagree(stage, cured):
    reads(stage.start("c0"))
    second = stage.start("c1", {} if cured else {"partition.assignment.strategy": "roundrobin"})
    says(second, "record" if cured else "INCONSISTENT_GROUP_PROTOCOL")


def subscriptions_differ(stage, cured):
    reads(stage.start("c0"))
    stage.own_topic(1)
    goes_on(reads(stage.start("c1", {"group.id": unique("shipping")} if cured else {})))


def idle_members(stage, cured):
    stage.own_topic(2 if cured else 1)
    reads(stage.start("c0"))
    goes_on(says(stage.start("c1"), "assigned"))


def eager_pauses(stage, cured):
    settings = {"partition.assignment.strategy": "cooperative-sticky"} if cured else {}
    prompt = reads(stage.start("c1", settings))
    reads(stage.start("c0", settings, revoke_s=6))
    reads(stage.start("c2", settings))
    says(prompt, "committed", 2)


def slow_rejoin(stage, cured):
    reads(stage.start("c0", revoke_s=0 if cured else 9))
    for name in ("c1", "c2"):
        reads(stage.start(name))


def reset_to_latest(stage, cured):
    settings = MANUAL | {"auto.offset.reset": "earliest" if cured else "latest"}
    first = says(stage.start("c0", settings), "record", 20)
    first.popen.terminate()
    first.wait()
    stage.topic.fill(100)
    reads(stage.start("c1", settings))


def unfenced_transactions(stage, cured):
    says(stage.start("c0", MANUAL, transacts="as-member" if cured else "by-id"), "record", 3)


def commit_per_record(stage, cured):
    stage.topic = Topic.create(stage.cluster, 1)
    stage.topic.fill(30000)
    says(stage.start("c0", {} if cured else MANUAL, commits_each=not cured), "record", 300)


def missing_topic(stage, cured):
    name = unique("orders")
    if cured:
        stage.own_topic(1, name)
    goes_on(says(stage.start("c0", topics=[name]), "record" if cured else "UNKNOWN_TOPIC"))


def not_authorized(stage, cured):
    stage.serve(*stage.enter_context(behind_traps(stage.cluster, SASL)))
    login = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN"}
    login |= {"sasl.username": USER, "sasl.password": PASSWORD if cured else "wrong"}
    says(stage.start("c0", login), "record" if cured else "AUTHENTICATION")


def throttled(stage, cured):
    stage.topic = Topic.create(stage.cluster, 1)
    stage.topic.fill(5000)
    quota = {"Key": "consumer_byte_rate", "Value": 1e8 if cured else 100.0}
    entry = {"Entity": [{"EntityType": "client-id", "EntityName": stage.group}], "Ops": [quota]}
    call(direct(stage.cluster.brokers[0]), "AlterClientQuotas", 0, Entries=[entry])
    stage.enter_context(Feeder(stage.topic))
    member = stage.start(stage.group)
    says(member, "record", 5001) if cured else says(member, "throttled")


def broker_outage(stage, cured):
    """A second proxy is the network. The cure is a broker that is back at once."""
    duration = "200ms" if cured else "5s"
    script = stage.folder / f"{stage.group}.lua"
    script.write_text(f"""
        local kf = require "kafault"
        kf.rule({{ api = "ListGroups" }}):await_hit()
        kf.outage({{ broker = "all", duration = "{duration}" }}):await_end()
        kf.log "the network is back"
    """)
    network = stage.serve("-b", stage.cluster.bootstrap, "-s", script)
    stage.serve("-b", network.bootstrap)
    # librdkafka may send its automatic commits out of order after an outage; see the zoo.
    member = says(reads(stage.start("c0", MANUAL)), "record", 30)
    # The outage that this begins may cut off its answer.
    with contextlib.suppress(ConnectionError, EOFError):
        call(network.bootstrap, "ListGroups", 0)
    network.await_line("the network is back")
    says(member, "record", 30)
