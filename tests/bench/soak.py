"""Chaos over real clients that come and go. docs/benchmark.md has the method."""

import argparse
import contextlib
import hashlib
import itertools
import json
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

from confluent_kafka import Consumer, KafkaException, Producer
from confluent_kafka.admin import AdminClient, NewTopic

from alone import resident_kb
from kafka_cluster import Cluster
from support.clients import Client
from support.kafault import PROGRAM
from support.reports import all_findings
from support.topics import Topic
from support.waiting import PATIENCE, Process, until

LIBRARIES = ("java", "confluent", "franz-go", "confluent")
CHURN_SECONDS, PACE_SECONDS, LARGE_EVERY = 15, 0.01, 100
TOPICS_BETWEEN_RESTARTS = 60
MOST_GROWTH_KB, MOST_NEW_DESCRIPTORS = 1024, 10


def value_of(number):
    repeats = 4000 if number % LARGE_EVERY == 0 else 2
    return f"{number}:" + hashlib.sha256(str(number).encode()).hexdigest() * repeats


class Ledger:
    def __init__(self):
        self.produced, self.consumed, self.damaged = set(), set(), []

    def reader(self, library, **options):
        ledger = self

        class Reader(Client):
            def take_output(self, line):
                event = json.loads(line)
                if event["event"] == "record":
                    ledger.check(event["value"])

        return Reader(library, "consume", **options)

    def check(self, value):
        number = value.partition(":")[0]
        if number.isdigit() and value == value_of(int(number)):
            self.consumed.add(int(number))
        else:
            self.damaged.append(value[:100])

    def produce(self, bootstrap, topic, stopped):
        producer = Producer({"bootstrap.servers": bootstrap, "enable.idempotence": True})
        for number in itertools.takewhile(
            lambda _: not stopped.wait(PACE_SECONDS), itertools.count()
        ):
            producer.produce(topic.name, value_of(number), partition=number // 7 % topic.partitions)
            producer.poll(0)
            self.produced.add(number)
        producer.flush(PATIENCE)


def pass_through(cluster, bootstrap, stopped):
    """Groups and topics that each live for a moment, and now and then a restart of a broker."""
    admin = AdminClient({"bootstrap.servers": bootstrap, "log_level": 0})
    for number in itertools.takewhile(lambda _: not stopped.wait(1), itertools.count(1)):
        name = f"passing-{number}"
        with contextlib.suppress(KafkaException):
            admin.create_topics([NewTopic(name, 2, 1)])[name].result(PATIENCE)
            consumer = Consumer({"bootstrap.servers": bootstrap, "group.id": name, "log_level": 0})
            consumer.subscribe([name])
            consumer.poll(0.5)
            consumer.close()
            admin.delete_topics([name])[name].result(PATIENCE)
        if number % TOPICS_BETWEEN_RESTARTS == 0:
            cluster.stop_broker(cluster.brokers[-1])
            cluster.start_broker(cluster.brokers[-1])
            cluster.await_ready()
    # A broker is killed when the thread that started it ends.
    threading.Event().wait()


def churn(proxy, start_reader, readers):
    """Replaces the oldest consumer again and again. Gives the proxy's KB and descriptors."""
    samples = []
    for number in itertools.count(len(readers)):
        threading.Event().wait(CHURN_SECONDS)
        if any("chaos is over" in each or "timed out" in each for each in proxy.errors):
            return samples
        # The kernel may take back the program's own pages at any time, which would hide growth.
        own_kb = resident_kb(proxy.pid, "RssAnon")
        samples.append((own_kb, len(list(Path(f"/proc/{proxy.pid}/fd").iterdir()))))
        oldest = readers.pop(0)
        (oldest.kill if number % 3 == 0 else oldest.popen.terminate)()
        readers.append(start_reader(number))
    return samples


def judge(samples, ledger, report):
    """The first quarter is warm-up."""
    quarter = len(samples) // 4
    medians = [
        [
            statistics.median(column)
            for column in zip(*samples[n * quarter :][:quarter], strict=True)
        ]
        for n in range(4)
    ]
    print(
        "By quarter, KB:",
        *(each[0] for each in medians),
        "descriptors:",
        *(each[1] for each in medians),
    )
    print(f"{report['faults'][-1]['id']} rules, {len(samples)} consumers replaced")
    print(f"{len(ledger.produced)} records produced, {len(ledger.consumed)} consumed intact")
    print(f"Findings, with those of librdkafka's known bug: {all_findings(report)}")
    # The report has forgotten most members, so librdkafka's are known only by their names.
    found = [
        message
        for check, messages in all_findings(report).items()
        for message in messages
        if check != "commits-advance" or not message.startswith("a commit by rdkafka")
    ]
    troubles = {
        "memory grew": medians[3][0] - medians[1][0] > MOST_GROWTH_KB,
        "descriptors grew": medians[3][1] - medians[1][1] > MOST_NEW_DESCRIPTORS,
        "records were lost": ledger.produced != ledger.consumed,
        f"records were damaged: {ledger.damaged[:3]}": ledger.damaged,
        f"checks found: {found}": found,
        f"the run tested nothing: {report['reasons']}": report["verdict"] not in ("pass", "fail"),
    }
    return "; ".join(trouble for trouble, holds in troubles.items() if holds) or None


def soak(cluster, scratch, minutes):
    topic, ledger, stopped = Topic.create(cluster, 12, replicas=3), Ledger(), threading.Event()
    report = scratch / "report.json"
    chaos = {
        "group": "soak",
        "duration": f"{minutes}m",
        "longest": "8s",
        "rest": "1s",
        "members": len(LIBRARIES),
    }
    options = ["-l", "127.0.0.1:0", "--history", 20, "--report", report, "-s", "chaos"]
    options += [
        "--record-dir",
        scratch / "pieces",
        "--record-limit",
        "4MiB",
        "--ignore-group",
        "passing-*",
    ]
    options += [f"--arg={key}={value}" for key, value in chaos.items()]
    proxy = Process([PROGRAM, "proxy", "-b", cluster.bootstrap, *options])
    bootstrap = proxy.await_line("listening on").split()[3]

    def start_reader(number):
        own = {"topic": topic.name, "group": "soak", "session_ms": 6000, "assignor": "range"}
        return ledger.reader(LIBRARIES[number % len(LIBRARIES)], bootstrap=bootstrap, **own)

    readers = [start_reader(number) for number in range(len(LIBRARIES))]
    producer = threading.Thread(target=ledger.produce, args=(bootstrap, topic, stopped))
    producer.start()
    threading.Thread(target=pass_through, args=(cluster, bootstrap, stopped), daemon=True).start()
    try:
        samples = churn(proxy, start_reader, readers)
        stopped.set()
        producer.join()
        deadline = time.monotonic() + PATIENCE
        until(
            lambda: ledger.produced <= ledger.consumed or time.monotonic() > deadline,
            "records",
            PATIENCE + 1,
        )
    finally:
        stopped.set()
        proxy.popen.terminate()
        proxy.wait()
        for each in readers:
            each.kill()
    return judge(samples, ledger, json.loads(report.read_text()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=int, nargs="?", default=20)
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as scratch, Cluster(3) as cluster:
        sys.exit(soak(cluster, Path(scratch), minutes))


if __name__ == "__main__":
    main()
