"""Faults that stop the local cluster's brokers and change its topics."""

import sys

import pytest

from support.kafault import ROOT, kafault
from support.reports import only_group
from support.routes import coordinator_address, move_coordinator
from support.wire import call

SERVICE = (sys.executable, ROOT / "tests/clients/order_service.py", "orders", "stdout")
SECONDS = 240
ILLEGAL_GENERATION = 22


def test_leaders_move_and_a_broker_restarts_and_no_record_is_lost(launch, script):
    """One cluster serves both scenarios."""
    both = script("""
        local declare, arguments = kf.args, nil
        kf.args = function(own)
            arguments = arguments or declare(own)
            local more = { broker = 2, signal = "TERM", down = "1s" }
            return setmetatable(more, { __index = arguments })
        end
        require "leader-move"
        require "broker-restart"
    """)
    options = ("--feed", "orders", "--sink", "stdout", "-s", both, "-a", "members=1")
    service = (*SERVICE, "session.timeout.ms=30000")
    ran = launch("run", "--local-cluster=2", *options, "--stop-after-script", "--", *service)
    assert ran.wait(SECONDS) == 0, ran.said
    report = ran.report()
    assert [each["hits"] for each in report["faults"] if "api" not in each["rule"]] == [1, 1, 1]
    assert len(only_group(report)["coordinators"]) > 1
    assert "NOT_LEADER_OR_FOLLOWER" in {each["error"] for each in report["errors"]} or (
        "FENCED_LEADER_EPOCH" in {each["error"] for each in report["errors"]}
    )
    assert len(set(ran.output)) == report["records"]["fed"]
    assert any(each["reason"] == "broker-closed" for each in ran.events("close"))

    refusal = kafault("replay", ran.recording, "-b", "127.0.0.1:1", "--", *service)
    assert (refusal.returncode, "needs --local-cluster" in refusal.stderr) == (2, True)


def test_a_topic_gets_one_more_partition_and_the_group_takes_it(launch, script):
    grow = script("""
        kf.group():await_fetching()
        local synced = kf.rule { api = "SyncGroup", on = "response" }
        kf.rule({ add_partition = "orders" }):await_end()
        synced:await_hit()
        kf.group():await_fetching()
    """)
    options = ("--topic", "orders:2", "--feed", "orders", "--sink", "stdout", "-s", grow)
    service = (*SERVICE, "topic.metadata.refresh.interval.ms=200", "auto.offset.reset=earliest")
    ran = launch("run", "--local-cluster", *options, "--stop-after-script", "--", *service)
    assert ran.wait(SECONDS) == 0, ran.said
    assert {each["partition"] for each in only_group(ran.report())["ownership"]} == {0, 1, 2}


@pytest.mark.matrix
@pytest.mark.disrupts
def test_a_coordinator_forgets_a_generation_that_has_no_assignment_yet(cluster, group):
    """So `explore` may give a SyncGroup ILLEGAL_GENERATION."""
    member = {"GroupId": group, "MemberId": ""}

    def ask(api, **fields):
        return call(coordinator_address(cluster.bootstrap.split(",")[0], group), api, 1, **fields)

    def join():
        timeouts = {"SessionTimeoutMs": 60000, "RebalanceTimeoutMs": 60000}
        protocols = {"ProtocolType": "other", "Protocols": [{"Name": "only"}]}
        joined = ask("JoinGroup", **member, **timeouts, **protocols)
        member["MemberId"] = joined["MemberId"]
        return joined["GenerationId"]

    assert ask("SyncGroup", GenerationId=join(), **member)["ErrorCode"] == 0
    assert join() == 2
    move_coordinator(cluster, group)
    assert ask("SyncGroup", GenerationId=2, **member)["ErrorCode"] == ILLEGAL_GENERATION
