"""Faults that stop the local cluster's brokers and move its leaders."""

import sys

from support.kafault import ROOT, kafault
from support.reports import only_group

SERVICE = (sys.executable, ROOT / "tests/clients/order_service.py", "orders", "stdout")
SECONDS = 240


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
