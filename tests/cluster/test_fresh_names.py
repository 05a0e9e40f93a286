"""With --fresh-groups, a run meets nothing of another."""

import sys

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient

from support.kafault import ROOT
from support.routes import coordinator_address
from support.topics import Topic, poll_cluster, unique
from support.waiting import PATIENCE
from support.wire import Wire, call


def test_two_runs_with_one_transactional_id_do_not_fence_each_other(proxy, topic):
    settings = {"transactional.id": unique("billing")}
    proxies = [proxy("--fresh-groups") for _ in range(2)]
    producers = [Producer(settings | {"bootstrap.servers": each.bootstrap}) for each in proxies]
    for producer in producers:
        producer.init_transactions(PATIENCE)
        producer.begin_transaction()
        producer.produce(topic.name, bytes(300_000), partition=0)
        producer.flush(PATIENCE)
    for producer in producers:
        producer.commit_transaction(PATIENCE)
    for each in proxies:
        (told,) = each.stop()["producers"]
        assert (told["transactional_id"], told["committed"]) == (settings["transactional.id"], 1)


def test_streams_internal_topics_are_the_runs_own_and_go_with_it(proxy, cluster, group):
    through = proxy("--fresh-groups")
    with Wire(coordinator_address(through.bootstrap, group), f"{group}-StreamThread-1") as wire:
        wire.call("FindCoordinator", 2, Key=group)
    names = [f"{group}-counts-changelog", f"{group}-orders"]
    topics = [{"Name": each, "NumPartitions": 1, "ReplicationFactor": 1} for each in names]
    made = call(through.bootstrap, "CreateTopics", 4, Topics=topics, timeoutMs=10_000)
    assert [(each["Name"], each["ErrorCode"]) for each in made["Topics"]] == [(n, 0) for n in names]
    admin = AdminClient({"bootstrap.servers": cluster.bootstrap})

    def on_the_brokers():
        return sorted(each for each in admin.list_topics(timeout=PATIENCE).topics if group in each)

    poll_cluster(lambda: len(on_the_brokers()) == 2, "both topics")
    assert [each.partition(".kafault-")[:2] for each in on_the_brokers()] == [
        (names[0], ".kafault-"),
        (names[1], ""),
    ]
    through.stop()
    poll_cluster(lambda: on_the_brokers() == names[1:], "the internal topic to go")


def test_a_fresh_group_begins_where_the_input_ended(launch, upstream, cluster, script):
    topic = Topic.create(cluster, 2)
    topic.fill(50)
    service = (sys.executable, ROOT / "tests/clients/order_service.py", topic.name, "stdout")
    options = ("--fresh-groups", "--feed", topic.name, "--feed-anyway", "--sink", "stdout")
    options += ("--feed-backlog", 500, "--feed-rate", 1, "--stop-after-script", "-s")
    waits = script("kf.await(function() return kf.records().fed > 0 end)")
    ran = launch("run", *upstream, *options, waits, "--", *service, "auto.offset.reset=earliest")
    assert ran.wait() == 0
    assert len(ran.output) == ran.report()["records"]["fed"] > 500
