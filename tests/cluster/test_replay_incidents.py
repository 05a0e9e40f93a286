"""Incidents with no fault armed, replayed with nothing but the command, and then with its fix."""

import concurrent.futures
import json
import signal
import sys

import pytest
from confluent_kafka.admin import AdminClient

from fleet.searching import causes_of
from support import mistakes
from support.kafault import ROOT, Kafault
from support.mistakes import reads, says
from support.topics import Feeder, Topic, direct, poll_cluster, unique
from support.waiting import PATIENCE
from support.wire import call

SHORT = mistakes.SHORT_SESSION
SLOW = {"slow_records": [2, 3], "slow_s": 5.5}
pytestmark = pytest.mark.xdist_group("replayed incidents")


def rolling_deploy(stage, _):
    old = [reads(stage.start(name)) for name in ("c0", "c1")]
    for number, member in enumerate(old):
        member.popen.send_signal(signal.SIGTERM)
        member.wait()
        says(reads(stage.start(f"new-{number}")), "committed")


def poll_settings(poll_ms):
    return SHORT | mistakes.MANUAL | {"max.poll.interval.ms": poll_ms}


# How it was recorded, the replay's options, and the command's settings and options.
CASES = {
    "crash-loop": (mistakes.crash_loop, (), SHORT, {}),
    "deploy": (rolling_deploy, (), {}, {}),
    "outage": (mistakes.broker_outage, (), mistakes.MANUAL, {}),
    "twin": (mistakes.duplicate_instance_id, (), {"group.instance.id": "pod-{instance}"}, {}),
    "twin-fixed": (
        mistakes.duplicate_instance_id,
        ("--unforced",),
        {"group.instance.id": "pod-{instance}"},
        {},
    ),
    "poll-loop": (mistakes.poll_loop, ("--unforced",), poll_settings(4000), SLOW),
    "poll-loop-fixed": (mistakes.poll_loop, ("--unforced",), poll_settings(14000), SLOW),
}


def knows(broker, topic):
    listed = call(
        direct(broker), "Metadata", 4, Topics=[{"Name": topic}], AllowAutoTopicCreation=False
    )
    return listed["Topics"][0]["ErrorCode"] == 0


def record_and_replay(cluster, folder, incident, options, settings, more):
    topic = Topic.create(cluster, 4)
    with Feeder(topic), mistakes.Stage(topic, folder, ("--settle", "2s")) as stage:
        incident(stage, False)
        original = stage.proxy.stop()
    # The replay must make the topic again, and feed it.
    admin = AdminClient({"bootstrap.servers": cluster.bootstrap})
    admin.delete_topics([topic.name])[topic.name].result(PATIENCE)
    poll_cluster(
        lambda: not any(knows(each, topic.name) for each in cluster.brokers), "the deletion"
    )
    names = {"bootstrap.servers": "{bootstrap}", "group.id": "renamed"}
    argument = {"topics": [topic.name], "settings": mistakes.SETTINGS | names | settings} | more
    command = (sys.executable, ROOT / "tests/clients/mistaken_consumer.py", json.dumps(argument))
    arguments = (stage.proxy.recording, "-b", cluster.bootstrap, *options, "--", *command)
    again = Kafault("replay", folder / unique("replay"), arguments)
    try:
        again.wait(2 * PATIENCE)
    finally:
        again.kill()
    return original, again


@pytest.fixture(scope="module")
def replays(request, cluster_and_pki, tmp_path_factory):
    """The runs mostly wait, so they go at once."""
    folder = tmp_path_factory.mktemp("incidents")
    chosen = [each for each in request.session.items if each.module is request.module]
    with concurrent.futures.ThreadPoolExecutor(len(CASES)) as pool:
        yield {
            name: pool.submit(record_and_replay, cluster_and_pki[0], folder, *CASES[name])
            for name in (each.callspec.params["name"] for each in chosen)
        }


@pytest.mark.parametrize(
    ("name", "signals", "processes"),
    [
        ("crash-loop", ["KILL"] * 3, 4),
        ("deploy", ["TERM"] * 2, 4),
        ("outage", [], 1),
        ("twin", [], 2),
    ],
)
def test_it_recurs_with_the_same_causes_and_verdict(replays, name, signals, processes):
    original, again = replays[name].result()
    report = again.report()
    assert report["verdict"] == original["verdict"], again.said
    assert causes_of(report) == causes_of(original), again.said
    assert [
        each["rule"]["signal"] for each in report["faults"] if "signal" in each["rule"]
    ] == signals
    assert not [each for each in report["faults"] if "kill" in each["rule"]]
    assert len({each["pid"] for each in report["groups"][0]["members"]}) == processes
    assert "record" in again.output


@pytest.mark.parametrize(
    ("name", "verdict"),
    [("poll-loop", "fail"), ("poll-loop-fixed", "pass"), ("twin-fixed", "pass")],
)
def test_unforced_it_recurs_until_it_is_fixed(replays, name, verdict):
    _, again = replays[name].result()
    assert again.report()["verdict"] == verdict, again.said
    assert ("poll-loop has recurred" in again.said) == (verdict == "fail")
    assert not [each for each in again.report()["faults"] if "kill" in each["rule"]]
