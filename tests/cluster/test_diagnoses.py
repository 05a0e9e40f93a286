"""Each diagnosis is made of a real client with the mistake, and not once it follows the advice."""

import concurrent.futures

import pytest

from support import mistakes
from support.topics import Feeder, Topic

# With words of the cure. Those that need a sink are in test_records.py and the fleet.
CURES = {
    "slow-rejoin": "Shorten its rebalance callbacks",
    "poison-record": "dead-letter",
    "crash-loop": "why the process ends",
    "poll-loop": "Raise max.poll.interval.ms above ",
    "session-loop": "Raise session.timeout.ms above ",
    "unstable-instance-id": "group.instance.id the same across restarts",
    "eager-pauses": "partition.assignment.strategy=cooperative-sticky",
    "broker-outage": "replication factor",
    "no-close": "call close()",
    "duplicate-instance-id": "a group.instance.id of its own",
    "subscriptions-differ": "a group id of its own",
    "idle-members": "at most 1 member",
    "throttled": "consumer_byte_rate",
    "missing-topic": "Create orders-",
    "assignors-disagree": "offer both roundrobin and range",
    "reset-to-latest": "auto.offset.reset=earliest",
    "unfenced-transactions": "group metadata",
    "commit-per-record": "once for each batch",
    "not-authorized": "password",
}

pytestmark = pytest.mark.xdist_group("diagnoses")


@pytest.fixture(scope="module")
def reports(request, cluster_and_pki, tmp_path_factory):
    """The runs mostly wait, so several go at once."""
    topic = Topic.create(cluster_and_pki[0], 4)
    folder = tmp_path_factory.mktemp("diagnoses")

    def play(kind, cured):
        with mistakes.Stage(topic, folder) as stage:
            getattr(mistakes, kind.replace("-", "_"))(stage, cured)
            return stage.proxy.stop()

    chosen = [each for each in request.session.items if each.module is request.module]
    runs = [(each.callspec.params["kind"], "cure" in each.originalname) for each in chosen]
    with Feeder(topic), concurrent.futures.ThreadPoolExecutor(6) as pool:
        yield {run: pool.submit(play, *run) for run in runs}


@pytest.mark.parametrize("kind", CURES)
def test_the_mistake_is_named(reports, kind):
    diagnoses = reports[kind, False].result()["diagnoses"]
    assert [each["kind"] for each in diagnoses][:1] == [kind], diagnoses
    assert CURES[kind] in diagnoses[0]["cure"]
    assert diagnoses[0]["members"]
    assert diagnoses[0]["events"]


@pytest.mark.parametrize("kind", CURES)
def test_the_cure_works(reports, kind):
    assert reports[kind, True].result()["diagnoses"] == []
