"""Real consumers that a script stops, continues and restarts."""

import json

from support.clients import COMMANDS, SESSION_MS
from support.reports import causes, only_group, rebalances_after


def test_real_consumers_pause_and_restart_one_by_one(upstream, launch, script, busy_topic, group):
    path = script("""
        local group = kf.group()
        group:await_stable { members = 2 }
        local sleeper = group:members()[1]
        sleeper:signal "STOP"
        group:await_stable { members = 1 }
        sleeper:signal "CONT"
        group:await_stable { members = 2 }
        for _, member in ipairs(group:members()) do
            local instance, pid = member.instance, member.pid
            local successor = member:restart()
            kf.expect(successor.instance == instance and successor.pid ~= pid)
            group:await_stable { members = 2 }
        end
    """)
    options = {"bootstrap": "{bootstrap}", "topic": busy_topic.name, "group": group}
    driver = [*COMMANDS["confluent"](), "consume", json.dumps(options | {"session_ms": SESSION_MS})]
    ran = launch(
        "run", *upstream, "-s", path, "--instances", "2", "--stop-after-script", "--", *driver
    )
    assert ran.wait(120) == 0, ran.said
    assert sum('"event": "lost"' in line for line in ran.output) == 1
    assert [each["status"] for each in ran.events("exit")] == [0] * 4
    report = ran.report()
    stop_ms = report["faults"][0]["first_hit_ms"]
    rebalances = rebalances_after(only_group(report), stop_ms)
    kinds = [kind for kind, _ in causes(rebalances)]
    assert (kinds[0], rebalances[0]["cause"]["fault"]) == ("session-expired", 1)
    assert kinds.count("left") >= 2
    assert len({each["pid"] for each in only_group(report)["members"]}) == 4
