"""Each client library, on each release of Kafka, produces, consumes, is killed and recovers."""

import pytest

from kafka_artifacts import KAFKA_VERSION, release_libraries
from kafka_cluster import Cluster
from support.clients import COMMANDS, SESSION_MS, Consumer, await_sharing, describe
from support.clusters import HIDDEN, behind_traps
from support.reports import causes, only_group, owned_by, rebalances_after
from support.topics import Topic
from support.waiting import until
from support.wire import call

OLDER_RELEASES = ["3.9.1", "4.1.2"]
CLIENTS = [*COMMANDS, "java-848"]
# Without --matrix, older releases get these, which between them use both group protocols.
SAMPLE = {"3.9.1": ["java", "kafkajs"], "4.1.2": ["java-848", "sarama"]}
# Kafka 3.9 has KIP-848 only as a preview.
PREVIEW_SETTINGS = {"group.coordinator.rebalance.protocols": "classic,consumer"}

KILL_ON_CUE = """
    local args = kf.args { topic = "", group = "" }
    local cue = kf.rule { api = "ListGroups" }
    local group = kf.group(args.group)
    cue:await_hit()
    group:await_stable { members = 2 }
    local victim = group:owner(args.topic, 0)
    victim:kill()
    group:await_stable { members = 1 }
    kf.log "settled without the victim"
    cue:await_hit { hits = 2 }
    victim:revive()
    group:await_stable { members = 2 }
    kf.log "revived"
"""


def pytest_generate_tests(metafunc):
    everything = metafunc.config.getoption("--matrix")
    pairs = [(KAFKA_VERSION, name) for name in CLIENTS]
    pairs += [
        (each, name)
        for each in OLDER_RELEASES
        for name in (CLIENTS if everything else SAMPLE[each])
    ]
    older = pytest.mark.xdist_group("older releases")
    cases = [pytest.param(*each, marks=() if each[0] == KAFKA_VERSION else older) for each in pairs]
    metafunc.parametrize(("release", "name"), cases)


@pytest.fixture(scope="module")
def cluster_of(request):
    """Keeps one older cluster running at a time."""
    running = {}

    def get(release):
        if release == KAFKA_VERSION:
            return request.getfixturevalue("cluster_and_pki")[0]
        if release not in running:
            stop()
            settings = PREVIEW_SETTINGS if release.startswith("3.") else {}
            cluster = Cluster(
                2, settings, libraries=release_libraries(release), more_listeners=[HIDDEN]
            )
            running[release] = cluster.__enter__()
        return running[release]

    def stop():
        while running:
            running.popitem()[1].__exit__()

    yield get
    stop()


def test_it_produces_consumes_is_killed_and_recovers(
    cluster_of, serve, script, client, group, release, name
):
    library, assignor = ("java", "server") if name == "java-848" else (name, "range")
    COMMANDS[library]()
    cluster = cluster_of(release)
    topic = Topic.create(cluster, partitions=6)
    with behind_traps(cluster) as upstream:
        arguments = ("-a", f"topic={topic.name}", "-a", f"group={group}")
        through = serve(*upstream, "-s", script(KILL_ON_CUE), *arguments)
        common = {"bootstrap": through.bootstrap, "topic": topic.name}
        options = {"group": group, "session_ms": SESSION_MS, "assignor": assignor, **common}
        members = [Consumer(client(library, "consume", **options)) for _ in range(2)]

        def produce_for(readers):
            await_sharing(readers, 6)
            producer = client(library, "produce", count=30, partitions=6, **common)
            assert producer.wait() == 0, producer.said
            produced = producer.records("produced")
            assert len(produced) == 30
            until(
                lambda: produced <= set().union(*(each.client.records() for each in readers)),
                lambda: f"the records to be read by {describe(readers)}",
            )
            return produced

        all_produced = produce_for(members)
        victim, survivor = sorted(members, key=lambda each: 0 not in each.owned())
        call(through.bootstrap, "ListGroups", 0)
        through.await_line("settled without the victim")
        while_dead = produce_for([survivor])
        assert not while_dead & victim.client.records()
        call(through.bootstrap, "ListGroups", 0)
        through.await_line("revived")
        all_produced |= while_dead | produce_for(members)
        assert victim.client.records() | survivor.client.records() == all_produced
        owned = sorted(sorted(each.owned()) for each in members)
        report = through.stop()

    told = only_group(report)
    assert (report["verdict"], report["undecodable"]) == ("pass", 0)
    assert sorted(sorted(owned_by(told, each["name"])) for each in told["members"]) == owned
    kill = report["faults"][1]
    assert causes(rebalances_after(told, kill["first_hit_ms"]))[0] == (
        "session-expired",
        kill["rule"]["member"],
    )
