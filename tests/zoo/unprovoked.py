"""Two failures that no fault provoked, each recorded once and replayed many times."""

import json
import os
import sys

from support.incidents import consumer_options, freeze, start_in_turn
from support.instances import instance_command
from support.kafault import Kafault
from support.reports import causes, check_named, only_group
from support.topics import Feeder, Topic, unique
from zoo.entries import ZOO
from zoo.releases import consumer_command

PLAIN_RUNS = 50
FORMS = 'local kf = require "kafault"\nkf.group():await_stable { members = 2 }\nkf.sleep "3s"\n'


def repeat(folder, command, times, arguments, environment=None):
    """Returns each run's recording and report."""
    ran = Kafault(
        command, folder, ["--repeat", times, "--fresh-groups", *arguments], env=environment
    )
    ran.wait(seconds=60 * times)
    (folder / "output.log").write_text(ran.said)
    return [
        (folder / f"recording-{n}.jsonl", json.loads((folder / f"report-{n}.json").read_text()))
        for n in range(1, times + 1)
    ]


def frozen_consumer(cluster, folder, replays):
    topic, group, processes = Topic.create(cluster, partitions=6), unique("billing"), []
    upstream, checks = ("-b", cluster.bootstrap), ("--settle", "2s", "--max-pause", "2500ms")
    with Feeder(topic):
        proxy = Kafault("proxy", folder / "original", [*upstream, "-l", "127.0.0.1:0", *checks])
        c0, c1 = start_in_turn(
            proxy.await_serving().bootstrap, topic, group, ["c0", "c1"], processes
        )
        freeze(c1, [c0], topic.partitions)
        proxy.stop()
        for each in processes:
            each.kill()
        command = instance_command(**consumer_options(topic, group, "c@"))
        arguments = [proxy.recording, *upstream, "--instances", 2, "--", *command]
        runs = repeat(folder / "replays", "replay", replays, arguments)
    recurred = sum(
        check_named(report, "max-pause")["verdict"] == "fail"
        and ("session-expired", "c1") in causes(only_group(report)["rebalances"])
        for _, report in runs
    )
    return "A frozen consumer, recorded passively", f"{recurred} of {replays}", ""


def race_to_lead(cluster, folder, replays):
    old, added = (Topic.create(cluster, partitions=2).name for _ in range(2))
    environment = os.environ | {"TOPIC": old, "BOTH_TOPICS": f"{old},{added}", "GROUP": "billing"}
    command = ["--", sys.executable, ZOO / "deployment.py", *consumer_command("kafkajs", "2.2.4")]
    (folder / "forms.lua").write_text(FORMS)

    def lost(runs):
        return [
            path for path, each in runs if check_named(each, "all-assigned")["verdict"] == "fail"
        ]

    plain = ["-s", folder / "forms.lua", "--stop-after-script", "--instances", 2]
    plain += ["--settle", "2s", "--check", "all-assigned", "-b", cluster.bootstrap, *command]
    hits = lost(repeat(folder / "plain", "run", PLAIN_RUNS, plain, environment))
    again = [hits[0], "-b", cluster.bootstrap, *command]
    recurred = lost(repeat(folder / "replays", "replay", replays, again, environment))
    name = f"A race to lead the group, which {len(hits)} of {PLAIN_RUNS} plain runs lost"
    return name, f"{len(recurred)} of {replays}", ""


CASES = {"unprovoked/frozen-consumer": frozen_consumer, "unprovoked/race-to-lead": race_to_lead}
